#include "collect/process/tracker.h"

#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "collect/bpf/on_demand.h"
#include "collect/listener.h"
#include "collect/process/kernel/records.h"
#include "collect/process/threads.h"

extern const struct bpf_image ledger_image;

enum { WALK_HOOK = 3, TASK_TIMES_HOOK };
static const struct hook hooks[] = {
    {.program = "report_free", .targets = {"sched_process_free"}},
    {.program = "report_exit", .targets = {"sched_process_exit"}},
    {.program = "report_fork", .targets = {"sched_process_fork"}},
    [WALK_HOOK] = {.program = "walk"},
    [TASK_TIMES_HOOK] = {.program = "read_task_times", .needed_by = 1 << LEDGER_TASK_TIMES},
    {.program = "report_move", .targets = {"cgroup_attach_task"}, .needed_by = 1 << LEDGER_MOVES},
    {.program = "report_rename", .targets = {"task_rename"}, .needed_by = 1 << LEDGER_RENAMES},
    {.program = "note_signal", .targets = {"signal_generate"}, .needed_by = 1 << LEDGER_KILLS},
    {.program = "report_kill", .targets = {"mark_victim"}, .needed_by = 1 << LEDGER_KILLS},
    {.program = "discount_sleep", .targets = {"sched_wakeup"}, .needed_by = 1 << LEDGER_TRUE_WAITS},
};
enum { RING_MAP, STATE_MAP, DESCRIBED_MAP, FALSE_WAITS_MAP, TASK_TIMES_MAP };

struct tracker {
    struct context *context;
    pthread_mutex_t *lock;
    struct tasks tasks;
    struct loader *loader;
    struct listener *listener;
    int walk_fd, task_times_fd;
    volatile struct ledger_state *state;
    bool ran_out_of_memory;
};

/* The kernel can number processes as collect's own namespace does, or as the first one does. That
 * is the only one with kernel threads. */
static bool find_namespace(const struct context *context, struct ledger_settings *settings,
                           struct error *err) {
    enum { FIRST_KERNEL_THREAD = 2 };
    struct process_table proc;
    struct process_stat stat;
    bool is_live =
        process_table_open(&proc, context->root_fd, "proc", err) && is_in_procfs(proc.proc_fd);
    bool is_first = is_live && process_stat_read(proc.proc_fd, FIRST_KERNEL_THREAD, &stat) &&
                    stat.of[STAT_FLAGS] & STAT_KERNEL_THREAD_FLAG;
    settings->own_namespace = proc.own_pids;
    process_table_close(&proc);
    return (is_live && (is_first || settings->own_namespace)) ||
           error_set(err, "--root", "its proc is neither the host's nor collect's own");
}

/* Room for about 500 processes to start and end, for every four CPUs. It counts as our memory. */
static uint32_t ring_size(const struct context *context) {
    enum { SMALLEST = 256 << 10, LARGEST = 8 << 20, FOR_EACH_CPU = 64 << 10 };
    size_t wanted = cpu_list_count(&context->topology.online) * FOR_EACH_CPU;
    uint32_t size = SMALLEST;
    while (size < wanted && size < LARGEST)
        size *= 2;
    return size;
}

static bool take(void *state, const void *record, size_t size) {
    struct tracker *self = state;
    self->ran_out_of_memory |= !tasks_take(&self->tasks, record, size);
    return true;
}

static void make_room(void *state, int fd) {
    struct tracker *self = state;
    (void)fd;
    pthread_mutex_lock(self->lock);
    loader_drain(self->loader, take, self);
    pthread_mutex_unlock(self->lock);
}

static bool connect_to_kernel(struct tracker *self, struct error *err) {
    self->state = loader_map(self->loader, STATE_MAP)->items;
    self->walk_fd = loader_take_program(self->loader, WALK_HOOK);
    self->task_times_fd = loader_take_program(self->loader, TASK_TIMES_HOOK);
    if (self->walk_fd < 0 || !loader_read_ring(self->loader, RING_MAP))
        return error_errno(err, NULL, "map a BPF ring buffer");
    /* A walk from beyond the last pid tries the program, and reports nothing. */
    uint32_t outcome;
    self->state->next_pid = UINT32_MAX;
    if (!kernel_program_run(self->walk_fd, &outcome) || outcome != WALK_DONE)
        return error_set(err, NULL, "this needs a 64-bit kernel, Linux 5.10 or later");
    self->state->namespace = 0;
    self->state->level = 0;
    if (!loader_attach(self->loader, err))
        return false;
    self->listener = listener_start(make_room, self);
    return listener_add(self->listener, loader_map(self->loader, RING_MAP)->fd, EPOLLIN) ||
           error_errno(err, NULL, "start a thread");
}

static bool load(struct tracker *self, struct verdicts *verdicts, struct error *err) {
    enum { MOST_FALSE_WAITS = 16384 };
    struct context *context = self->context;
    struct ledger_settings settings = {.ring_bytes = ring_size(context)};
    if (!find_namespace(context, &settings, err))
        return false;
    bool waits_are_false = kernel_counts_sleep_as_waiting(context->root_fd, err);
    verdicts->working =
        1 << LEDGER_KILLS | 1 << LEDGER_MOVES | 1 << LEDGER_RENAMES | 1 << LEDGER_TASK_TIMES;
    if (waits_are_false)
        verdicts->working |= 1 << LEDGER_TRUE_WAITS;
    const struct map_plan maps[] = {
        [RING_MAP] = {.name = "ring", .entries = settings.ring_bytes},
        [STATE_MAP] = {.name = ".bss"},
        [DESCRIBED_MAP] = {.name = "described"},
        [FALSE_WAITS_MAP] = {.name = "false_waits",
                             .entries = waits_are_false ? MOST_FALSE_WAITS : 1},
        [TASK_TIMES_MAP] = {.name = "task_times", .entries = 1, .for_each_cpu = true},
    };
    struct bpf_plan plan = {.image = &ledger_image,
                            .hooks = PLAN_LIST(hooks),
                            .maps = PLAN_LIST(maps),
                            .settings = &settings,
                            .settings_size = sizeof settings,
                            .verdicts = verdicts};
    self->loader = loader_open(&plan, err);
    if (!self->loader || !connect_to_kernel(self, err))
        return false;
    if (!(verdicts->working >> LEDGER_KILLS & 1))
        context_skip(context, "kills for lack of memory", &verdicts->why_not[LEDGER_KILLS]);
    if (waits_are_false && !(verdicts->working >> LEDGER_TRUE_WAITS & 1)) {
        self->tasks.unknown |= COLUMNS_WAIT;
        context_skip(context, process_columns[PROCESS_WAIT].name,
                     &verdicts->why_not[LEDGER_TRUE_WAITS]);
    }
    return true;
}

struct tracker *tracker_open(struct context *context, struct books *books, pthread_mutex_t *lock,
                             struct error *err) {
    struct tracker *self = malloc(sizeof *self);
    struct verdicts *verdicts = malloc(sizeof *verdicts);
    if (self)
        *self = (struct tracker){.context = context,
                                 .lock = lock,
                                 .tasks = tasks_new(books),
                                 .walk_fd = -1,
                                 .task_times_fd = -1};
    bool loaded = self && verdicts ? load(self, verdicts, err) : error_no_memory(err);
    free(verdicts);
    if (loaded)
        return self;
    tracker_close(self);
    return NULL;
}

void tracker_close(struct tracker *self) {
    if (!self)
        return;
    listener_stop(self->listener);
    close_if_open(&self->walk_fd);
    close_if_open(&self->task_times_fd);
    loader_close(self->loader);
    tasks_free(&self->tasks);
    free(self);
}

struct task_times tracker_task_times(const struct tracker *self) {
    uint32_t has_times;
    if (self->task_times_fd < 0 || !kernel_program_run(self->task_times_fd, &has_times) ||
        !has_times)
        return (struct task_times){0};
    const struct kernel_map *map = loader_map(self->loader, TASK_TIMES_MAP);
    return (struct task_times){.ns = map->items, .count = map->count};
}

void tracker_pass(struct tracker *self) {
    loader_drain(self->loader, take, self);
    tasks_begin_pass(&self->tasks, clock_boot_ns());
    self->state->pass = self->tasks.pass;
    self->state->next_pid = 0;
    uint32_t outcome = WALK_PAUSED;
    while (outcome == WALK_PAUSED) {
        if (!kernel_program_run(self->walk_fd, &outcome)) {
            struct error why;
            error_errno(&why, NULL, "run a BPF program");
            context_skip(self->context, "processes in some intervals", &why);
            return;
        }
        loader_drain(self->loader, take, self);
    }
}

void tracker_await_targets(struct tracker *self) {
    enum { MOST_POLLS = 20, POLL_US = 2500 };
    for (int i = 0; i < MOST_POLLS && tasks_await_target(&self->tasks); i++) {
        usleep(POLL_US);
        loader_drain(self->loader, take, self);
    }
}

uint32_t tracker_unknown_columns(const struct tracker *self) { return self->tasks.unknown; }

static void say_what_was_missed(struct tracker *self) {
    struct context *context = self->context;
    struct error why;
    if (self->state->lost_records || self->ran_out_of_memory) {
        error_set(&why, NULL, "%s",
                  self->ran_out_of_memory ? "out of memory"
                                          : "they started and ended faster than collect could run");
        context_skip(context, "some short-lived processes", &why);
    }
    if (self->tasks.left_events_out) {
        error_set(&why, NULL, "an interval had more than 100 of a kind");
        context_skip(context, "some kills or crashes", &why);
    }
    if (context->baseline && self->tasks.unknown & COLUMNS_IO) {
        error_set(&why, NULL, "the kernel lacks CONFIG_TASK_IO_ACCOUNTING");
        context_skip(context, "I/O of processes", &why);
    }
    if (context->baseline && self->tasks.unknown & COLUMNS_WAIT) {
        error_set(&why, NULL, "the kernel lacks CONFIG_SCHED_INFO");
        context_skip(context, process_columns[PROCESS_WAIT].name, &why);
    }
}

void tracker_end_period(struct tracker *self) {
    tasks_end_period(&self->tasks, &self->context->pending);
    say_what_was_missed(self);
    /* The books forget these in the next period, unless the kernel describes them again. */
    MAP_EACH (struct books_cgroup *, cgroup, &self->tasks.books->cgroups)
        if ((*cgroup)->idle_periods)
            kernel_map_delete(loader_map(self->loader, DESCRIBED_MAP), &(*cgroup)->id);
}

void tracker_watch_cgroups(struct tracker *self, cgroup_callback *callback, void *argument) {
    self->tasks.on_cgroup = callback;
    self->tasks.on_cgroup_argument = argument;
}
