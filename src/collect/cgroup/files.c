#include "collect/cgroup/files.h"

#include <errno.h>

#include "base/file.h"
#include "base/process_stat.h"
#include "base/scan.h"
#include "base/text.h"
#include "collect/cgroup/io.h"

const struct column cgroup_columns[CGROUP_COLUMN_COUNT] = {
    [CGROUP_CPU] = COUNTER("cgroup_cpu_ns", "ns"),
    [CGROUP_USER] = COUNTER("cgroup_user_ns", "ns"),
    [CGROUP_SYSTEM] = COUNTER("cgroup_system_ns", "ns"),
    [CGROUP_QUOTA] = GAUGE("cgroup_quota_ns", "ns"),
    [CGROUP_PERIOD] = GAUGE("cgroup_period_ns", "ns"),
    [CGROUP_PERIODS] = COUNTER("cgroup_periods", "count"),
    [CGROUP_THROTTLED_PERIODS] = COUNTER("cgroup_throttled_periods", "count"),
    [CGROUP_THROTTLED] = COUNTER("cgroup_throttled_ns", "ns"),
    [CGROUP_STOPPED] = COUNTER("cgroup_stopped_ns", "ns"),
    [CGROUP_MEMORY] = GAUGE("cgroup_memory_bytes", "bytes"),
    [CGROUP_MEMORY_LIMIT] = GAUGE("cgroup_memory_limit_bytes", "bytes"),
    [CGROUP_ANONYMOUS] = GAUGE("cgroup_anon_bytes", "bytes"),
    [CGROUP_CACHE] = GAUGE("cgroup_cache_bytes", "bytes"),
    [CGROUP_INACTIVE_CACHE] = GAUGE("cgroup_inactive_cache_bytes", "bytes"),
    [CGROUP_MAJOR_FAULTS] = COUNTER("cgroup_major_faults", "count"),
    [CGROUP_REFAULTS] = COUNTER("cgroup_refaults", "count"),
    [CGROUP_LIMIT_HITS] = COUNTER("cgroup_memory_limit_hits", "count"),
    [CGROUP_OOM_KILLS] = COUNTER("cgroup_oom_kills", "count"),
    [CGROUP_READ] = COUNTER("cgroup_read_bytes", "bytes"),
    [CGROUP_WRITTEN] = COUNTER("cgroup_write_bytes", "bytes"),
    [CGROUP_READS] = COUNTER("cgroup_reads", "count"),
    [CGROUP_WRITES] = COUNTER("cgroup_writes", "count"),
    [CGROUP_TASKS] = GAUGE("cgroup_task_count", "count"),
    [CGROUP_TASK_LIMIT] = GAUGE("cgroup_task_limit", "count"),
    [CGROUP_REFUSED_FORKS] = COUNTER("cgroup_refused_forks", "count"),
    [CGROUP_CPU_SOME] = COUNTER("cgroup_cpu_some_ns", "ns"),
    [CGROUP_CPU_FULL] = COUNTER("cgroup_cpu_full_ns", "ns"),
    [CGROUP_MEMORY_SOME] = COUNTER("cgroup_memory_some_ns", "ns"),
    [CGROUP_MEMORY_FULL] = COUNTER("cgroup_memory_full_ns", "ns"),
    [CGROUP_IO_SOME] = COUNTER("cgroup_io_some_ns", "ns"),
    [CGROUP_IO_FULL] = COUNTER("cgroup_io_full_ns", "ns"),
    [CGROUP_RECEIVED] = COUNTER("cgroup_net_rx_bytes", "bytes"),
    [CGROUP_SENT] = COUNTER("cgroup_net_tx_bytes", "bytes"),
    [CGROUP_DROPS] = COUNTER("cgroup_net_drops", "count"),
    [CGROUP_SEGMENTS] = COUNTER("cgroup_tcp_tx_segments", "count"),
    [CGROUP_RETRANSMITS] = COUNTER("cgroup_tcp_retransmits", "count"),
};

enum scale { AS_IS, MICROSECONDS, TICKS };

/* The number on the line that starts with `key`: right after it, or after a later `label`. */
struct cgroup_field {
    const char *key, *label;
    enum cgroup_column column;
    enum scale scale;
    bool adds; /* to what an earlier file gave */
};

enum layout { FIELDS, IO_V2, IO_V1_BYTES, IO_V1_REQUESTS };
enum { MOST_FIELDS = 6 };

struct cgroup_file {
    enum hierarchy in;
    enum layout layout;
    const char *name;
    const char *older_name; /* for kernels that lack `name` */
    struct cgroup_field fields[MOST_FIELDS];
};

#define NUMBER(number_column, number_scale)                                                        \
    {                                                                                              \
        { .key = "", .column = (number_column), .scale = (number_scale) }                          \
    }
#define PRESSURE(some, full)                                                                       \
    {                                                                                              \
        {.key = "some ", .label = "total=", .column = (some), .scale = MICROSECONDS}, {            \
            .key = "full ", .label = "total=", .column = (full), .scale = MICROSECONDS             \
        }                                                                                          \
    }

/* Of two files that fill a column, the earlier wins. */
enum { V1_CPU_TIME_FILE, V2_CPU_TIME_FILE = 14, V2_EVENTS_FILE };
static const struct cgroup_file files[CGROUP_FILE_COUNT] = {
    [V1_CPU_TIME_FILE] = {.in = V1_CPUACCT,
                          .name = "cpuacct.usage",
                          .fields = NUMBER(CGROUP_CPU, AS_IS)},
    {.in = V1_CPUACCT,
     .name = "cpuacct.stat",
     .fields = {{.key = "user ", .column = CGROUP_USER, .scale = TICKS},
                {.key = "system ", .column = CGROUP_SYSTEM, .scale = TICKS}}},
    {.in = V1_CPU,
     .name = "cpu.stat",
     .fields = {{.key = "nr_periods ", .column = CGROUP_PERIODS},
                {.key = "nr_throttled ", .column = CGROUP_THROTTLED_PERIODS},
                {.key = "throttled_time ", .column = CGROUP_THROTTLED}}},
    {.in = V1_CPU,
     .name = "cpu.stat.local",
     .fields = {{.key = "throttled_time ", .column = CGROUP_STOPPED}}},
    {.in = V1_CPU, .name = "cpu.cfs_quota_us", .fields = NUMBER(CGROUP_QUOTA, MICROSECONDS)},
    {.in = V1_CPU, .name = "cpu.cfs_period_us", .fields = NUMBER(CGROUP_PERIOD, MICROSECONDS)},
    {.in = V1_MEMORY, .name = "memory.usage_in_bytes", .fields = NUMBER(CGROUP_MEMORY, AS_IS)},
    {.in = V1_MEMORY,
     .name = "memory.limit_in_bytes",
     .fields = NUMBER(CGROUP_MEMORY_LIMIT, AS_IS)},
    {.in = V1_MEMORY,
     .name = "memory.stat",
     .fields = {{.key = "total_rss ", .column = CGROUP_ANONYMOUS},
                {.key = "total_cache ", .column = CGROUP_CACHE},
                {.key = "total_inactive_file ", .column = CGROUP_INACTIVE_CACHE},
                {.key = "total_dirty ", .column = CGROUP_V1_DIRTY},
                {.key = "total_pgmajfault ", .column = CGROUP_MAJOR_FAULTS},
                {.key = "total_workingset_refault_file ", .column = CGROUP_REFAULTS}}},
    {.in = V1_MEMORY, .name = "memory.failcnt", .fields = NUMBER(CGROUP_LIMIT_HITS, AS_IS)},
    /* Where a container may not swap, the two limits are equal, and only this one counts hits. */
    {.in = V1_MEMORY,
     .name = "memory.memsw.failcnt",
     .fields = {{.key = "", .column = CGROUP_LIMIT_HITS, .adds = true}}},
    {.in = V1_MEMORY,
     .name = "memory.oom_control",
     .fields = {{.key = "oom_kill ", .column = CGROUP_OOM_KILLS}}},
    {.in = V1_BLKIO,
     .name = "blkio.throttle.io_service_bytes_recursive",
     .older_name = "blkio.throttle.io_service_bytes",
     .layout = IO_V1_BYTES},
    {.in = V1_BLKIO,
     .name = "blkio.throttle.io_serviced_recursive",
     .older_name = "blkio.throttle.io_serviced",
     .layout = IO_V1_REQUESTS},

    [V2_CPU_TIME_FILE] =
        {.in = V2,
         .name = "cpu.stat",
         .fields = {{.key = "usage_usec ", .column = CGROUP_CPU, .scale = MICROSECONDS},
                    {.key = "user_usec ", .column = CGROUP_USER, .scale = MICROSECONDS},
                    {.key = "system_usec ", .column = CGROUP_SYSTEM, .scale = MICROSECONDS},
                    {.key = "nr_periods ", .column = CGROUP_PERIODS},
                    {.key = "nr_throttled ", .column = CGROUP_THROTTLED_PERIODS},
                    {.key = "throttled_usec ", .column = CGROUP_THROTTLED, .scale = MICROSECONDS}}},
    [V2_EVENTS_FILE] = {.in = V2,
                        .name = "memory.events",
                        .fields = {{.key = "max ", .column = CGROUP_LIMIT_HITS},
                                   {.key = "oom_kill ", .column = CGROUP_OOM_KILLS}}},
    {.in = V2,
     .name = "cpu.stat.local",
     .fields = {{.key = "throttled_usec ", .column = CGROUP_STOPPED, .scale = MICROSECONDS}}},
    {.in = V2,
     .name = "cpu.max",
     .fields = {{.key = "", .column = CGROUP_QUOTA, .scale = MICROSECONDS},
                {.key = "", .label = " ", .column = CGROUP_PERIOD, .scale = MICROSECONDS}}},
    {.in = V2, .name = "memory.current", .fields = NUMBER(CGROUP_MEMORY, AS_IS)},
    {.in = V2, .name = "memory.max", .fields = NUMBER(CGROUP_MEMORY_LIMIT, AS_IS)},
    {.in = V2,
     .name = "memory.stat",
     .fields = {{.key = "anon ", .column = CGROUP_ANONYMOUS},
                {.key = "file ", .column = CGROUP_CACHE},
                {.key = "inactive_file ", .column = CGROUP_INACTIVE_CACHE},
                {.key = "pgmajfault ", .column = CGROUP_MAJOR_FAULTS},
                {.key = "workingset_refault_file ", .column = CGROUP_REFAULTS},
                {.key = "workingset_refault ", .column = CGROUP_REFAULTS}}},
    {.in = V2, .name = "io.stat", .layout = IO_V2},
    {.in = V2, .name = "cpu.pressure", .fields = PRESSURE(CGROUP_CPU_SOME, CGROUP_CPU_FULL)},
    {.in = V2,
     .name = "memory.pressure",
     .fields = PRESSURE(CGROUP_MEMORY_SOME, CGROUP_MEMORY_FULL)},
    {.in = V2, .name = "io.pressure", .fields = PRESSURE(CGROUP_IO_SOME, CGROUP_IO_FULL)},

    {.in = V1_PIDS, .name = "pids.current", .fields = NUMBER(CGROUP_TASKS, AS_IS)},
    {.in = V1_PIDS, .name = "pids.max", .fields = NUMBER(CGROUP_TASK_LIMIT, AS_IS)},
    {.in = V1_PIDS,
     .name = "pids.events",
     .fields = {{.key = "max ", .column = CGROUP_REFUSED_FORKS}}},
    {.in = V2, .name = "pids.current", .fields = NUMBER(CGROUP_TASKS, AS_IS)},
    {.in = V2, .name = "pids.max", .fields = NUMBER(CGROUP_TASK_LIMIT, AS_IS)},
    {.in = V2, .name = "pids.events", .fields = {{.key = "max ", .column = CGROUP_REFUSED_FORKS}}},
};

static void put(struct cgroup_values *values, enum cgroup_column column, uint64_t value) {
    if (values->known[column])
        return;
    values->of[column] = value;
    values->known[column] = true;
}

static void parse_field(const struct cgroup_field *field, const char *text,
                        struct cgroup_values *values) {
    const char *at = text;
    while (*at && !text_starts_with(at, field->key))
        at = next_line(at);
    if (!*at)
        return;
    at += strlen(field->key);
    if (field->label) {
        const char *label = strstr(at, field->label);
        if (!label || label >= next_line(at))
            return;
        at = label + strlen(field->label);
    }
    /* "No limit" is "max" or -1, or for v1's memory the largest number that fits. */
    uint64_t value;
    if (!scan_unsigned(&at, &value) || (field->column == CGROUP_MEMORY_LIMIT && value >> 62))
        return;
    if (field->scale == MICROSECONDS)
        value *= NS_PER_US;
    if (field->adds)
        values->of[field->column] += value;
    else
        put(values, field->column, field->scale == TICKS ? clock_ticks_to_ns(value) : value);
}

void cgroup_file_parse(size_t file, const char *text, int root_fd, struct cgroup_values *values) {
    enum layout layout = files[file].layout;
    if (layout == FIELDS) {
        for (size_t i = 0; i < MOST_FIELDS && files[file].fields[i].key; i++)
            parse_field(&files[file].fields[i], text, values);
    } else if (layout == IO_V2) {
        struct io_sums sums = cgroup_io_parse_v2(text, root_fd);
        for (unsigned i = 0; i < IO_FIELD_COUNT; i++)
            put(values, CGROUP_READ + i, sums.of[i]);
    } else {
        /* Some kernels count nothing here unless there is a limit, and show zeros or no device. */
        struct io_sums sums = cgroup_io_parse_v1(text, root_fd);
        values->io_unsure = !sums.of[IO_READ] && !sums.of[IO_WRITTEN];
        put(values, layout == IO_V1_BYTES ? CGROUP_READ : CGROUP_READS, sums.of[IO_READ]);
        put(values, layout == IO_V1_BYTES ? CGROUP_WRITTEN : CGROUP_WRITES, sums.of[IO_WRITTEN]);
    }
}

void cgroup_files_init(struct cgroup_files *self) {
    for (size_t i = 0; i < CGROUP_FILE_COUNT; i++)
        self->fds[i] = -1;
}

static int open_file(const struct cgroup_tree *tree, const char *path,
                     const struct cgroup_file *file) {
    int fd = cgroup_tree_open_file(tree, file->in, path, file->name);
    if (fd < 0 && file->older_name)
        fd = cgroup_tree_open_file(tree, file->in, path, file->older_name);
    return fd;
}

bool cgroup_files_open(struct cgroup_files *self, const struct cgroup_tree *tree, const char *path,
                       size_t *count, struct error *err) {
    for (size_t i = 0; i < CGROUP_FILE_COUNT; i++) {
        if (self->fds[i] >= 0)
            continue;
        self->fds[i] = open_file(tree, path, &files[i]);
        if (self->fds[i] >= 0)
            ++*count;
        else if (errno != ENOENT && errno != ENODEV)
            return error_errno(err, files[i].name, "open");
    }
    return true;
}

void cgroup_files_close(struct cgroup_files *self) {
    for (size_t i = 0; i < CGROUP_FILE_COUNT; i++)
        close_if_open(&self->fds[i]);
}

int cgroup_files_memory_events(const struct cgroup_files *self) {
    return self->fds[V2_EVENTS_FILE];
}

/* False if a read failed. */
static bool read_values(int fd, size_t file, int root_fd, struct cgroup_values *values) {
    /* Enough for v2's I/O on 500 devices. A sum of part of them would be wrong. */
    static char text[64 * 1024];
    if (fd < 0)
        return true;
    if (!reread_file(fd, text, sizeof text))
        return errno == EOPNOTSUPP; /* the file is there, but its accounting is off */
    if (strlen(text) + 1 < sizeof text)
        cgroup_file_parse(file, text, root_fd, values);
    return true;
}

struct cgroup_values cgroup_files_read(const struct cgroup_files *self, int root_fd) {
    struct cgroup_values values = {0};
    for (size_t i = 0; i < CGROUP_FILE_COUNT; i++)
        if (!read_values(self->fds[i], i, root_fd, &values) && files[i].fields->adds)
            values.known[files[i].fields->column] = false;
    return values;
}

void cgroup_values_write(const struct cgroup_values *values, struct row *row) {
    for (size_t i = 0; i < CGROUP_COLUMN_COUNT; i++)
        if (values->known[i])
            row_set(row, i, values->of[i]);
    for (size_t i = CGROUP_READ; values->io_unsure && i <= CGROUP_WRITES; i++)
        row_clear(row, i);
}

bool cgroup_read_cpu_time(const struct cgroup_tree *tree, const char *path, uint64_t *ns) {
    static const size_t choices[] = {V1_CPU_TIME_FILE, V2_CPU_TIME_FILE};
    struct cgroup_values values = {0};
    for (size_t i = 0; i < COUNT_OF(choices) && !values.known[CGROUP_CPU]; i++) {
        int fd = open_file(tree, path, &files[choices[i]]);
        read_values(fd, choices[i], tree->root_fd, &values);
        close_if_open(&fd);
    }
    *ns = values.of[CGROUP_CPU];
    return values.known[CGROUP_CPU];
}
