/* The machine's PMUs, as sysfs describes them. The events of one family can share a group. */
#pragma once

#include "base/array.h"
#include "base/cpu_list.h"
#include "collect/pmu/encoding.h"

#define PMU_FOLDER "sys/bus/event_source/devices"

/* A hybrid CPU has a PMU for each type of core. */
enum { MOST_CORE_TYPES = 4 };

enum family_kind {
    FAMILY_SOFTWARE, /* software events, tracepoints and msr: they need no counter */
    FAMILY_CORE,     /* its units are the core types */
    FAMILY_UNCORE,   /* identical units, each opened on the few CPUs of its cpumask */
    FAMILY_OTHER,    /* any other PMU that each CPU has */
};

struct unit {
    char name[PMU_NAME_SIZE];
    uint32_t type;
    bool on_all_cpus;
    struct cpu_list cpus;   /* otherwise */
    uint64_t common_events; /* on Arm, a bit for each event below 64 that sysfs lists */
};

/* Where a term's value goes: its lowest bit to the lowest bit of the mask, and so on. */
struct field {
    const struct unit *unit;
    char name[TERM_KEY_SIZE];
    size_t word; /* config, config1 or config2 */
    uint64_t mask;
};

struct family {
    enum family_kind kind;
    char name[PMU_NAME_SIZE]; /* "uncore_cha" for uncore_cha_0, uncore_cha_1, ... */
    ARRAY_OF(struct unit) units;
    ARRAY_OF(struct field) fields; /* those read so far */
};

struct families {
    int root_fd;
    string_list pmu_names;
    struct family software, core;     /* `core` has no unit on a machine without a PMU */
    ARRAY_OF(struct family *) others; /* those asked for so far */
};

/* families_close is due whether or not this succeeds. */
bool families_open(struct families *self, int root_fd, struct error *err);
void families_close(struct families *self);
/* The family that an encoding's PMU belongs to. On failure `err->number` is ENOENT if the machine
 * has none. */
struct family *families_find(struct families *self, const char *pmu, struct error *err);
/* Reads each unit's CPUs again, after hot-plug. */
void families_refresh(struct families *self);

/* How many ways an event of this family can be encoded: one for each core type, or else one. */
size_t family_variants(const struct family *self);
/* The index of the core type that has this CPU; 0 if none has. */
size_t families_core_type(const struct families *self, int cpu);
/* The slots in a cycle, where an Arm core says; otherwise 0. */
uint64_t families_slots(const struct families *self);
bool unit_has_cpu(const struct unit *self, int cpu);
/* False, with errno, if the unit has no such field. */
bool family_field(struct family *self, int root_fd, const struct unit *unit, const char *name,
                  struct field *field);
/* Takes a file of sysfs's format/, such as "config:0-7,32-35". */
bool field_parse(const char *text, struct field *field);
