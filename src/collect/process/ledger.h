/* The ledger, as other sources see it. `context->ledger` is NULL unless the `top` source is open.
 */
#pragma once

#include "collect/context.h"
#include "collect/process/tasks.h"

struct ledger;

/* NULL on failure. Without BPF it reads /proc, and says what that misses. */
struct ledger *ledger_open(struct context *context, struct error *err);
void ledger_close(struct ledger *self);
bool ledger_sample(struct ledger *self, struct rows *rows, struct error *err);

/* The others take NULL. */

/* Whether it hears of every process from the kernel. Only then does it write targets' rows, and do
 * the functions below ledger_unfollow find anything. */
bool ledger_is_complete(const struct ledger *self);
struct task_times ledger_task_times(const struct ledger *self);
/* Makes a process and its descendants one row. `fixed_name` may be NULL. */
bool ledger_follow(struct ledger *self, pid_t pid, const char *id, const char *fixed_name);
void ledger_unfollow(struct ledger *self, pid_t pid); /* this tick's row is its last */

/* The ids of the rows that hold a process in this tick. They are good until the next one. */
struct ledger_place {
    const char *command, *service; /* "(other)" where it has no row of its own */
    const char *cgroup;            /* its path, or NULL */
    char process[PROCESS_ID_SIZE]; /* its own row or its target's; empty if it has neither */
    bool is_known;                 /* it is in the books */
    bool is_target;                /* `process` is a target's row */
};
/* For a source that comes after `top`. `name` is that of the process's first thread, and `cgroup`
 * what kernel/cgroups.h gives for it; they stand in for a process that has ended. */
struct ledger_place ledger_place_of(struct ledger *self, pid_t pid, const char *name,
                                    uint64_t cgroup);

/* Gives a process and its command rows in the next tick, whatever they use. */
void ledger_want(struct ledger *self, pid_t pid);

/* A living process in this cgroup or below it, or 0. */
pid_t ledger_process_in(struct ledger *self, const char *path);
/* Brings the books up to this tick, and gives them to the caller alone. NULL if not complete. */
struct books *ledger_lock(struct ledger *self);
void ledger_unlock(struct ledger *self);

/* What the processes in a cgroup and below it have used since the last tick. */
struct cgroup_usage {
    bool is_known; /* the books have such a cgroup */
    struct usage used;
    uint64_t oom_kills;
};

/* These three come between ledger_lock and ledger_unlock. */
struct cgroup_usage ledger_usage_in(const struct books *books, const char *path);
bool ledger_counts_io(const struct ledger *self);
/* `callback` runs under the same lock, on any thread. */
void ledger_watch_cgroups(struct ledger *self, cgroup_callback *callback, void *argument);

/* Whether `path` is the cgroup `top` or lies below it. */
bool cgroup_is_within(const char *path, const char *top);
