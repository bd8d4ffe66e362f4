/* Which column a count belongs in. An event that an interval has several times for one place was
 * counted in several groups, and gets a column for each. */
#pragma once

#include "format/recording.h"
#include "import/perf/line.h"

/* The group of an event's first, second, ... count in an interval; or NOT_FOUND. */
typedef size_t perf_group_finder(const void *context, const char *event, size_t repeat);

struct perf_column {
    size_t event, group;
    size_t next;       /* the column for the event's next repeat, or NOT_FOUND */
    const char *unit;  /* NULL until a line has shown it */
    double running_ns; /* on its first line */
    bool ever_counted, unsupported;
    bool has_unclear_repeats; /* its event's lines may be of several units, or of several groups */
    size_t times; /* of a group's first column: where its enabled and running go; else NOT_FOUND */
};

struct perf_repeats {
    size_t interval;
    ARRAY_OF(uint32_t) by_name;
};

/* Zero it, and then fill in the first three. */
struct perf_columns {
    bool units_are_numbered;       /* NAME.0 and NAME.1 are two uncore units' counts of NAME */
    perf_group_finder *find_group; /* NULL to group neighbours that ran equally long */
    const void *context;
    const char *times_unit; /* of the groups' enabled and running; NULL for ns */

    ARRAY_OF(struct perf_column) list; /* numbered as the recording's columns will be */
    struct names printed_names, events, units, sources;
    ARRAY_OF(size_t) first_of_event;
    ARRAY_OF(struct perf_repeats) repeats; /* by source: a place in a cgroup */
    size_t interval, group_count, repeats_held;
    bool declared;
};

void perf_columns_next_interval(struct perf_columns *self);
/* Adds columns as they turn up, until they are declared. NOT_FOUND on failure. */
size_t perf_columns_find(struct perf_columns *self, const struct perf_line *line,
                         struct error *err);
/* Adds them all to a recording that has none yet. */
bool perf_columns_declare(struct perf_columns *self, struct recording *recording,
                          struct error *err);
void perf_columns_free(struct perf_columns *self);
