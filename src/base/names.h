/* Numbers distinct names 0, 1, 2, ... in the order of their arrival, and finds them in constant
 * time. A zeroed set is empty, and tells upper from lower case. */
#pragma once

#include "base/array.h"

struct names {
    bool ignore_case; /* set before the first name is added */
    string_list list; /* by number */
    size_t *slots, slot_count;
};

size_t names_find(const struct names *self, const char *name); /* or NOT_FOUND */
/* The name's number, new or not. NOT_FOUND when memory ran out. */
size_t names_add(struct names *self, const char *name);
void names_free(struct names *self);
