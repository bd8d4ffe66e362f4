#include "collect/sink/segment_keeper.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "collect/sink/segment_prune.h"
#include "collect/sink/uploader.h"

#define IDLE_NS (300 * NS_PER_SECOND)
#define SYNC_NS (5 * NS_PER_SECOND)
#define RETRY_NS (5 * NS_PER_SECOND)
#define SIDE_RETRY_NS (20 * NS_PER_MS)
#define SIDE_PATIENCE_NS (5 * NS_PER_SECOND)

struct segment_keeper {
    const struct segment_home *home;
    const struct segment_plan *plan;
    pthread_t thread;
    bool started, stopped;

    /* The thread's own. */
    struct uploader uploader;
    segment_list list;
    struct clock_steps clock_steps;
    bool failing;
    struct error failure;
    int64_t side_wait_ns; /* since when a side file's writer holds up a segment; or 0 */

    pthread_mutex_t lock; /* over what follows; never held across a system call */
    pthread_cond_t woken;
    bool due, stopping;
    struct segment_name latest; /* the segment that was held last */
    bool is_held;
    struct pruned lost;
    uint64_t lost_marked;
    uint64_t spool_files, spool_bytes;
};

struct segment_keeper *keeper_open(const struct segment_home *home, const struct segment_plan *plan,
                                   struct error *err) {
    struct segment_keeper *self = allocate(sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct segment_keeper){.home = home, .plan = plan, .lock = PTHREAD_MUTEX_INITIALIZER};
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&self->woken, &attributes);
    if (!plan->url || uploader_start(&self->uploader, plan, err))
        return self;
    free(self);
    return NULL;
}

/* Leaves out the segment that is being written. If one was begun during the listing, some of its
 * files may have been missed, so it waits for the next, which follows at once. */
static bool list_unheld(struct segment_keeper *self, struct error *err) {
    pthread_mutex_lock(&self->lock);
    int64_t before_ns = self->latest.start_ns;
    bool was_held = self->is_held;
    pthread_mutex_unlock(&self->lock);
    if (!segment_folder_list_all(self->home->fd, self->home->path, &self->list, err))
        return false;
    pthread_mutex_lock(&self->lock);
    int64_t after_ns = self->latest.start_ns;
    bool was_held_at_all = was_held || self->is_held;
    self->due |= after_ns != before_ns;
    pthread_mutex_unlock(&self->lock);

    size_t kept = 0;
    ARRAY_EACH (file, &self->list) {
        int64_t start_ns = file->name.start_ns;
        bool is_recent = after_ns == before_ns ? was_held_at_all && start_ns == after_ns
                                               : start_ns >= before_ns || start_ns == after_ns;
        if (!segment_name_is_open(&file->name) || !is_recent)
            self->list.items[kept++] = *file;
    }
    self->list.count = kept;
    return true;
}

static bool waits_for_side_file(struct segment_keeper *self, const struct segment_name *name) {
    if (!*name->side || !segment_side_is_busy(self->home, name))
        return false;
    int64_t now_ns = clock_monotonic_ns();
    if (!self->side_wait_ns)
        self->side_wait_ns = now_ns;
    if (now_ns - self->side_wait_ns < SIDE_PATIENCE_NS)
        return true;
    log_warning("%s: a segment is finished while its %s file is still being written",
                self->home->path, name->side);
    return false;
}

static bool finish_all(struct segment_keeper *self, struct error *err) {
    if (!list_unheld(self, err)) {
        self->side_wait_ns = 0;
        return false;
    }
    size_t count = 0;
    struct segment_file *files = self->list.items;
    ARRAY_EACH (file, &self->list)
        if (segment_name_is_open(&file->name))
            files[count++] = *file;

    bool done = true;
    for (size_t first = 0, end = 0; first < count; first = end) {
        for (; end < count && files[end].name.start_ns == files[first].name.start_ns; end++)
            if (waits_for_side_file(self, &files[end].name))
                return done;
        self->side_wait_ns = 0;
        done &= segment_finish(self->home, files + first, end - first, err);
    }
    self->side_wait_ns = 0;
    return done;
}

static void measure_spool(struct segment_keeper *self) {
    struct error unimportant;
    if (!list_unheld(self, &unimportant))
        return;
    uint64_t bytes = 0;
    ARRAY_EACH (file, &self->list)
        bytes += file->size;
    pthread_mutex_lock(&self->lock);
    self->spool_files = self->list.count;
    self->spool_bytes = bytes;
    pthread_mutex_unlock(&self->lock);
}

/* It counts from the start of the run, since the segment with an earlier mark may be lost too. */
static const char *describe_loss(const struct pruned *lost, char text[LOSS_TEXT_SIZE]) {
    char from[TIMESTAMP_SIZE], to[TIMESTAMP_SIZE];
    snprintf(text, LOSS_TEXT_SIZE, "the spool's bound has cost %llu segment%s between %s and %s",
             (unsigned long long)lost->count, lost->count == 1 ? "" : "s",
             timestamp_format(lost->from_ns, from), timestamp_format(lost->to_ns, to));
    return text;
}

static bool apply_keep(struct segment_keeper *self, struct error *err) {
    struct segment_limit keep = self->plan->keep;
    if (!keep.ns && !keep.bytes)
        return true;
    int64_t now_ns = clock_wall_ns();
    if (keep.ns)
        keep.ns = segment_age_limit(&self->clock_steps, keep.ns, now_ns, clock_boot_ns());
    struct pruned pruned = self->lost;
    bool done = list_unheld(self, err) &&
                segment_prune(self->home->fd, &self->list, keep, now_ns, &pruned, err);
    if (self->plan->url && pruned.count > self->lost.count) {
        pthread_mutex_lock(&self->lock);
        self->lost = pruned;
        pthread_mutex_unlock(&self->lock);
        char text[LOSS_TEXT_SIZE];
        log_warning("%s: %s", self->home->path, describe_loss(&pruned, text));
    }
    return done;
}

static void tend(struct segment_keeper *self) {
    bool finished = finish_all(self, &self->failure);
    if (self->side_wait_ns && finished)
        return;
    bool failing = !apply_keep(self, &self->failure) || !finished;
    if (failing && !self->failing)
        log_warning("%s: %s; that will be tried again", self->failure.place, self->failure.cause);
    self->failing = failing;
    if (!self->plan->url)
        return;
    measure_spool(self);
    uploader_wake(&self->uploader);
}

/* The seconds before a crash explain it, and the kernel would hold half a minute of them back. */
static void sync_open_segment(struct segment_keeper *self) {
    pthread_mutex_lock(&self->lock);
    struct segment_name name = self->latest;
    bool is_held = self->is_held;
    pthread_mutex_unlock(&self->lock);
    if (!is_held)
        return;
    char file_name[SEGMENT_NAME_SIZE];
    int fd = segment_folder_open_file(self->home->fd, segment_name_format(&name, file_name));
    if (fd >= 0)
        fdatasync(fd);
    close_if_open(&fd);
}

static int64_t pause_ns(const struct segment_keeper *self) {
    if (self->side_wait_ns)
        return SIDE_RETRY_NS;
    return self->failing ? RETRY_NS : IDLE_NS;
}

enum wakening { WOKEN_BY_TIME, WOKEN_FOR_WORK, WOKEN_TO_STOP };

static enum wakening sleep_until(struct segment_keeper *self, int64_t until_ns) {
    struct timespec until = timespec_from_ns(until_ns);
    pthread_mutex_lock(&self->lock);
    while (!self->due && !self->stopping &&
           pthread_cond_timedwait(&self->woken, &self->lock, &until) == 0)
        continue;
    enum wakening wakening = self->due ? WOKEN_FOR_WORK : WOKEN_BY_TIME;
    if (self->stopping)
        wakening = WOKEN_TO_STOP;
    self->due = false;
    pthread_mutex_unlock(&self->lock);
    return wakening;
}

static void *run(void *argument) {
    struct segment_keeper *self = argument;
    int64_t tend_ns = 0;
    int64_t sync_ns = clock_monotonic_ns() + SYNC_NS;
    for (enum wakening wakening = WOKEN_FOR_WORK; wakening != WOKEN_TO_STOP;
         wakening = sleep_until(self, MIN(tend_ns, sync_ns))) {
        if (wakening == WOKEN_FOR_WORK || clock_monotonic_ns() >= tend_ns) {
            tend(self);
            tend_ns = clock_monotonic_ns() + pause_ns(self);
        }
        if (clock_monotonic_ns() >= sync_ns) {
            sync_ns = clock_monotonic_ns() + SYNC_NS;
            sync_open_segment(self);
        }
    }
    return NULL;
}

bool keeper_start(struct segment_keeper *self, struct error *err) {
    errno = pthread_create(&self->thread, NULL, run, self);
    self->started = errno == 0;
    return self->started || error_errno(err, NULL, "start a thread");
}

void keeper_hold(struct segment_keeper *self, const struct segment_name *name) {
    pthread_mutex_lock(&self->lock);
    self->latest = *name;
    self->is_held = true;
    pthread_mutex_unlock(&self->lock);
}

static void raise_flag(struct segment_keeper *self, bool *flag) {
    pthread_mutex_lock(&self->lock);
    *flag = true;
    pthread_mutex_unlock(&self->lock);
    pthread_cond_signal(&self->woken);
}

void keeper_release(struct segment_keeper *self) {
    pthread_mutex_lock(&self->lock);
    self->is_held = false;
    pthread_mutex_unlock(&self->lock);
    raise_flag(self, &self->due);
}

bool keeper_take_loss(struct segment_keeper *self, char text[LOSS_TEXT_SIZE]) {
    pthread_mutex_lock(&self->lock);
    struct pruned lost = self->lost;
    bool is_news = lost.count > self->lost_marked;
    self->lost_marked = lost.count;
    pthread_mutex_unlock(&self->lock);
    if (is_news)
        describe_loss(&lost, text);
    return is_news;
}

void keeper_report(struct segment_keeper *self, struct output_health *health) {
    if (!self->plan->url)
        return;
    health->has_spool = true;
    pthread_mutex_lock(&self->lock);
    health->spool_files = self->spool_files;
    health->spool_bytes = self->spool_bytes;
    health->lost_segments = self->lost.count;
    pthread_mutex_unlock(&self->lock);
    if (uploader_report(&self->uploader, health))
        raise_flag(self, &self->due); /* to measure the spool again */
}

static bool check_spool_is_empty(struct segment_keeper *self, struct error *err) {
    if (!list_unheld(self, err))
        return false;
    if (!self->list.count)
        return true;
    error_set(err, self->home->path, "%zu segment%s did not reach %s", self->list.count,
              self->list.count == 1 ? "" : "s", self->plan->url);
    return error_fix(err, "The next start uploads what is here, and so does countertop-ship");
}

bool keeper_stop(struct segment_keeper *self, struct error *err) {
    self->stopped = true;
    if (self->started) {
        raise_flag(self, &self->stopping);
        pthread_join(self->thread, NULL);
    }
    for (tend(self); self->side_wait_ns; tend(self))
        usleep(SIDE_RETRY_NS / NS_PER_US);
    if (self->plan->url)
        uploader_finish(&self->uploader);
    if (self->failing) {
        *err = self->failure;
        return error_fix(err, "The segment is whole, and the next start tries again");
    }
    if (self->plan->url && !check_spool_is_empty(self, err))
        return false;
    if (!self->lost.count)
        return true;
    char text[LOSS_TEXT_SIZE];
    error_set(err, self->home->path, "%s", describe_loss(&self->lost, text));
    return error_fix(err, "Raise --keep to outlast such an outage");
}

void keeper_close(struct segment_keeper *self) {
    if (!self)
        return;
    struct error unshown; /* the run has failed, and shows its own */
    if (!self->stopped)
        keeper_stop(self, &unshown);
    if (self->plan->url)
        uploader_close(&self->uploader);
    pthread_cond_destroy(&self->woken);
    free(self->list.items);
    free(self);
}
