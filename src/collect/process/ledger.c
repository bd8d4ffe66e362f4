#include "collect/process/ledger.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/process/scan.h"
#include "collect/process/tracker.h"

struct ledger {
    struct context *context;
    pthread_mutex_t lock; /* the tracker's thread enters records between ticks */
    struct books books;
    struct tracker *tracker; /* one of these two */
    struct scan *scan;
    uint64_t updated_sample;
    int64_t passed_ns;                   /* when the books were last brought up to date */
    int64_t written_ns, written_tick_ns; /* that time and its tick's, for the last period */
};

struct ledger *ledger_open(struct context *context, struct error *err) {
    struct ledger *self = allocate(sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct ledger){.context = context,
                            .lock = PTHREAD_MUTEX_INITIALIZER,
                            .books = books_new(context->root_fd)};
    struct error why;
    self->tracker = tracker_open(context, &self->books, &self->lock, &why);
    self->books.writes_targets = self->tracker != NULL;
    if (self->tracker)
        return self;
    self->scan = scan_open(context, &self->books, err);
    if (!self->scan) {
        ledger_close(self);
        return NULL;
    }
    context_skip(context, "short-lived processes, kills, crashes, and each process's waits", &why);
    return self;
}

void ledger_close(struct ledger *self) {
    tracker_close(self->tracker);
    scan_close(self->scan);
    books_free(&self->books);
    free(self);
}

bool ledger_is_complete(const struct ledger *self) { return self && self->tracker; }

bool ledger_counts_io(const struct ledger *self) {
    return ledger_is_complete(self) && !(tracker_unknown_columns(self->tracker) & COLUMNS_IO);
}

struct task_times ledger_task_times(const struct ledger *self) {
    return ledger_is_complete(self) ? tracker_task_times(self->tracker) : (struct task_times){0};
}

struct books *ledger_lock(struct ledger *self) {
    if (!ledger_is_complete(self))
        return NULL;
    pthread_mutex_lock(&self->lock);
    if (self->updated_sample != self->context->samples) {
        self->updated_sample = self->context->samples;
        tracker_pass(self->tracker);
        self->passed_ns = clock_monotonic_ns();
        if (self->context->baseline)
            books_find_descendants(&self->books);
    }
    return &self->books;
}

void ledger_unlock(struct ledger *self) {
    if (ledger_is_complete(self))
        pthread_mutex_unlock(&self->lock);
}

static bool is_last_for_a_target(const struct ledger *self) {
    ARRAY_EACH (target, &self->books.targets)
        if (self->context->last_sample || ((*target)->has_ended && !(*target)->last_row_is_written))
            return true;
    return false;
}

/* A machine in trouble can hold collect up within a tick. The rows then cover another span. */
static bool differs_from_tick(const struct ledger *self, int64_t length_ns) {
    enum { LEAST_NS = 20 * NS_PER_MS, LEAST_PERCENT = 5 };
    int64_t tick_length_ns = self->context->tick_began_ns - self->written_tick_ns;
    int64_t apart_ns = llabs(length_ns - tick_length_ns);
    return length_ns && apart_ns > LEAST_NS && apart_ns > length_ns / 100 * LEAST_PERCENT;
}

bool ledger_sample(struct ledger *self, struct rows *rows, struct error *err) {
    if (self->scan)
        return scan_sample(self->scan, rows, err);
    ledger_lock(self);
    if (is_last_for_a_target(self))
        tracker_await_targets(self->tracker);
    int64_t length_ns = self->written_ns ? self->passed_ns - self->written_ns : 0;
    struct period period = {.rows = rows,
                            .length_ns = length_ns,
                            .has_own_length = differs_from_tick(self, length_ns),
                            .cpu_is_sampled = true,
                            .unknown = tracker_unknown_columns(self->tracker)};
    self->written_ns = self->passed_ns;
    self->written_tick_ns = self->context->tick_began_ns;
    books_write(&self->books, &period);
    tracker_end_period(self->tracker);
    ledger_unlock(self);
    return true;
}

bool ledger_follow(struct ledger *self, pid_t pid, const char *id, const char *fixed_name) {
    if (!self)
        return false;
    pthread_mutex_lock(&self->lock);
    bool followed = books_follow(&self->books, target_new(pid, id, fixed_name));
    pthread_mutex_unlock(&self->lock);
    return followed;
}

void ledger_unfollow(struct ledger *self, pid_t pid) {
    if (!self)
        return;
    pthread_mutex_lock(&self->lock);
    ARRAY_EACH (target, &self->books.targets)
        (*target)->has_ended |= (*target)->pid == pid;
    pthread_mutex_unlock(&self->lock);
}

struct ledger_place ledger_place_of(struct ledger *self, pid_t pid, const char *name,
                                    uint64_t cgroup_id) {
    struct ledger_place place = {.command = OTHER_ID, .service = OTHER_ID};
    const struct books *books = ledger_lock(self);
    if (!books)
        return place;
    const struct books_process *process = books_find(books, pid);
    const struct books_cgroup *cgroup =
        process ? process->cgroup : books_find_cgroup(books, cgroup_id);
    char command[PROCESS_NAME_SIZE];
    command_of(process ? process->name : name, process && process->in_kernel, command);
    place.command = account_set_row_of(&books->commands, command);
    if (cgroup && cgroup->path[0]) {
        place.service = account_set_row_of(&books->services, cgroup->service_name);
        place.cgroup = cgroup->path;
    }
    place.is_known = process != NULL;
    place.is_target = process && process->target;
    if (place.is_target)
        text_copy(place.process, sizeof place.process, process->target->id);
    else if (process && process->account.has_row)
        process_id(pid, process->start_ticks, place.process);
    ledger_unlock(self);
    return place;
}

void ledger_want(struct ledger *self, pid_t pid) {
    const struct books *books = ledger_lock(self);
    struct books_process *process = books ? books_find(books, pid) : NULL;
    if (process) {
        process->account.is_wanted = true;
        process->command->is_wanted = true;
    }
    ledger_unlock(self);
}

bool cgroup_is_within(const char *path, const char *top) {
    return text_starts_with(path, top) && (!top[1] || strchr("/", path[strlen(top)]));
}

struct cgroup_usage ledger_usage_in(const struct books *books, const char *path) {
    struct cgroup_usage sum = {0};
    MAP_EACH (struct books_cgroup *, each, &books->cgroups) {
        if (!cgroup_is_within((*each)->path, path))
            continue;
        sum.is_known = true;
        usage_add(&sum.used, &(*each)->used);
        sum.oom_kills += (*each)->oom_kills;
    }
    return sum;
}

pid_t ledger_process_in(struct ledger *self, const char *path) {
    const struct books *books = ledger_lock(self);
    if (!books)
        return 0;
    const struct books_process *oldest = NULL;
    ARRAY_EACH (each, &books->processes) {
        const struct books_process *process = *each;
        if (process->threads && process->cgroup && cgroup_is_within(process->cgroup->path, path) &&
            (!oldest || process->start_ticks < oldest->start_ticks))
            oldest = process;
    }
    pid_t pid = oldest ? oldest->pid : 0;
    ledger_unlock(self);
    return pid;
}

void ledger_watch_cgroups(struct ledger *self, cgroup_callback *callback, void *argument) {
    tracker_watch_cgroups(self->tracker, callback, argument);
}
