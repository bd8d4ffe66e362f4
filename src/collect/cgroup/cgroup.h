/* One cgroup that has been seen, and that has a row while it is followed. */
#pragma once

#include "collect/cgroup/container.h"
#include "collect/cgroup/files.h"
#include "collect/cgroup/network.h"
#include "collect/cgroup/oom_watch.h"
#include "collect/context.h"

/* What all cgroups share. */
struct cgroup_host {
    struct context *context;
    struct cgroup_tree tree;
    struct oom_watch *oom_watch;
    struct networks *networks;
};

struct watched_cgroup {
    const struct cgroup_host *host;
    uint64_t inode;
    struct container container; /* its id is empty for any other cgroup */
    bool followed;
    bool passed_over; /* by a bare --cid, which found busier ones at the start */
    bool present;     /* in this tick */
    bool born_in_run;
    uint64_t age;     /* in ticks */
    uint64_t load_ns; /* CPU time in a short while at the start, where that was measured */

    struct cgroup_files files;
    size_t file_descriptors, files_wanted;
    bool reads_inner; /* its files are those of the cgroup that crun makes inside it */
    struct container_network network;
    bool from_zero;           /* all that its files show belongs to the coming row */
    bool has_buffered_writes; /* under v1, at some time in this run */

    struct perf_target *counters;
    int perf_fd;
    size_t counter_descriptors;
    bool over_budget, counters_failed;

    char path[];
};

/* NULL when memory ran out. */
struct watched_cgroup *cgroup_new(const struct cgroup_host *host, const char *path, uint64_t inode);
void cgroup_free(struct watched_cgroup *self);

/* Names may be written a while after the cgroup is made. Returns whether it looked this time. */
bool cgroup_retry_names(struct watched_cgroup *self);
/* A late name may show that a filter leaves it out after all. */
void cgroup_follow(struct watched_cgroup *self, bool followed);

/* These two open what is not open yet, as far as the budget goes, and say what is left out. */
void cgroup_open_files(struct watched_cgroup *self);
void cgroup_open_counters(struct watched_cgroup *self);

void cgroup_sample(struct watched_cgroup *self, struct rows *rows);
/* The last row of one that has been removed: its files are gone, but its counters are not. */
void cgroup_sample_remains(struct watched_cgroup *self, struct rows *rows);
