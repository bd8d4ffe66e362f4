#include "collect/cgroup/cgroup.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "base/text.h"
#include "collect/budget.h"
#include "collect/pmu/perf.h"
#include "collect/process/ledger.h"

/* For this many ticks a cgroup may still be in the making: a runtime makes its folders one by one,
 * turns controllers on, and only then starts the container. */
enum { YOUNG = 2 };
/* systemd turns a controller on when a limit is first set, and only then are its files there. */
enum { LOOK_AGAIN_EVERY = 8 };

struct watched_cgroup *cgroup_new(const struct cgroup_host *host, const char *path,
                                  uint64_t inode) {
    size_t size = strlen(path) + 1;
    struct watched_cgroup *self = calloc(1, sizeof *self + size);
    if (!self)
        return NULL;
    memcpy(self->path, path, size);
    self->host = host;
    self->inode = inode;
    self->perf_fd = -1;
    cgroup_files_init(&self->files);
    if (container_recognise(host->tree.root_fd, path, self->container.facts[CONTAINER_ID]))
        container_look_up(&self->container, host->tree.root_fd, path);
    return self;
}

static void close_counters(struct watched_cgroup *self) {
    perf_target_free(self->counters);
    self->counters = NULL;
    close_if_open(&self->perf_fd);
    budget_release(&self->counter_descriptors);
}

static void close_files(struct watched_cgroup *self) {
    oom_watch_remove(self->host->oom_watch, cgroup_files_memory_events(&self->files));
    cgroup_files_close(&self->files);
    budget_release(&self->file_descriptors);
}

void cgroup_follow(struct watched_cgroup *self, bool followed) {
    self->followed = followed;
    if (followed)
        return;
    close_counters(self);
    close_files(self);
    network_leave(&self->network, self->host->networks);
}

void cgroup_free(struct watched_cgroup *self) {
    cgroup_follow(self, false);
    free(self);
}

bool cgroup_retry_names(struct watched_cgroup *self) {
    struct container *container = &self->container;
    bool due = self->age && (self->age & (self->age - 1)) == 0; /* at each doubling */
    if (!due || !container->facts[CONTAINER_ID][0] || container->facts[CONTAINER_NAME][0])
        return false;
    container_look_up(container, self->host->tree.root_fd, self->path);
    return true;
}

static bool may_have_changed(const struct watched_cgroup *self) {
    return self->age < YOUNG || self->age % LOOK_AGAIN_EVERY == 0;
}

/* crun puts the processes and the limits one level down, and throttling does not add up the tree.
 */
static const char *path_of_files(struct watched_cgroup *self, char inner[PATH_MAX]) {
    uint64_t inode;
    snprintf(inner, PATH_MAX, "%s/container", self->path);
    if (!self->reads_inner && self->container.facts[CONTAINER_ID][0] &&
        text_ends_with(self->path, ".scope") &&
        cgroup_tree_inode(&self->host->tree, inner, &inode)) {
        self->reads_inner = true;
        close_files(self);
    }
    return self->reads_inner ? inner : self->path;
}

void cgroup_open_files(struct watched_cgroup *self) {
    bool is_open = self->file_descriptors > 0;
    bool due = is_open ? may_have_changed(self) : budget_allows(BUDGET_FILES, self->files_wanted);
    if (!self->followed || !due)
        return;
    struct error why;
    size_t count = 0;
    char inner[PATH_MAX];
    if (cgroup_files_open(&self->files, &self->host->tree, path_of_files(self, inner), &count,
                          &why) &&
        budget_take(BUDGET_FILES, count, &self->file_descriptors, &why)) {
        self->from_zero |= !is_open && self->born_in_run && self->age < YOUNG;
        oom_watch_add(self->host->oom_watch, cgroup_files_memory_events(&self->files));
        return;
    }
    self->files_wanted = self->file_descriptors + count;
    close_counters(self);
    close_files(self);
    char name[PATH_MAX + 32];
    snprintf(name, sizeof name, "cgroup %s", self->path);
    context_skip(self->host->context, name, &why);
}

static bool open_counters(struct watched_cgroup *self, struct error *err) {
    self->perf_fd = cgroup_tree_open_for_perf(&self->host->tree, self->path);
    if (self->perf_fd < 0)
        return error_errno(err, NULL, "open its folder in the perf_event hierarchy");
    return perf_target_for_cgroup(self->host->context->perf, self->perf_fd, &self->counters, err);
}

void cgroup_open_counters(struct watched_cgroup *self) {
    size_t events = perf_descriptors_per_cgroup(self->host->context->perf), cost = events + 1;
    if (!events || !self->file_descriptors || self->counter_descriptors || self->counters_failed ||
        (self->over_budget && !budget_allows(BUDGET_COUNTERS, cost)))
        return;
    struct error why;
    self->over_budget = !budget_take(BUDGET_COUNTERS, cost, &self->counter_descriptors, &why);
    if (!self->over_budget && open_counters(self, &why))
        return;
    close_counters(self);
    if (self->born_in_run && self->age == 0 && why.number == ENOENT)
        return; /* not made yet in that hierarchy, or gone already */
    self->counters_failed = !self->over_budget;
    char name[PATH_MAX + 32];
    snprintf(name, sizeof name, "perf events of cgroup %s", self->path);
    perf_skip_target(self->host->context, name, &why);
}

static struct row *begin_row(const struct watched_cgroup *self, struct rows *rows) {
    perf_target_sample(self->counters, SCOPE_CGROUP, self->path);
    struct row *row = rows_get(rows, SCOPE_CGROUP, self->path);
    container_describe(&self->container, row);
    return row;
}

static void take_writes_from_ledger(const struct watched_cgroup *self, struct row *row) {
    struct ledger *ledger = self->host->context->ledger;
    const struct books *books = ledger_lock(ledger);
    if (!books)
        return;
    struct cgroup_usage usage = ledger_usage_in(books, self->path);
    bool is_counted = usage.is_known && ledger_counts_io(ledger);
    ledger_unlock(ledger);
    uint64_t written = usage.used.of[PROCESS_WRITTEN];
    uint64_t cancelled = usage.used.of[PROCESS_CANCELLED];
    if (is_counted)
        row_replace(row, CGROUP_WRITTEN, written > cancelled ? written - cancelled : 0);
}

/* Under v1 the kernel's threads write dirty pages back, and that counts for no cgroup. The ledger
 * counts them as they are dirtied, so it cannot take turns with the cgroup's own count. */
static void mend_buffered_writes(struct watched_cgroup *self, const struct cgroup_values *values,
                                 struct row *row) {
    enum { NOTABLE_BYTES = 1 << 20 };
    if (values->of[CGROUP_V1_DIRTY] >= NOTABLE_BYTES) {
        self->has_buffered_writes = true;
        row_clear(row, CGROUP_WRITTEN);
        row_clear(row, CGROUP_WRITES);
        struct error why;
        error_set(&why, NULL,
                  "cgroup v1 does not count buffered writes; the top source, with BPF, gives their "
                  "bytes");
        context_skip(self->host->context, "writes of containers in some intervals", &why);
    }
    if (self->has_buffered_writes)
        take_writes_from_ledger(self, row);
}

void cgroup_sample(struct watched_cgroup *self, struct rows *rows) {
    if (!self->file_descriptors)
        return;
    struct row *row = begin_row(self, rows);
    if (self->from_zero)
        row_from_zero(row);
    self->from_zero = false;
    struct cgroup_values values = cgroup_files_read(&self->files, self->host->tree.root_fd);
    /* For the whole machine the kernel has no such figure, and prints 0. */
    if (!self->path[1] && cgroup_tree_is_whole(&self->host->tree))
        values.known[CGROUP_CPU_FULL] = false;
    /* Under v2, a cgroup without the cpu controller has no limit, and was never throttled. */
    if (self->host->tree.only_v2 && values.known[CGROUP_USER])
        for (size_t i = CGROUP_PERIODS; i <= CGROUP_THROTTLED; i++)
            values.known[i] = true;
    cgroup_values_write(&values, row);
    mend_buffered_writes(self, &values, row);
    if (self->container.facts[CONTAINER_ID][0])
        network_sample(&self->network, self->host->networks, self->path, may_have_changed(self),
                       row);
}

void cgroup_sample_remains(struct watched_cgroup *self, struct rows *rows) {
    uint64_t kills =
        oom_watch_remove(self->host->oom_watch, cgroup_files_memory_events(&self->files));
    if (!kills && !self->counters)
        return;
    struct row *row = begin_row(self, rows);
    if (kills)
        row_set(row, CGROUP_OOM_KILLS, kills);
}
