/* What a cgroup's own files tell, in the same columns for v1 and v2. */
#pragma once

#include "collect/cgroup/tree.h"
#include "collect/rows.h"

enum cgroup_column {
    CGROUP_CPU,
    CGROUP_USER,
    CGROUP_SYSTEM,
    CGROUP_QUOTA,
    CGROUP_PERIOD,
    CGROUP_PERIODS,
    CGROUP_THROTTLED_PERIODS,
    CGROUP_THROTTLED,
    CGROUP_STOPPED, /* throttled by its own limit or by one above it */
    CGROUP_MEMORY,
    CGROUP_MEMORY_LIMIT,
    CGROUP_ANONYMOUS,
    CGROUP_CACHE,
    CGROUP_INACTIVE_CACHE,
    CGROUP_MAJOR_FAULTS,
    CGROUP_REFAULTS,
    CGROUP_LIMIT_HITS,
    CGROUP_OOM_KILLS,
    CGROUP_READ,
    CGROUP_WRITTEN,
    CGROUP_READS,
    CGROUP_WRITES,
    CGROUP_TASKS,
    CGROUP_TASK_LIMIT,
    CGROUP_REFUSED_FORKS,
    CGROUP_CPU_SOME,
    CGROUP_CPU_FULL,
    CGROUP_MEMORY_SOME,
    CGROUP_MEMORY_FULL,
    CGROUP_IO_SOME,
    CGROUP_IO_FULL,
    CGROUP_RECEIVED, /* those of its network start here */
    CGROUP_SENT,
    CGROUP_DROPS,
    CGROUP_SEGMENTS,
    CGROUP_RETRANSMITS,
    CGROUP_COLUMN_COUNT,
    CGROUP_V1_DIRTY = CGROUP_COLUMN_COUNT, /* bytes that wait to be written; it has no column */
    CGROUP_VALUE_COUNT,
};
extern const struct column cgroup_columns[CGROUP_COLUMN_COUNT];

struct cgroup_values {
    uint64_t of[CGROUP_VALUE_COUNT];
    bool known[CGROUP_VALUE_COUNT];
    bool io_unsure; /* its I/O reads 0, which may only mean that none is counted */
};

enum { CGROUP_FILE_COUNT = 31 };
struct cgroup_files {
    int fds[CGROUP_FILE_COUNT];
};

void cgroup_files_init(struct cgroup_files *self);
/* Opens those that exist and are not open yet, and adds how many that were to `*count`. */
bool cgroup_files_open(struct cgroup_files *self, const struct cgroup_tree *tree, const char *path,
                       size_t *count, struct error *err);
void cgroup_files_close(struct cgroup_files *self);
int cgroup_files_memory_events(const struct cgroup_files *self); /* v2's, or -1 */
struct cgroup_values cgroup_files_read(const struct cgroup_files *self, int root_fd);
void cgroup_values_write(const struct cgroup_values *values, struct row *row);

/* Takes `text` as the content of the file with this number. */
void cgroup_file_parse(size_t file, const char *text, int root_fd, struct cgroup_values *values);
/* One look at a cgroup's CPU time, with nothing kept open. */
bool cgroup_read_cpu_time(const struct cgroup_tree *tree, const char *path, uint64_t *ns);
