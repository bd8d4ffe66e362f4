#include "collect/process/table.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scan.h"
#include "collect/folder.h"

static void take_stat(struct process *process, const struct process_stat *stat) {
    const uint64_t *field = stat->of;
    char state = stat->state;
    memcpy(process->name, stat->name, sizeof process->name);
    process->parent = (pid_t)field[STAT_PARENT];
    process->start_ticks = field[STAT_START];
    process->in_kernel = field[STAT_FLAGS] & STAT_KERNEL_THREAD_FLAG;
    /* The first thread is a zombie as soon as it exits, while the others may run on. */
    process->ended = state == 'Z' && field[STAT_THREADS] <= 1;
    process->gone = state == 'X' || state == 'x'; /* the latter up to Linux 3.13 */
    process->drops_children = field[STAT_IGNORED_SIGNALS] & (1U << (SIGCHLD - 1));
    process->own_cpu_ns = clock_ticks_to_ns(field[STAT_USER] + field[STAT_SYSTEM]);

    struct usage *now = &process->now;
    now->of[PROCESS_USER] = clock_ticks_to_ns(field[STAT_USER] + field[STAT_CHILDREN_USER]);
    now->of[PROCESS_SYSTEM] = clock_ticks_to_ns(field[STAT_SYSTEM] + field[STAT_CHILDREN_SYSTEM]);
    now->of[PROCESS_CPU] = now->of[PROCESS_USER] + now->of[PROCESS_SYSTEM];
    now->of[PROCESS_MINOR_FAULTS] = field[STAT_MINOR_FAULTS] + field[STAT_CHILDREN_MINOR_FAULTS];
    now->of[PROCESS_MAJOR_FAULTS] = field[STAT_MAJOR_FAULTS] + field[STAT_CHILDREN_MAJOR_FAULTS];
    now->of[PROCESS_RESIDENT] = field[STAT_RESIDENT] * (uint64_t)sysconf(_SC_PAGESIZE);
    now->of[PROCESS_THREADS] = process->ended ? 0 : field[STAT_THREADS];
}

bool process_table_open(struct process_table *self, int dir_fd, const char *proc,
                        struct error *err) {
    *self = (struct process_table){.proc_fd = open_folder(dir_fd, proc)};
    if (self->proc_fd < 0)
        return error_errno(err, proc, "open");
    char link[16] = "";
    uint64_t pid;
    self->own_pids = readlinkat(self->proc_fd, "self", link, sizeof link - 1) > 0 &&
                     unsigned_parse(link, &pid) && pid == (uint64_t)getpid();
    return true;
}

void process_table_close(struct process_table *self) {
    close_if_open(&self->proc_fd);
    free(self->list.items);
}

bool proc_has_own_pids(int root_fd) {
    struct process_table proc;
    struct error ignored;
    bool own = process_table_open(&proc, root_fd, "proc", &ignored) && proc.own_pids;
    process_table_close(&proc);
    return own;
}

/* Where `pid` is, or would go. */
static size_t place_of(const struct process_table *self, pid_t pid) {
    return ARRAY_COUNT_BEFORE(process, &self->list, process->pid < pid);
}

struct process *process_table_find(const struct process_table *self, pid_t pid) {
    size_t at = place_of(self, pid);
    return at < self->list.count && self->list.items[at].pid == pid ? &self->list.items[at] : NULL;
}

int process_open_file(const struct process_table *self, pid_t pid, const char *name) {
    char path[64];
    snprintf(path, sizeof path, "%d/%s", pid, name);
    return open_to_read(self->proc_fd, path);
}

bool process_read_cpu_clock(const struct process_table *self, pid_t pid, uint64_t *ns) {
    /* The kernel's encoding of a process's clock. clock_getcpuclockid adds a system call. */
    clockid_t clock = (clockid_t)(~(unsigned)pid << 3 | 2);
    struct timespec time;
    if (!self->own_pids || clock_gettime(clock, &time) != 0)
        return false;
    *ns = (uint64_t)(time.tv_sec * NS_PER_SECOND + time.tv_nsec);
    return true;
}

static void read_io(const struct process_table *self, struct process *process, int io_fd) {
    char text[512];
    uint64_t *now = process->now.of;
    bool known =
        (io_fd >= 0 ? reread_file(io_fd, text, sizeof text)
                    : read_start(self->proc_fd, text, sizeof text, "%d/io", process->pid)) &&
        number_after(text, "\nread_bytes:", &now[PROCESS_READ]) &&
        number_after(text, "\nwrite_bytes:", &now[PROCESS_WRITTEN]) &&
        number_after(text, "\ncancelled_write_bytes:", &now[PROCESS_CANCELLED]);
    process->now.unknown = known ? 0 : COLUMNS_IO;
}

/* `clock_ns` is NULL where the files' coarser times must do. */
static bool read_files(const struct process_table *self, struct process *process, int io_fd,
                       const uint64_t *clock_ns) {
    struct process_stat stat;
    if (!process_stat_read(self->proc_fd, process->pid, &stat))
        return false;
    take_stat(process, &stat);
    if (clock_ns) {
        process->now.of[PROCESS_CPU] += *clock_ns - process->own_cpu_ns;
        process->own_cpu_ns = *clock_ns;
    }
    read_io(self, process, io_fd);
    return true;
}

struct process *process_table_add(struct process_table *self, pid_t pid) {
    struct process process = {.pid = pid, .ran = true};
    uint64_t clock_ns;
    if (!read_files(self, &process, -1,
                    process_read_cpu_clock(self, pid, &clock_ns) ? &clock_ns : NULL))
        return NULL;
    if (!ARRAY_RESERVE(&self->list, self->list.count + 1)) {
        errno = ENOMEM;
        return NULL;
    }
    size_t at = place_of(self, pid);
    struct process *place = &self->list.items[at];
    memmove(place + 1, place, (self->list.count++ - at) * sizeof *place);
    *place = process;
    return place;
}

static bool needs_reading(const struct process_table *self, const struct process *process,
                          uint64_t clock_ns) {
    /* Most kernel threads wake all the time, and do next to nothing. */
    uint64_t trifle_ns = process->in_kernel ? 10 * NS_PER_MS : 0;
    bool orphaned = process->parent && !process_table_find(self, process->parent);
    return clock_ns - process->own_cpu_ns > trifle_ns || orphaned;
}

void process_refresh(const struct process_table *self, struct process *process, int io_fd,
                     bool thorough) {
    uint64_t clock_ns;
    bool clocked = process_read_cpu_clock(self, process->pid, &clock_ns);
    if (process->gone || (clocked && !thorough && !needs_reading(self, process, clock_ns)))
        return;
    struct process fresh = *process;
    if (!read_files(self, &fresh, io_fd, clocked ? &clock_ns : NULL)) {
        /* After any other failure the totals stay, and the next read makes up for it. */
        process->gone = errno == ENOENT || errno == ESRCH;
    } else if (fresh.start_ticks != process->start_ticks) {
        process->gone = true;
    } else {
        fresh.ran |= !clocked || fresh.own_cpu_ns != process->own_cpu_ns;
        *process = fresh;
    }
}

/* The nearest living ancestor, unless the totals were dropped on the way there. */
static struct process *heir_of(const struct process_table *self, const struct process *process) {
    for (size_t steps = 0; steps < self->list.count; steps++) {
        struct process *parent = process_table_find(self, process->parent);
        if (!parent || parent->drops_children)
            break;
        if (!parent->gone)
            return parent;
        process = parent;
    }
    return NULL;
}

void process_table_recheck(struct process_table *self) {
    ARRAY_EACH (process, &self->list)
        if (process->pid < process->parent)
            process_refresh(self, process, -1, false);
}

void process_table_settle(struct process_table *self) {
    ARRAY_EACH (process, &self->list) {
        struct process *heir = process->gone ? heir_of(self, process) : NULL;
        for (size_t i = 0; heir && i < PROCESS_TOTAL_COUNT; i++)
            heir->counted[i] += process->counted[i];
        if (heir)
            heir->inherited = true;
    }
    size_t kept = 0;
    ARRAY_EACH (process, &self->list)
        if (!process->gone)
            self->list.items[kept++] = *process;
    self->list.count = kept;
}

static uint64_t excess(uint64_t total, uint64_t counted) {
    return total > counted ? total - counted : 0;
}

/* Only the CPU time can be told apart. The rest goes to the side that had more of it. */
static struct usage share_of_children(const struct usage *used, uint64_t own_cpu_ns) {
    struct usage share = {0};
    uint64_t cpu_ns = used->of[PROCESS_CPU] - own_cpu_ns;
    if (!cpu_ns)
        return share;
    if (cpu_ns > own_cpu_ns)
        memcpy(share.of, used->of, PROCESS_TOTAL_COUNT * sizeof *share.of);
    double part = (double)cpu_ns / (double)used->of[PROCESS_CPU];
    share.of[PROCESS_CPU] = cpu_ns;
    share.of[PROCESS_USER] = (uint64_t)((double)used->of[PROCESS_USER] * part);
    share.of[PROCESS_SYSTEM] = (uint64_t)((double)used->of[PROCESS_SYSTEM] * part);
    share.unknown = used->unknown;
    return share;
}

struct usage process_take_usage(struct process *process, struct usage *of_children) {
    struct usage used = process->now;
    for (size_t i = 0; i < PROCESS_TOTAL_COUNT; i++)
        used.of[i] = excess(process->now.of[i], process->counted[i]);
    uint64_t own_cpu_ns = excess(process->own_cpu_ns, process->own_cpu_counted_ns);
    if (used.of[PROCESS_CPU] < own_cpu_ns)
        used.of[PROCESS_CPU] = own_cpu_ns;
    if (process->io_missed)
        used.unknown |= COLUMNS_IO;
    process->io_missed = process->now.unknown & COLUMNS_IO;
    *of_children = share_of_children(&used, own_cpu_ns);

    /* A child that went just after its parent was read shows in the parent's next totals. What has
     * not come by then went to another process. */
    for (size_t i = 0; i < PROCESS_TOTAL_COUNT; i++)
        process->counted[i] =
            process->inherited ? process->counted[i] + used.of[i] : process->now.of[i];
    process->own_cpu_counted_ns = process->own_cpu_ns;
    process->ran = false;
    process->inherited = false;
    return used;
}
