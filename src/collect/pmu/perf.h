/* The perf source, and how other sources count its events for tasks or for a cgroup.
 *
 * `context->perf` is NULL when that source is not open. Every function here takes a NULL `perf` or
 * `target`: it then counts nothing and costs nothing, and does not fail. */
#pragma once

#include <linux/perf_event.h>
#include <sys/types.h>

#include "collect/source.h"

extern const struct source perf_source;

/* The events that can follow a task, for one row. Uncore events, and those that count a whole core,
 * are left out. Free every target before the perf source closes. */
struct perf_target;

/* Call before the first cgroup, with the top folder of their hierarchy. Where the kernel allows,
 * they are then counted with the machine's own counters, and cost next to no descriptors. */
void perf_expect_cgroups(struct perf *perf, int hierarchy_fd);

/* Each of these sets `*target`, to NULL when there is nothing to count or on failure. */

/* Starts with no thread. Make the first before the baseline sample: it may take the hardware
 * counters from the system row. */
bool perf_target_for_tasks(struct perf *perf, struct perf_target **target, struct error *err);
/* `cgroup_fd` is an open folder of cgroup v2, or of v1's perf_event hierarchy, and must stay open
 * while the target lives. Counts from now, on the recorded CPUs, and follows hot-plug. */
bool perf_target_for_cgroup(struct perf *perf, int cgroup_fd, struct perf_target **target,
                            struct error *err);

/* Counts a thread, and the threads and processes that it and they start from now on: adding one of
 * those as well would count it twice. Counts outlive their threads. With `from_exec`, counting
 * starts at the thread's next exec. On failure the target is as it was, and `err->number` is ESRCH
 * if the thread has gone, or EMFILE if descriptors ran out. */
bool perf_target_add_thread(struct perf_target *target, pid_t thread, bool from_exec,
                            struct error *err);

/* Writes the counts since the last call, or since the target was made, into the perf source's
 * columns of that entity's row. Call it from `sample`, in the baseline sample too. */
void perf_target_sample(struct perf_target *target, const char *scope, const char *id);
/* Before that: its tasks have run at least so long. Counters that ran for less lack some of them,
 * and are not written. */
void perf_target_expect_cpu_time(struct perf_target *target, uint64_t least_ns);
/* How long its tasks were on a CPU, in the span of the last perf_target_sample. */
bool perf_target_cpu_time(const struct perf_target *target, uint64_t *ns);
void perf_target_free(struct perf_target *target);

/* As context_skip, for a target that goes without events: the terminal always gets the reason. */
void perf_skip_target(struct context *context, const char *name, const struct error *why);

/* What a thread and a cgroup cost. The limit on open files has been raised as far as it goes. */
size_t perf_descriptors_per_thread(const struct perf *perf);
size_t perf_descriptors_per_cgroup(const struct perf *perf);

/* Fills in the type, configs and exclusions with which this CPU counts an event of the files, or an
 * encoding. NAME:pp asks for precise sampling, on bare metal. The perf source need not be open. */
bool perf_sampling_attr(struct context *context, const char *name, int cpu,
                        struct perf_event_attr *attr, struct error *err);
