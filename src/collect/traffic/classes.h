/* Named sets of addresses. A zeroed one is empty. */
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "collect/traffic/maps.h"

enum { MOST_CLASSES = 256, MOST_PREFIXES = 16384, LARGEST_IP_RANGES = 16 << 20 };

struct classed_prefix {
    struct traffic_key key;
    uint32_t class_number; /* an index into `names` */
};

struct traffic_classes {
    string_list names;
    ARRAY_OF(struct classed_prefix) prefixes;
};

/* Takes "NAME=CIDR,CIDR,NAME=CIDR". A name that is known gains the prefixes. */
bool traffic_classes_add(struct traffic_classes *self, const char *text, struct error *err);
/* Adds the class "s3" from the text of AWS's ip-ranges.json, but for prefixes that have a class. */
bool traffic_classes_add_aws(struct traffic_classes *self, const char *json, const char *path,
                             struct error *err);
void traffic_classes_free(struct traffic_classes *self);
