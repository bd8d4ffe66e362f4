/* One cgroup that has been seen, and that has a row once it is followed. */
#pragma once

#include "collect/context.h"
#include "collect/target/cgroup_files.h"
#include "collect/target/container.h"

struct cgroup {
    uint64_t inode;
    struct container container; /* its id is empty for any other cgroup */
    bool followed;
    bool present;     /* in this tick */
    uint64_t age;     /* in ticks */
    uint64_t load_ns; /* CPU time in a short while at the start, where that was measured */
    bool born_in_run;

    struct cgroup_files files;
    size_t file_descriptors, files_wanted;
    bool from_zero; /* all that its files show belongs to the coming row */
    struct perf_target *counters;
    int perf_fd;
    size_t counter_descriptors;
    bool over_budget, counters_failed;
    char path[];
};

/* NULL when memory ran out. */
struct cgroup *cgroup_new(const struct cgroup_tree *tree, const char *path, uint64_t inode);
void cgroup_free(struct cgroup *self);

/* A late name may show that a filter leaves it out after all. */
void cgroup_follow(struct cgroup *self, bool followed);
/* Names may be written a while after the cgroup is made. Returns whether it looked this time. */
bool cgroup_retry_names(struct cgroup *self, const struct cgroup_tree *tree);
/* These two open what is not open yet, as far as the budget goes, and say what is left out. */
void cgroup_open_files(struct cgroup *self, const struct cgroup_tree *tree,
                       struct context *context);
void cgroup_open_counters(struct cgroup *self, const struct cgroup_tree *tree,
                          struct context *context);
void cgroup_sample(struct cgroup *self, const struct cgroup_tree *tree, struct rows *rows);
