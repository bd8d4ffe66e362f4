/* perf's syntax for an event, "PMU/TERM=VALUE,.../MODIFIERS", before any machine is asked. */
#pragma once

#include "base/error.h"

enum { PMU_NAME_SIZE = 64, TERM_KEY_SIZE = 128, MOST_TERMS = 24 };

struct term {
    char key[TERM_KEY_SIZE]; /* a field of the PMU, one of its events, or a tracepoint */
    uint64_t value;          /* 1 when bare */
    bool bare;
};

struct terms {
    struct term items[MOST_TERMS];
    size_t count;
};

struct exclusions {
    bool user, kernel, hypervisor, host, guest;
};

struct encoding {
    char pmu[PMU_NAME_SIZE];
    struct terms terms;
    struct exclusions exclude;
};

/* The caller fills in the error's place. */
bool encoding_parse(const char *text, struct encoding *out, struct error *err);
/* Takes "event=0x3c,any", as between an encoding's slashes or in a file of sysfs's events/. */
bool terms_parse(const char *text, struct terms *out, struct error *err);
