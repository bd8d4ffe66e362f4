/* Which CPU a machine has, and whether a `match` line fits it. */
#pragma once

#include "base/error.h"

enum cpu_field {
    CPU_FAMILY, /* x86 */
    CPU_MODEL,
    CPU_STEPPING,
    CPU_IMPLEMENTER, /* Arm */
    CPU_PART,
    CPU_VARIANT,
    CPU_REVISION,
    CPU_FIELD_COUNT,
};

/* A zeroed one is an unknown CPU, which fits no `match` line. */
struct cpu_id {
    char vendor[32]; /* x86's, such as "GenuineIntel"; or empty */
    bool known[CPU_FIELD_COUNT];
    uint32_t value[CPU_FIELD_COUNT];
};

enum { CPU_ID_TEXT_SIZE = 192 };

void cpu_id_set(struct cpu_id *self, enum cpu_field field, uint32_t value);
struct cpu_id cpu_id_from_midr(uint64_t midr);
bool cpu_id_is_known(const struct cpu_id *self);
/* For Arm: whether they are the same core, and its variant and revision as one number. */
bool cpu_id_same_part(const struct cpu_id *self, const struct cpu_id *other);
unsigned cpu_id_version(const struct cpu_id *self);
/* As in perf: the part of a MIDR such as "0x410fd4f0", in that revision or a later one. */
bool cpu_id_is_at_least(const struct cpu_id *self, const char *midr);

/* Takes what cpu_id_text writes, or perf's spellings: "GenuineIntel-6-8F-8", or a MIDR such as
 * "0x410fd4f0". The caller fills in the error's place. */
bool cpu_id_parse(const char *text, struct cpu_id *id, struct error *err);
/* Such as "vendor=GenuineIntel family=6 model=0x8f stepping=8". Returns `text`. */
const char *cpu_id_text(const struct cpu_id *self, char text[CPU_ID_TEXT_SIZE]);

/* Tries conditions such as "family=6 model=0x55,0x6a stepping=5-7", which end with their line. A
 * stepping, variant or revision that the id lacks counts as 0. On a mistake, `*at` points to it,
 * and the caller fills in the error's place. */
bool cpu_id_match(const struct cpu_id *self, const char **at, bool *fits, struct error *err);
