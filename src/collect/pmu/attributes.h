/* What the words after an event's encoding mean. */
#pragma once

#include "catalog/events.h"

struct attributes {
    uint64_t counters; /* a bit for each; 0 when not given */
    int fixed;         /* -1 when not given */
    bool alone, per_core, one_unit, optional;
    const char *unit; /* or NULL */
};

/* The caller fills in the error's place. */
bool attributes_parse(const struct event *event, struct attributes *out, struct error *err);
