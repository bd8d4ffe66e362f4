/* s3://BUCKET/KEY. This needs no library, so `collect` may use it too. */
#pragma once

#include "base/error.h"

enum { S3_LONGEST_BUCKET = 63, S3_LONGEST_KEY = 1024 };

struct s3_location {
    char bucket[S3_LONGEST_BUCKET + 1];
    char key[S3_LONGEST_KEY + 1]; /* or a prefix; has no slash at either end, and may be empty */
};

bool s3_is_url(const char *text);
bool s3_location_parse(const char *url, struct s3_location *location, struct error *err);
