#include "collect/cgroup/departed.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/text.h"
#include "collect/process/ledger.h"

enum { MOST_DEPARTED = 1000 }; /* in one interval */

static void keep(struct departed *self, struct watched_cgroup *cgroup) {
    struct watched_cgroup **place = cgroup ? ARRAY_PUSH(&self->list) : NULL;
    if (place)
        *place = cgroup;
    else
        free(cgroup);
}

static bool is_kept(const struct departed *self, const char *path) {
    ARRAY_EACH (each, &self->list)
        if (strcmp((*each)->path, path) == 0)
            return true;
    return false;
}

/* On the ledger's thread, while the runtime still has the files that name the container. */
static void note_new_cgroup(void *state, const char *path) {
    struct departed *self = state;
    char above[PATH_MAX], id[CONTAINER_FACT_SIZE];
    bool in_container = !choice_has_containers();
    for (const char *end = path; *end && self->list.count < MOST_DEPARTED;) {
        end = strchrnul(end + 1, '/');
        text_copy(above, (size_t)(end - path) + 1, path);
        bool is_container =
            !in_container && container_recognise(self->host->tree.root_fd, above, id);
        in_container |= is_container;
        bool is_asked_for = string_list_find(choice_paths(), above) != NOT_FOUND;
        if ((is_container || is_asked_for) && !is_kept(self, above))
            keep(self, cgroup_new(self->host, above, 0));
    }
}

void departed_start(struct departed *self) {
    struct context *context = self->host->context;
    if (ledger_is_complete(context->ledger))
        return;
    struct error why;
    error_set(&why, NULL, "that needs the top source, with BPF");
    context_skip(context, "what containers use in the interval in which they are removed", &why);
}

void departed_add(struct departed *self, struct watched_cgroup *cgroup) {
    struct ledger *ledger = self->host->context->ledger;
    bool had_row = cgroup->file_descriptors > 0;
    cgroup_follow(cgroup, false);
    if (!ledger_lock(ledger)) {
        free(cgroup);
        return;
    }
    size_t kept = 0;
    ARRAY_EACH (each, &self->list) {
        if (strcmp((*each)->path, cgroup->path) == 0)
            free(*each);
        else
            self->list.items[kept++] = *each;
    }
    self->list.count = kept;
    cgroup->followed = had_row;
    cgroup->age = 0;
    keep(self, cgroup);
    ledger_unlock(ledger);
}

/* Returns whether its processes did anything. */
static bool write_row(const struct watched_cgroup *cgroup, const struct books *books,
                      struct rows *rows) {
    struct cgroup_usage sum = ledger_usage_in(books, cgroup->path);
    struct usage used = sum.used;
    uint64_t kills = sum.oom_kills;
    if (!used.of[PROCESS_CPU] && !kills)
        return false;
    usage_share_out_cpu(&used);
    struct row *row = rows_get(rows, SCOPE_CGROUP, cgroup->path);
    container_describe(&cgroup->container, row);
    row_replace(row, CGROUP_CPU, used.of[PROCESS_CPU]);
    row_replace(row, CGROUP_USER, used.of[PROCESS_USER]);
    row_replace(row, CGROUP_SYSTEM, used.of[PROCESS_SYSTEM]);
    row_replace(row, CGROUP_MAJOR_FAULTS, used.of[PROCESS_MAJOR_FAULTS]);
    if (kills)
        row_replace(row, CGROUP_OOM_KILLS, kills);
    return true;
}

/* Returns whether to keep it: its processes' last totals may come only with the next tick. */
static bool sample(struct departed *self, struct watched_cgroup *cgroup, const struct books *books,
                   struct rows *rows) {
    const struct cgroup_tree *tree = &self->host->tree;
    uint64_t inode;
    bool exists = cgroup_tree_inode(tree, cgroup->path, &inode);
    bool was_watched = cgroup->inode != 0, is_first_tick = cgroup->age++ == 0;
    if (!was_watched && !exists && is_first_tick) {
        if (cgroup->container.facts[CONTAINER_ID][0] && !cgroup->container.facts[CONTAINER_NAME][0])
            container_look_up(&cgroup->container, tree->root_fd, cgroup->path);
        cgroup->followed = choice_takes(cgroup);
    }
    /* Where another has taken the path, its files lack what the earlier one used. */
    bool has_row = cgroup->followed && (!exists || is_first_tick);
    bool was_busy = has_row && write_row(cgroup, books, rows);
    return was_busy && !exists;
}

void departed_sample(struct departed *self, struct rows *rows) {
    struct context *context = self->host->context;
    const struct books *books = ledger_lock(context->ledger);
    if (!books)
        return;
    if (self->list.count >= MOST_DEPARTED) {
        struct error why;
        error_set(&why, NULL, "more than %d came and went in one interval", MOST_DEPARTED);
        context_skip(context, "some short-lived containers", &why);
    }
    size_t kept = 0;
    ARRAY_EACH (each, &self->list) {
        if (sample(self, *each, books, rows))
            self->list.items[kept++] = *each;
        else
            free(*each);
    }
    self->list.count = kept;
    MAP_EACH (struct books_cgroup *, each, &books->cgroups) {
        (*each)->used = (struct usage){0};
        (*each)->oom_kills = 0;
    }
    /* Only from the baseline on: those that were there before have been looked up already. */
    if (context->baseline)
        ledger_watch_cgroups(context->ledger, note_new_cgroup, self);
    ledger_unlock(context->ledger);
}

void departed_free(struct departed *self) {
    ARRAY_EACH (each, &self->list)
        free(*each);
    free(self->list.items);
}
