#include "collect/process/tree.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"
#include "collect/budget.h"
#include "collect/pmu/perf.h"
#include "collect/process/ledger.h"
#include "collect/process/threads.h"

enum { COMMAND_SIZE = 256, MOST_ATTACH_TRIES = 3 };

struct process_tree {
    struct context *context;
    pid_t root;
    bool is_app;
    bool is_followed;  /* the ledger gives its members no rows of their own */
    bool is_in_ledger; /* and writes its rows */
    char command[COMMAND_SIZE];
    struct target *target;
    int64_t sampled_ns;
    bool sees_children, trusts_waits;
    int io_fd; /* kept, since only root may open a zombie's */
    struct process_table members;
    struct thread_set threads;
    struct perf_target *counters;
    size_t descriptors;
    bool may_lack_threads;   /* some started while the counters were attached */
    uint64_t checked_cpu_ns; /* the root's clock when they were last held to it */
};

static void skip(const struct process_tree *self, const char *what, const struct error *why) {
    char name[96];
    snprintf(name, sizeof name, "%s of process %d", what, self->root);
    context_skip(self->context, name, why);
}

static void refresh_members(struct process_tree *self) {
    ARRAY_EACH (member, &self->members.list) {
        bool is_root = member->pid == self->root;
        process_refresh(&self->members, member, is_root ? self->io_fd : -1, true);
    }
    process_table_recheck(&self->members);
    process_table_settle(&self->members);
}

static void detach(struct process_tree *self) {
    perf_target_free(self->counters);
    self->counters = NULL;
    budget_release(&self->descriptors);
}

/* A thread that exits between two events of a group gives some other error first, then ESRCH. */
static bool attach_to_thread(struct process_tree *self, pid_t tid, struct error *err) {
    for (int tries = 0; tries < MOST_ATTACH_TRIES; tries++)
        if (perf_target_add_thread(self->counters, tid, self->is_app, err) || err->number == ESRCH)
            return true;
    return false;
}

static bool attach_to_threads(struct process_tree *self, struct error *err) {
    struct perf *perf = self->context->perf;
    if (!perf_target_for_tasks(perf, &self->counters, err))
        return false;
    size_t cost = self->threads.now.count * perf_descriptors_per_thread(perf);
    if (self->counters && !budget_take(BUDGET_COUNTERS, cost, &self->descriptors, err))
        return false;
    ARRAY_EACH (thread, &self->threads.now)
        if (!attach_to_thread(self, thread->tid, err))
            return false;
    return true;
}

/* A thread born while we attach has inherited counters or has not, and nothing tells which. */
static bool attach(struct process_tree *self, struct error *err) {
    if (self->context->perf && !self->members.own_pids) {
        error_set(err, "--root", "its processes are in another pid namespace than collect");
        return error_fix(err, "Share the host's: hostPID in Kubernetes, --pid=host in Docker");
    }
    for (int tries = 1;; tries++) {
        if (!attach_to_threads(self, err))
            return false;
        thread_set_refresh(&self->threads);
        self->may_lack_threads = self->counters && thread_set_has_grown(&self->threads);
        if (!self->may_lack_threads || tries == MOST_ATTACH_TRIES)
            return true;
        detach(self);
    }
}

static void read_command(struct process_tree *self) {
    int fd = process_open_file(&self->members, self->root, "cmdline");
    ssize_t length = fd < 0 ? 0 : read(fd, self->command, sizeof self->command - 1);
    close_if_open(&fd);
    for (ssize_t i = 0; i < length - 1; i++)
        if (!self->command[i])
            self->command[i] = ' ';
}

static bool describe(struct process_tree *self, const struct process *root, struct error *err) {
    struct context *context = self->context;
    char id[PROCESS_ID_SIZE], name[PROGRAM_NAME_SIZE];
    process_id(root->pid, root->start_ticks, id);
    if (self->is_app) {
        program_of_command(context->app_command, name);
        text_copy(context->app_id, sizeof context->app_id, id);
    }
    if (context->disclosure == DISCLOSE_COMMAND_LINES && self->is_app)
        text_copy(self->command, sizeof self->command, context->app_command);
    else if (context->disclosure == DISCLOSE_COMMAND_LINES)
        read_command(self);
    self->target = target_new(self->root, id, self->is_app ? name : NULL);
    return self->target || error_no_memory(err);
}

static void note_gaps(struct process_tree *self, const struct process *root) {
    int proc_fd = self->members.proc_fd;
    struct error why;
    if (root->now.unknown & COLUMNS_IO) {
        error_set(&why, NULL, "cannot read /proc/%d/io", self->root);
        if (path_exists(proc_fd, "%d/io", self->root))
            error_fix(&why, "Run as its owner, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
        else
            error_fix(&why, "Boot a kernel that has CONFIG_TASK_IO_ACCOUNTING");
        skip(self, "I/O", &why);
    }
    if (!path_exists(proc_fd, "%d/task/%d/schedstat", self->root, self->root)) {
        error_set(&why, NULL, "the kernel lacks CONFIG_SCHED_INFO");
        skip(self, "waits", &why);
    } else if (kernel_counts_sleep_as_waiting(self->context->root_fd, &why)) {
        skip(self, "waits", &why);
    } else {
        self->trusts_waits = true;
    }
    self->sees_children = path_exists(proc_fd, "%d/task/%d/children", self->root, self->root);
    if (!self->sees_children) {
        error_set(&why, NULL, "the kernel lacks CONFIG_PROC_CHILDREN, so they count once reaped");
        skip(self, "running children", &why);
    }
}

static const struct process *add_root(struct process_tree *self, struct error *err) {
    char status[512];
    uint64_t leader;
    if (self->is_app && !self->members.own_pids) {
        error_set(err, "/proc", "is not that of our pid namespace");
        return NULL;
    }
    if (read_start(self->members.proc_fd, status, sizeof status, "%d/status", self->root) &&
        number_after(status, "\nTgid:", &leader) && leader != (uint64_t)self->root) {
        error_set(err, "--pid", "%d is a thread", self->root);
        error_fix(err, "Give its process, %llu", (unsigned long long)leader);
        return NULL;
    }
    const struct process *root = process_table_add(&self->members, self->root);
    if (root && !root->ended)
        return root;
    if (root || errno == ENOENT || errno == ESRCH)
        error_set(err, "--pid", "no process %d is running", self->root);
    else
        error_set(err, "--pid", "cannot read /proc/%d/stat: %s", self->root, strerror(errno));
    return NULL;
}

struct process_tree *process_tree_open(struct context *context, pid_t pid, struct error *err) {
    struct process_tree *self = allocate(sizeof *self, err);
    if (!self)
        return NULL;
    *self = (struct process_tree){.context = context,
                                  .root = pid,
                                  .is_app = pid == context->app_pid,
                                  .io_fd = -1,
                                  .threads.members = &self->members};
    /* The --app shell is our child, whatever machine --root shows. */
    const char *proc = self->is_app ? "/proc" : "proc";
    bool opened = process_table_open(&self->members, context->root_fd, proc, err);
    const struct process *root = opened ? add_root(self, err) : NULL;
    if (!root || !describe(self, root, err)) {
        process_tree_close(self);
        return NULL;
    }
    self->io_fd = process_open_file(&self->members, pid, "io");
    thread_set_refresh(&self->threads);
    struct error why;
    if (!attach(self, &why)) {
        detach(self);
        char name[64];
        snprintf(name, sizeof name, "perf events of process %d", self->root);
        perf_skip_target(self->context, name, &why);
    }
    return self;
}

void process_tree_close(struct process_tree *self) {
    if (!self)
        return;
    detach(self);
    close_if_open(&self->io_fd);
    process_table_close(&self->members);
    thread_set_free(&self->threads);
    target_free(self->target);
    free(self);
}

void process_tree_start(struct process_tree *self) {
    struct context *context = self->context;
    const struct target *target = self->target;
    self->is_followed =
        (!self->is_app || proc_has_own_pids(context->root_fd)) &&
        ledger_follow(context->ledger, self->root, target->id, self->is_app ? target->name : NULL);
    self->is_in_ledger = self->is_followed && ledger_is_complete(context->ledger);
    const struct process *root = process_table_find(&self->members, self->root);
    if (root && !self->is_in_ledger)
        note_gaps(self, root);
}

static void count_members(struct process_tree *self, const struct process *root) {
    struct target *target = self->target;
    ARRAY_EACH (member, &self->members.list) {
        struct usage of_children;
        struct usage used = process_take_usage(member, &of_children);
        used.of[PROCESS_MEMBERS] = !member->ended;
        /* A child's files close to us as it ends, and its totals then come to its parent. */
        if (member != root) {
            used.unknown = 0;
            of_children.unknown = 0;
        }
        usage_add(&target->whole.used, &used);
        usage_move(&of_children, &used, &target->children.other.used);
        usage_add(&account_set_get(&target->children, member->name)->used, &used);
        /* Its files may be ours to read only after its exec, before which it does no I/O. */
        member->io_missed &= !(self->context->baseline && self->is_app && member == root);
    }
}

/* Of threads /proc gives the CPU time and the wait. Those that have ended are in `other`. */
static void count_threads(struct process_tree *self) {
    struct target *target = self->target;
    uint64_t cpu_ns = 0;
    ARRAY_EACH (thread, &self->threads.now) {
        struct usage used = thread_set_usage(&self->threads, thread);
        cpu_ns += used.of[PROCESS_CPU];
        used.unknown = ~(uint32_t)(1 << PROCESS_CPU | COLUMNS_WAIT);
        usage_add(&account_set_get(&target->threads, thread->name)->used, &used);

        const struct process *member = process_table_find(&self->members, thread->pid);
        struct account *child = account_set_get(&target->children, member ? member->name : "");
        child->used.of[PROCESS_WAIT] += used.of[PROCESS_WAIT];
        target->whole.used.of[PROCESS_WAIT] += used.of[PROCESS_WAIT];
    }
    struct usage *other = &target->threads.other.used;
    other->unknown = ~(uint32_t)(1 << PROCESS_CPU | COLUMNS_WAIT);
    if (target->whole.used.of[PROCESS_CPU] > cpu_ns)
        other->of[PROCESS_CPU] += target->whole.used.of[PROCESS_CPU] - cpu_ns;
}

static void write_from_proc(struct process_tree *self, const struct process *root,
                            struct rows *rows) {
    int64_t now_ns = clock_monotonic_ns();
    struct period period = {.rows = rows,
                            .length_ns = self->sampled_ns ? now_ns - self->sampled_ns : 0,
                            .unknown = COLUMNS_NOT_IN_PROC | root->now.unknown};
    self->sampled_ns = now_ns;
    if (!self->sees_children)
        period.unknown |= COLUMNS_MEMBERS;
    if (!self->trusts_waits || !self->threads.wait_known)
        period.unknown |= COLUMNS_WAIT;
    if (!self->is_app)
        text_copy(self->target->name, sizeof self->target->name, root->name);
    count_members(self, root);
    count_threads(self);
    target_write(self->target, &period);
}

static bool sample_from_proc(struct process_tree *self, struct rows *rows, struct row *row) {
    refresh_members(self);
    bool reaped = !process_table_find(&self->members, self->root);
    thread_set_refresh(&self->threads);
    const struct process *root = reaped ? NULL : process_table_find(&self->members, self->root);
    uint64_t cpu_ns;
    if (root)
        write_from_proc(self, root, rows);
    else if (perf_target_cpu_time(self->counters, &cpu_ns))
        row_add(row, PROCESS_CPU, cpu_ns);
    return root && !root->ended;
}

static bool root_is_running(struct process_tree *self) {
    struct process *root = process_table_find(&self->members, self->root);
    process_refresh(&self->members, root, self->io_fd, true);
    return !root->gone && !root->ended;
}

/* The margin is for the work of exiting, and for the time between the two readings. */
static void hold_counters_to_clock(struct process_tree *self) {
    enum { MARGIN_PERCENT = 3, MARGIN_NS = 20 * NS_PER_MS };
    uint64_t cpu_ns = self->checked_cpu_ns;
    process_read_cpu_clock(&self->members, self->root, &cpu_ns);
    uint64_t used_ns = self->context->baseline ? 0 : cpu_ns - self->checked_cpu_ns;
    uint64_t margin_ns = used_ns * MARGIN_PERCENT / 100 + MARGIN_NS;
    self->checked_cpu_ns = cpu_ns;
    perf_target_expect_cpu_time(self->counters, used_ns > margin_ns ? used_ns - margin_ns : 0);
}

bool process_tree_sample(struct process_tree *self, struct rows *rows) {
    if (self->may_lack_threads)
        hold_counters_to_clock(self);
    perf_target_sample(self->counters, SCOPE_PROCESS, self->target->id);
    struct row *row = rows_get(rows, SCOPE_PROCESS, self->target->id);
    row_describe(row, "target", self->is_app ? "app" : "pid");
    if (self->command[0])
        row_describe(row, "command", self->command);
    bool running = self->is_in_ledger ? root_is_running(self) : sample_from_proc(self, rows, row);
    if (!running && self->is_followed)
        ledger_unfollow(self->context->ledger, self->root);
    return running;
}
