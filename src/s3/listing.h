/* One page of a ListObjectsV2 answer that was asked for with encoding-type=url. */
#pragma once

#include "s3/xml.h"

struct listing {
    ARRAY_OF(const char *) keys;
    const char *next_token;   /* NULL on the last page */
    struct xml_leaves leaves; /* holds the texts */
};

/* listing_free is due whether or not this succeeds. */
bool listing_parse(struct listing *self, const char *xml, const char *place, struct error *err);
void listing_free(struct listing *self);
