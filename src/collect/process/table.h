/* A set of processes, and what each has used since the set was last settled.
 *
 * When a parent reaps a child, the kernel adds the child's lifetime totals to the parent's. That is
 * how children too short-lived to be seen are counted. What was already counted for a child that
 * was seen is taken off again here. */
#pragma once

#include <sys/types.h>

#include "base/array.h"
#include "base/error.h"
#include "base/process_stat.h"
#include "collect/process/usage.h"

struct process {
    pid_t pid, parent;
    uint64_t start_ticks;
    char name[PROCESS_NAME_SIZE];
    bool in_kernel;
    bool ended;          /* it waits to be reaped */
    bool gone;           /* settling drops it */
    bool drops_children; /* it ignores SIGCHLD, so their totals never come to it */
    bool ran;            /* since its usage was last taken */
    bool inherited;      /* a child went since then */
    bool io_missed;      /* its I/O was unknown then, so the totals are of unknown age */

    struct usage now;
    uint64_t counted[PROCESS_TOTAL_COUNT];
    uint64_t own_cpu_ns, own_cpu_counted_ns; /* without the children's */

    /* The scan's notes. */
    int64_t read_ns;
    struct books_process *entry;
};

struct process_table {
    int proc_fd;
    bool own_pids;                 /* its pids mean the same to our system calls */
    ARRAY_OF(struct process) list; /* by rising pid */
};

/* Whether the pids in the proc under this root mean the same to our system calls. */
bool proc_has_own_pids(int root_fd);

/* process_table_close is due whether or not this succeeds. */
bool process_table_open(struct process_table *self, int dir_fd, const char *proc,
                        struct error *err);
void process_table_close(struct process_table *self);

struct process *process_table_find(const struct process_table *self, pid_t pid); /* or NULL */
/* Reads a process that is not in the table, and adds it with all of its totals yet to be counted.
 * NULL on failure, with errno set. Other processes may move. */
struct process *process_table_add(struct process_table *self, pid_t pid);

/* Reads a process again, or finds it gone. One that has not run costs a single system call, unless
 * `thorough`. `io_fd` is its open io file, or -1. */
void process_refresh(const struct process_table *self, struct process *process, int io_fd,
                     bool thorough);
/* These two come between refreshing all and process_take_usage. The first finds the children that
 * were reaped after they were read, but before their parents were. The second drops what is gone.
 */
void process_table_recheck(struct process_table *self);
void process_table_settle(struct process_table *self);
/* What it has used since the last call, and how much of that was its reaped children's. */
struct usage process_take_usage(struct process *process, struct usage *of_children);

/* All threads' time, ended ones' too, in nanoseconds and without opening a file. */
bool process_read_cpu_clock(const struct process_table *self, pid_t pid, uint64_t *ns);
int process_open_file(const struct process_table *self, pid_t pid, const char *name);
