/* Follows the clocks that measure each CPU's time, and corrects its row by them. */
#pragma once

#include "collect/context.h"
#include "collect/os/cpu_states.h"

/* One CPU's totals at the last sample. */
struct cpu_reading {
    uint64_t sample;
    struct cpu_measures totals;
    int64_t owed;
};

/* Start from zeros. */
struct cpu_clocks {
    const struct context *context; /* NULL where /proc/stat does not follow our clock */
    struct cpu_list tickless;      /* the kernel measures these, and their tasks' clocks lag */
    ARRAY_OF(struct cpu_reading) readings; /* by the CPU's number */
    struct task_times task_times;
    bool were_read_at_once;
    struct kept_file device_events;
    uint64_t device_event_count;
    bool cpus_stayed_online; /* asked only where there are no task times */
};

/* After proc_stat_open. */
void cpu_clocks_open(struct cpu_clocks *self, const struct context *context);
void cpu_clocks_close(struct cpu_clocks *self);
/* Right after /proc/stat was read. */
void cpu_clocks_read(struct cpu_clocks *self);
/* The row's first columns are the states. `rest_ns` is the total of its idle time and I/O wait. */
void cpu_clocks_correct(struct cpu_clocks *self, int cpu, uint64_t rest_ns, struct row *row);
