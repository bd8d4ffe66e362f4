#include "collect/target/cgroup.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "collect/pmu/perf.h"
#include "collect/target/budget.h"

/* For this many ticks a cgroup may still be in the making: a runtime makes its folders one by one,
 * turns controllers on, and only then starts the container. */
enum { YOUNG = 2 };

struct cgroup *cgroup_new(const struct cgroup_tree *tree, const char *path, uint64_t inode) {
    size_t size = strlen(path) + 1;
    struct cgroup *self = calloc(1, sizeof *self + size);
    if (!self)
        return NULL;
    memcpy(self->path, path, size);
    self->inode = inode;
    self->perf_fd = -1;
    cgroup_files_init(&self->files);
    if (container_recognise(tree->root_fd, path, self->container.facts[CONTAINER_ID]))
        container_look_up(&self->container, tree->root_fd, path);
    return self;
}

static void close_counters(struct cgroup *self) {
    perf_target_free(self->counters);
    self->counters = NULL;
    close_if_open(&self->perf_fd);
    budget_release(&self->counter_descriptors);
}

static void close_files(struct cgroup *self) {
    cgroup_files_close(&self->files);
    budget_release(&self->file_descriptors);
}

void cgroup_follow(struct cgroup *self, bool followed) {
    self->followed = followed;
    if (followed)
        return;
    close_counters(self);
    close_files(self);
}

void cgroup_free(struct cgroup *self) {
    cgroup_follow(self, false);
    free(self);
}

bool cgroup_retry_names(struct cgroup *self, const struct cgroup_tree *tree) {
    struct container *container = &self->container;
    bool due = self->age && (self->age & (self->age - 1)) == 0; /* at each doubling */
    if (!due || !container->facts[CONTAINER_ID][0] || container->facts[CONTAINER_NAME][0])
        return false;
    container_look_up(container, tree->root_fd, self->path);
    return true;
}

static void skip(const struct cgroup *self, struct context *context, const char *what,
                 const struct error *why) {
    char name[PATH_MAX + 32];
    snprintf(name, sizeof name, "%s %s", what, self->path);
    context_skip(context, name, why);
}

void cgroup_open_files(struct cgroup *self, const struct cgroup_tree *tree,
                       struct context *context) {
    bool is_open = self->file_descriptors > 0;
    if (is_open ? self->age >= YOUNG : !budget_allows(BUDGET_FILES, self->files_wanted))
        return;
    struct error why;
    size_t count = 0;
    if (cgroup_files_open(&self->files, tree, self->path, &count, &why) &&
        budget_take(BUDGET_FILES, count, &self->file_descriptors, &why)) {
        self->from_zero |= !is_open && self->born_in_run && self->age < YOUNG;
        return;
    }
    self->files_wanted = self->file_descriptors + count;
    close_files(self);
    skip(self, context, "cgroup", &why);
}

static bool open_counters(struct cgroup *self, const struct cgroup_tree *tree, struct perf *perf,
                          struct error *err) {
    if ((self->perf_fd = cgroup_tree_open_for_perf(tree, self->path)) < 0)
        return error_errno(err, NULL, "open its folder in the perf_event hierarchy");
    return perf_target_for_cgroup(perf, self->perf_fd, &self->counters, err);
}

void cgroup_open_counters(struct cgroup *self, const struct cgroup_tree *tree,
                          struct context *context) {
    size_t cost = perf_descriptors_per_cgroup(context->perf);
    if (!cost || !self->file_descriptors || self->counter_descriptors || self->counters_failed ||
        (self->over_budget && !budget_allows(BUDGET_COUNTERS, cost + 1)))
        return;
    struct error why;
    self->over_budget = !budget_take(BUDGET_COUNTERS, cost + 1, &self->counter_descriptors, &why);
    if (!self->over_budget && open_counters(self, tree, context->perf, &why))
        return;
    close_counters(self);
    if (self->born_in_run && self->age == 0 && why.number == ENOENT)
        return; /* not made yet in that hierarchy, or gone already */
    self->counters_failed = !self->over_budget;
    skip(self, context, "perf events of cgroup", &why);
}

void cgroup_sample(struct cgroup *self, const struct cgroup_tree *tree, struct rows *rows) {
    /* The files of a cgroup that has been removed cannot be read, but its counters can. */
    if (!self->file_descriptors || (!self->present && !self->counters))
        return;
    perf_target_sample(self->counters, SCOPE_CGROUP, self->path);
    struct row *row = rows_get(rows, SCOPE_CGROUP, self->path);
    container_describe(&self->container, row);
    if (!self->present)
        return;
    if (self->from_zero)
        row_from_zero(row);
    self->from_zero = false;
    struct cgroup_values values = cgroup_files_read(&self->files, tree->root_fd);
    cgroup_values_write(&values, row);
}
