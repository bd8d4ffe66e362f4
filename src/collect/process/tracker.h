/* The ledger's programs in the kernel, and the thread that takes their records between ticks. */
#pragma once

#include <pthread.h>

#include "collect/context.h"
#include "collect/process/tasks.h"

struct tracker;

/* NULL, with the reason, where they cannot be had. Its thread fills `books` under `lock`. */
struct tracker *tracker_open(struct context *context, struct books *books, pthread_mutex_t *lock,
                             struct error *err);
void tracker_close(struct tracker *self); /* takes NULL */
struct task_times tracker_task_times(const struct tracker *self);

/* For the others, the caller holds the lock. */

/* Enters what every thread has used up to now. */
void tracker_pass(struct tracker *self);
/* Waits a moment for the last totals of the targets' threads that have just ended. */
void tracker_await_targets(struct tracker *self);
uint32_t tracker_unknown_columns(const struct tracker *self);
/* After the books are written: records the events, and says what was missed. */
void tracker_end_period(struct tracker *self);
void tracker_watch_cgroups(struct tracker *self, cgroup_callback *callback, void *argument);
