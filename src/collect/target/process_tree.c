#include "collect/target/process_tree.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scan.h"
#include "base/text.h"
#include "collect/pmu/perf.h"
#include "collect/target/budget.h"
#include "collect/target/folder.h"
#include "collect/target/process_table.h"

enum { COMMAND_SIZE = 256, MOST_ATTACH_TRIES = 3 };

struct thread {
    pid_t tid, pid;
    uint64_t wait_ns;
};
typedef ARRAY_OF(struct thread) thread_list;

struct process_tree {
    struct context *context;
    pid_t root;
    char id[PROCESS_ID_SIZE], name[PROCESS_NAME_SIZE], command[COMMAND_SIZE];
    int io_fd; /* kept, since only root may open a zombie's */
    struct process_table members;
    thread_list threads, earlier_threads; /* by rising tid */
    ARRAY_OF(pid_t) unvisited;
    bool wait_known;
    struct perf_target *counters;
    size_t descriptors;
};

static void skip(const struct process_tree *self, const char *what, const struct error *why) {
    char name[96];
    snprintf(name, sizeof name, "%s of process %d", what, self->root);
    context_skip(self->context, name, why);
}

static int compare_threads(const void *left, const void *right) {
    return ((const struct thread *)left)->tid - ((const struct thread *)right)->tid;
}

static const struct thread *earlier_thread(const struct process_tree *self, pid_t tid) {
    const thread_list *list = &self->earlier_threads;
    struct thread key = {.tid = tid};
    return list->count ? bsearch(&key, list->items, list->count, sizeof key, compare_threads)
                       : NULL;
}

static void keep_thread(struct process_tree *self, const struct thread *thread) {
    struct thread *place = ARRAY_PUSH(&self->threads);
    if (place)
        *place = *thread;
}

static void visit_later(struct process_tree *self, pid_t pid) {
    pid_t *place = ARRAY_PUSH(&self->unvisited);
    if (place)
        *place = pid;
}

static void adopt_children(struct process_tree *self, int task_fd, pid_t tid) {
    char path[32], text[4096];
    snprintf(path, sizeof path, "%d/children", tid);
    int fd = open_to_read(task_fd, path);
    pid_t child = 0;
    /* Each number ends in a space, and may be split between two reads. */
    for (ssize_t length; fd >= 0 && (length = read(fd, text, sizeof text)) > 0;) {
        for (const char *at = text; at < text + length; at++) {
            if (is_decimal_digit(*at) && child < INT32_MAX / 10) {
                child = child * 10 + (*at - '0');
                continue;
            }
            if (child && !process_table_find(&self->members, child) &&
                process_table_add(&self->members, child))
                visit_later(self, child);
            child = 0;
        }
    }
    close_if_open(&fd);
}

static void read_thread(struct process_tree *self, int task_fd, pid_t pid, pid_t tid) {
    enum { ON_CPU, WAITING, FIELD_COUNT };
    char text[96];
    const char *at = text;
    uint64_t fields[FIELD_COUNT];
    const struct thread *earlier = earlier_thread(self, tid);
    struct thread thread = {.tid = tid, .pid = pid, .wait_ns = earlier ? earlier->wait_ns : 0};
    if (read_line(task_fd, text, sizeof text, "%d/schedstat", tid) &&
        scan_numbers(&at, fields, FIELD_COUNT) == FIELD_COUNT) {
        thread.wait_ns = fields[WAITING];
        self->wait_known |= fields[ON_CPU] > 0; /* all is 0 where the kernel keeps no count */
    }
    keep_thread(self, &thread);
    adopt_children(self, task_fd, tid);
}

static void visit(struct process_tree *self, pid_t pid) {
    char path[32];
    snprintf(path, sizeof path, "%d/task", pid);
    struct folder tasks;
    folder_open(&tasks, self->members.proc_fd, path);
    uint64_t tid;
    for (const struct dirent64 *entry; (entry = folder_next(&tasks));)
        if (unsigned_parse(entry->d_name, &tid))
            read_thread(self, tasks.fd, pid, (pid_t)tid);
    folder_close(&tasks);
    if (!tasks.failed || errno == ENOENT || errno == ESRCH)
        return;
    /* Forgotten now, its threads would come back as new ones, with all their waits. */
    ARRAY_EACH (thread, &self->earlier_threads)
        if (thread->pid == pid)
            keep_thread(self, thread);
}

static void refresh_members(struct process_tree *self) {
    ARRAY_EACH (member, &self->members.list) {
        bool is_root = member->pid == self->root;
        process_refresh(&self->members, member, is_root ? self->io_fd : -1, true);
    }
    process_table_settle(&self->members);
}

/* Finds new threads and children. A process that has not run has none, and has not waited. */
static void refresh_threads(struct process_tree *self) {
    thread_list spare = self->earlier_threads;
    self->earlier_threads = self->threads;
    self->threads = spare;
    self->threads.count = 0;
    ARRAY_EACH (thread, &self->earlier_threads) {
        const struct process *member = process_table_find(&self->members, thread->pid);
        if (member && !member->ran)
            keep_thread(self, thread);
    }
    ARRAY_EACH (member, &self->members.list)
        if (member->ran)
            visit_later(self, member->pid);
    while (self->unvisited.count)
        visit(self, self->unvisited.items[--self->unvisited.count]);
    if (self->threads.count)
        qsort(self->threads.items, self->threads.count, sizeof(struct thread), compare_threads);
}

static uint64_t waited_ns(const struct process_tree *self) {
    uint64_t sum = 0;
    ARRAY_EACH (thread, &self->threads) {
        const struct thread *earlier = earlier_thread(self, thread->tid);
        bool same = earlier && earlier->wait_ns <= thread->wait_ns;
        sum += thread->wait_ns - (same ? earlier->wait_ns : 0);
    }
    return sum;
}

static void detach(struct process_tree *self) {
    perf_target_free(self->counters);
    self->counters = NULL;
    budget_release(&self->descriptors);
}

static bool attach_to_threads(struct process_tree *self, struct error *err) {
    struct perf *perf = self->context->perf;
    if (!perf_target_for_tasks(perf, &self->counters, err))
        return false;
    size_t cost = self->threads.count * perf_descriptors_per_thread(perf);
    if (self->counters && !budget_take(BUDGET_COUNTERS, cost, &self->descriptors, err))
        return false;
    bool from_exec = self->root == self->context->app_pid;
    ARRAY_EACH (thread, &self->threads)
        if (!perf_target_add_thread(self->counters, thread->tid, from_exec, err) &&
            err->number != ESRCH)
            return false;
    return true;
}

static bool has_new_thread(const struct process_tree *self) {
    ARRAY_EACH (thread, &self->threads)
        if (!earlier_thread(self, thread->tid))
            return true;
    return false;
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
        refresh_threads(self);
        if (!self->counters || !has_new_thread(self) || tries == MOST_ATTACH_TRIES)
            return true;
        detach(self);
    }
}

/* The program's name if the command is just one. A first word with = in it may hold a secret. */
static void name_after_command(struct process_tree *self, const char *command) {
    char word[COMMAND_SIZE];
    const char *at = command;
    text_copy(self->name, sizeof self->name, "sh");
    if (!strpbrk(command, ";&|\n") && scan_word(&at, word, sizeof word) &&
        !strpbrk(word, "='\"$(`{<>"))
        text_copy(self->name, sizeof self->name, basename(word));
}

static void read_command(struct process_tree *self) {
    int fd = process_open_file(&self->members, self->root, "cmdline");
    ssize_t length = fd < 0 ? 0 : read(fd, self->command, sizeof self->command - 1);
    close_if_open(&fd);
    for (ssize_t i = 0; i < length - 1; i++)
        if (!self->command[i])
            self->command[i] = ' ';
}

static void describe(struct process_tree *self, const struct process *root) {
    const struct context *context = self->context;
    process_id(root, self->id);
    if (self->root == context->app_pid)
        name_after_command(self, context->app_command);
    if (context->redact)
        return;
    if (self->root == context->app_pid)
        text_copy(self->command, sizeof self->command, context->app_command);
    else
        read_command(self);
}

static void note_gaps(struct process_tree *self, const struct process *root) {
    struct error why;
    if (!root->now.io_known && !root->in_kernel) {
        error_set(&why, NULL, "cannot read /proc/%d/io", self->root);
        if (path_exists(self->members.proc_fd, "%d/io", self->root))
            error_fix(&why, "Run as its owner, or with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH");
        skip(self, "I/O", &why);
    }
    if (!path_exists(self->members.proc_fd, "%d/task/%d/children", self->root, self->root)) {
        error_set(&why, NULL, "the kernel lacks CONFIG_PROC_CHILDREN, so they count once reaped");
        skip(self, "running children", &why);
    }
}

static const struct process *add_root(struct process_tree *self, struct error *err) {
    char status[512];
    uint64_t leader;
    if (self->root == self->context->app_pid && !self->members.own_pids) {
        error_set(err, "/proc", "is not that of our pid namespace");
        return NULL;
    }
    if (process_read_file(&self->members, self->root, "status", status, sizeof status) &&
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
    struct process_tree *self = malloc(sizeof *self);
    if (!self) {
        error_no_memory(err);
        return NULL;
    }
    *self = (struct process_tree){.context = context, .root = pid, .io_fd = -1};
    /* The --app shell is our child, whatever machine --root shows. */
    const char *proc = pid == context->app_pid ? "/proc" : "proc";
    const struct process *root;
    if (!process_table_open(&self->members, context->root_fd, proc, err) ||
        !(root = add_root(self, err))) {
        process_tree_close(self);
        return NULL;
    }
    self->io_fd = process_open_file(&self->members, pid, "io");
    describe(self, root);
    note_gaps(self, root);
    refresh_threads(self);
    struct error why;
    if (!attach(self, &why)) {
        detach(self);
        skip(self, "perf events", &why);
    }
    return self;
}

void process_tree_close(struct process_tree *self) {
    if (!self)
        return;
    detach(self);
    close_if_open(&self->io_fd);
    process_table_close(&self->members);
    free(self->threads.items);
    free(self->earlier_threads.items);
    free(self->unvisited.items);
    free(self);
}

static void write_members(struct process_tree *self, const struct process *root, struct row *row) {
    struct process_usage sum = {.io_known = root->now.io_known};
    uint64_t living = 0;
    ARRAY_EACH (member, &self->members.list) {
        struct process_usage used = process_take_usage(member);
        for (size_t i = 0; i < PROCESS_TOTAL_COUNT; i++)
            sum.of[i] += used.of[i];
        sum.resident_bytes += used.resident_bytes;
        sum.threads += used.threads;
        living += !member->ended;
    }
    process_write_usage(row, &sum);
    if (living)
        row_set(row, PROCESS_MEMBERS, living);
    if (self->wait_known)
        row_add(row, PROCESS_WAIT, waited_ns(self));
}

bool process_tree_sample(struct process_tree *self, struct rows *rows) {
    perf_target_sample(self->counters, SCOPE_PROCESS, self->id);
    refresh_members(self);
    bool reaped = !process_table_find(&self->members, self->root);
    refresh_threads(self);

    struct row *row = rows_get(rows, SCOPE_PROCESS, self->id);
    const struct process *root = reaped ? NULL : process_table_find(&self->members, self->root);
    uint64_t cpu_ns;
    if (root)
        write_members(self, root, row);
    else if (perf_target_cpu_time(self->counters, &cpu_ns))
        row_add(row, PROCESS_CPU, cpu_ns);

    if (root && self->root != self->context->app_pid)
        text_copy(self->name, sizeof self->name, root->name);
    if (self->name[0])
        row_describe(row, "name", self->name);
    if (self->command[0])
        row_describe(row, "command", self->command);
    return root && !root->ended;
}
