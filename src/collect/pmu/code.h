/* An event as one PMU's driver takes it, and the limits on where it can be counted. */
#pragma once

#include "catalog/events.h"
#include "collect/pmu/family.h"
#include "collect/pmu/kernel.h"

/* From Ice Lake on, Intel's top-down events are shares of `slots`, which must lead their group. */
enum code_role { ROLE_PLAIN, ROLE_SLOTS, ROLE_TOPDOWN };

/* A core has few of these registers, and each holds one value of config1. */
enum shared_register { SHARES_NONE, SHARES_OFFCORE, SHARES_FRONTEND, SHARES_LATENCY, SHARES_COUNT };

enum { INTEL_SLOTS = 0x400, INTEL_FIRST_TOPDOWN = 0x8000, INTEL_LAST_TOPDOWN = 0x8700 };
enum { NOT_FIXED = -1, UNIT_NAME_SIZE = 24 };

struct code {
    bool usable;
    const struct event *event; /* the definition that it came from */
    uint32_t type;
    uint64_t config[3];
    struct exclusions exclude;
    double scale; /* turns a count into `unit` */
    char unit[UNIT_NAME_SIZE];

    uint64_t counters; /* a bit for each general counter that it may use; 0 for any */
    int fixed;         /* the fixed counter that it has on Intel, or NOT_FIXED */
    bool alone;        /* no other event may use a general counter meanwhile */
    bool per_core;     /* it counts the sibling thread's work too */
    enum code_role role;
    enum shared_register shares;
};

/* Resolves an encoding on one unit of its family, through sysfs or tracefs. */
bool code_resolve(struct code *self, const struct encoding *encoding, int root_fd,
                  struct family *family, const struct unit *unit, struct error *err);
bool code_is_generic(const struct code *self);
/* True if the kernel would count the same thing for both. */
bool code_equals(const struct code *left, const struct code *right);
/* The `slots` event that can lead this top-down event. */
struct code code_leader_for(const struct code *topdown);
struct perf_event_attr code_attr(const struct code *self);
/* Such as "type=4 config=0x3c exclude_user". */
void code_format(const struct code *self, struct buffer *out);
