/* Data files compiled into the programs: all of events/ and metrics/, and the report's assets. */
#pragma once

#include "base/common.h"

struct embedded_file {
    const char *path; /* from the project's root, such as "metrics/cpu.metrics" */
    const char *text; /* followed by a NUL */
    size_t length;
};

/* Sorted by path. The last entry's path is NULL. */
extern const struct embedded_file embedded_files[];

const struct embedded_file *embedded_find(const char *path); /* or NULL */
