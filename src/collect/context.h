/* What every source and sink may know about the run, and what it may tell the run. */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"
#include "base/error.h"
#include "collect/disclosure.h"
#include "collect/rows.h"
#include "collect/topology.h"

struct ledger;
struct perf;
struct stacks;

struct skipped {
    char *name;
    struct error why;
};

/* How long tasks have run on each CPU since the boot, by the CPU's number. */
struct task_times {
    const uint64_t *ns;
    size_t count; /* 0 where they cannot be had */
};

struct context {
    int root_fd;        /* open "proc/..." and "sys/..." from here */
    const char *root;   /* as --root gave it */
    bool foreign_root;  /* --root names something other than "/" */
    const char *output; /* as -o gave it */
    int64_t interval_ns;
    bool per_cpu, per_socket;
    bool checking; /* --check: open what would be opened, but create and change nothing */
    enum disclosure disclosure;
    struct topology topology;

    char host[256], host_id[20], boot_id[40];
    char cpu_id[128]; /* "vendor=GenuineIntel family=6 model=0x8f stepping=8"; may be empty */

    /* The --app shell, or 0. It is forked before the sources open, and executes only after the
     * baseline sample. It is reaped only after the last sample. */
    pid_t app_pid;
    const char *app_command;
    char app_id[32]; /* of its process row, or empty */

    bool reads_proc_stat;  /* a source of this run does, so others get it at no cost */
    bool perf_targets;     /* a source of this run counts perf events on processes or cgroups */
    struct perf *perf;     /* set by the perf source while it is open, for those that follow it */
    struct stacks *stacks; /* likewise, by the stacks source */
    struct ledger *ledger; /* likewise by the top source */
    /* Set with it. The times are good until the next call. */
    struct task_times (*read_task_times)(const struct ledger *ledger);

    uint64_t samples;      /* begun so far, the baseline included */
    int64_t tick_wall_ns;  /* the `time` of the rows that are being sampled */
    int64_t tick_began_ns; /* the same on the monotonic clock */
    bool baseline;         /* this sample only sets the totals to start from, and is not written */
    bool last_sample;      /* the run ends after this sample */
    bool recording;        /* the header has been written */

    /* Lines for the header of the recording and of each segment. Append to it with the functions
     * of recording/writer.h, up to the baseline sample. */
    struct buffer metadata;
    /* Lines that go before the next interval's rows. */
    struct buffer pending;

    ARRAY_OF(struct skipped) skipped;
    const char *stop_reason;
};

/* Adds "# KEY,VALUE" to the header, unless the value is empty. */
void context_add_fact(struct context *self, const char *key, const char *value);
/* The same, and frees the value. One that ran out of memory fails the header. */
void context_take_fact(struct context *self, const char *key, struct buffer *value);
/* Says that an event, column or source is not measured, and why. It becomes a `skipped` line, in
 * the header or mid-run, once for each name, and shows in --check. */
void context_skip(struct context *self, const char *name, const struct error *why);
/* Ends the run after the sample under way. `reason` goes into the `end` line, and is not copied. */
void context_stop(struct context *self, const char *reason);
/* Makes the interval loop take a sample now. Safe from any thread. */
void context_request_sample(void);

/* A CPU's row: set its cells, then call context_sum_cpu. That adds it to its socket and to the
 * system, and shows the rows that --cpu and --socket ask for. */
struct row *context_cpu_row(const struct context *self, struct rows *rows,
                            const struct cpu_place *cpu);
void context_sum_cpu(const struct context *self, struct rows *rows, const struct cpu_place *cpu,
                     struct row *row);

void context_free(struct context *self);
