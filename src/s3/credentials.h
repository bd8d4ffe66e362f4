/* Credentials from the first source that is set up, in the order of AWS's tools, kept fresh. */
#pragma once

#include "s3/http.h"

/* A zeroed one has not looked yet. */
struct credentials {
    struct aws_keys keys;
    int64_t refresh_ns; /* on the boot clock */
};

/* Looks again if that is due. Should that fail, the old keys stay for the store to judge. */
bool credentials_refresh(struct credentials *self, struct http *http, struct error *err);
/* The store refused the keys. Looks again now; true if that gave others. */
bool credentials_replace(struct credentials *self, struct http *http);
