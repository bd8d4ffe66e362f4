/* CPU time by state, context switches, forks, the run queue and the load. */
#include <stdlib.h>

#include "base/process_stat.h"
#include "base/scan.h"
#include "base/text.h"
#include "collect/kept_file.h"
#include "collect/os/cpu_clocks.h"
#include "collect/os/proc_stat.h"
#include "collect/source.h"

/* The states come first. */
enum {
    ACCOUNTED = STATE_COUNT,
    BUSIEST,
    SWITCHES,
    FORKS,
    RUNNING,
    BLOCKED,
    TASKS,
    LOAD_1,
    LOAD_5,
    LOAD_15,
    COLUMN_COUNT
};
static const struct column columns[COLUMN_COUNT] = {
    [USER] = COUNTER("cpu_user_ns", "ns"),
    [NICE] = COUNTER("cpu_nice_ns", "ns"),
    [SYSTEM] = COUNTER("cpu_system_ns", "ns"),
    [IDLE] = COUNTER("cpu_idle_ns", "ns"),
    [IOWAIT] = COUNTER("cpu_iowait_ns", "ns"),
    [IRQ] = COUNTER("cpu_irq_ns", "ns"),
    [SOFTIRQ] = COUNTER("cpu_softirq_ns", "ns"),
    [STEAL] = COUNTER("cpu_steal_ns", "ns"),
    [GUEST] = COUNTER("cpu_guest_ns", "ns"),
    [GUEST_NICE] = COUNTER("cpu_guest_nice_ns", "ns"),
    [ACCOUNTED] = COUNTER("cpu_accounted_ns", "ns"),
    [BUSIEST] = COUNTER("cpu_busiest_ns", "ns"),
    [SWITCHES] = COUNTER("context_switches", "count"),
    [FORKS] = COUNTER("forks", "count"),
    [RUNNING] = GAUGE("tasks_running", "count"),
    [BLOCKED] = GAUGE("tasks_blocked", "count"),
    [TASKS] = GAUGE("tasks_total", "count"),
    [LOAD_1] = GAUGE("load_1m_hundredths", "hundredths"),
    [LOAD_5] = GAUGE("load_5m_hundredths", "hundredths"),
    [LOAD_15] = GAUGE("load_15m_hundredths", "hundredths"),
};

struct cpu_times {
    struct context *context;
    uint64_t tick_ns;
    bool is_renumbered; /* LXC lists a container's CPUs as 0, 1, 2 in proc/stat alone */
    struct kept_file load;
    struct cpu_clocks clocks;
};

static void cpu_close(void *state) {
    struct cpu_times *self = state;
    if (self->context)
        proc_stat_close();
    kept_file_close(&self->load);
    cpu_clocks_close(&self->clocks);
    free(self);
}

static void *cpu_open(struct context *context, struct error *err) {
    struct cpu_times *self = allocate(sizeof *self, err);
    if (!self || !proc_stat_open(context, err))
        return source_opened(self, false, cpu_close);
    self->context = context;
    self->tick_ns = clock_ticks_to_ns(1);
    cpu_clocks_open(&self->clocks, context);
    self->load.has_short_lines = true;
    if (!kept_file_open(&self->load, context->root_fd, err, "proc/loadavg"))
        context_skip(context, "load", err);
    return self;
}

static uint64_t minus_or_zero(uint64_t whole, uint64_t part) {
    return whole > part ? whole - part : 0;
}

/* Idle and I/O wait may dip a little. More than a second is no dip. */
static void set_time(struct row *row, size_t state, uint64_t total_ns) {
    if (row_fall(row, state, total_ns) > NS_PER_SECOND)
        row_set(row, state, total_ns);
    else
        row_set_unsteady(row, state, total_ns);
}

static void set_states(struct cpu_times *self, int cpu, struct row *row, const char *numbers) {
    uint64_t times[STATE_COUNT] = {0};
    size_t count = scan_numbers(&numbers, times, STATE_COUNT);
    for (size_t state = 0; state < count; state++)
        times[state] *= self->tick_ns;
    /* The kernel adds guest time to user time as well, so summing both would count it twice. */
    times[USER] = minus_or_zero(times[USER], times[GUEST]);
    times[NICE] = minus_or_zero(times[NICE], times[GUEST_NICE]);
    /* Idle time starts again when a CPU goes offline and returns between two samples. */
    if (count > IDLE && (row_fall(row, IDLE, times[IDLE]) > NS_PER_SECOND ||
                         row_would_fall(row, SYSTEM, times[SYSTEM])))
        row_restart(row);
    uint64_t iowait_fall = count > IOWAIT ? row_fall(row, IOWAIT, times[IOWAIT]) : 0;
    for (size_t state = 0; state < count; state++)
        set_time(row, state, times[state]);
    /* A long sleep turns from I/O wait into idle time when its task wakes on another CPU. */
    uint64_t idle;
    if (iowait_fall > NS_PER_SECOND && row_get(row, IDLE, &idle) && idle >= iowait_fall) {
        row_replace(row, IDLE, idle - iowait_fall);
        row_add(row, IOWAIT, 0);
    }
    row_check(row);
    cpu_clocks_correct(&self->clocks, cpu, times[IDLE] + times[IOWAIT], row);
}

/* False if one of them is empty. */
static bool sum_states(const struct row *row, const size_t *states, size_t count, uint64_t *sum) {
    for (size_t i = 0; i < count; i++) {
        uint64_t spent;
        if (!row_get(row, states[i], &spent))
            return false;
        *sum += spent;
    }
    return true;
}

/* Steal time is what hypervisors get wrong, so the other states' shares do not depend on it. */
static bool account(struct row *row, uint64_t *busy) {
    static const size_t working[] = {USER, NICE, SYSTEM, IRQ, SOFTIRQ, GUEST, GUEST_NICE};
    static const size_t resting[] = {IDLE, IOWAIT};
    uint64_t rest = 0;
    uint64_t stolen = 0;
    if (!sum_states(row, working, COUNT_OF(working), busy) ||
        !sum_states(row, resting, COUNT_OF(resting), &rest))
        return false;
    row_get(row, STEAL, &stolen);
    row_add(row, ACCOUNTED, *busy + rest + stolen);
    return true;
}

static void sample_counts(const char *line, struct row *system) {
    static const struct {
        const char *start;
        size_t column;
    } counts[] = {{"ctxt ", SWITCHES},
                  {"processes ", FORKS},
                  {"procs_running ", RUNNING},
                  {"procs_blocked ", BLOCKED}};
    for (; *line; line = next_line(line)) {
        for (size_t i = 0; !text_starts_with(line, "cpu") && i < COUNT_OF(counts); i++) {
            uint64_t value;
            if (text_starts_with(line, counts[i].start) && number_after(line, " ", &value))
                row_set(system, counts[i].column, value);
        }
    }
}

static bool sample_load(struct cpu_times *self, struct row *system, struct error *err) {
    const char *at = kept_file_read(&self->load, err);
    if (!at)
        return false;
    uint64_t whole, hundredths, tasks;
    for (size_t column = LOAD_1; column <= LOAD_15; column++) {
        if (!scan_unsigned(&at, &whole) || *at++ != '.' || !scan_unsigned(&at, &hundredths))
            return kept_file_malformed(&self->load, "three load averages", err);
        row_set(system, column, whole * 100 + hundredths);
    }
    if (number_after(at, "/", &tasks))
        row_set(system, TASKS, tasks);
    return true;
}

/* Takes the number from a line that starts with "cpu". The first line has none, and its sums are of
 * no use: they jump when a CPU comes or goes. */
static bool scan_cpu(const char **at, int *cpu) {
    uint64_t number;
    *at += strlen("cpu");
    if (!is_decimal_digit(**at) || !scan_unsigned(at, &number) || number >= MOST_CPUS)
        return false;
    *cpu = (int)number;
    return true;
}

static void compare_with_online(struct cpu_times *self, const char *line) {
    const struct cpu_list *online = &self->context->topology.online;
    size_t listed = 0;
    size_t known = 0;
    for (int cpu; text_starts_with(line, "cpu"); line = next_line(line)) {
        if (!scan_cpu(&line, &cpu))
            continue;
        listed++;
        known += cpu_list_has(online, cpu);
    }
    self->is_renumbered = known < listed && listed == cpu_list_count(online);
    if (self->is_renumbered || (known > 0 && known == cpu_list_count(online)))
        return;
    struct error why;
    error_set(&why, "proc/stat", "it has lines for %zu of the %zu CPUs that are online", known,
              cpu_list_count(online));
    context_skip(self->context, "CPU time", &why);
}

static void sample_cpus(struct cpu_times *self, const char *line, struct rows *rows) {
    const struct topology *topology = &self->context->topology;
    uint64_t busiest = 0;
    int online = -1;
    for (int number; text_starts_with(line, "cpu"); line = next_line(line)) {
        if (!scan_cpu(&line, &number))
            continue;
        if (self->is_renumbered)
            online = cpu_list_next(&topology->online, online);
        const struct cpu_place *cpu =
            topology_find(topology, self->is_renumbered ? online : number);
        if (!cpu)
            continue;
        struct row *row = context_cpu_row(self->context, rows, cpu);
        uint64_t busy = 0;
        set_states(self, cpu->number, row, line);
        if (!account(row, &busy))
            row_lack(row, ACCOUNTED);
        else if (busy > busiest)
            busiest = busy;
        context_sum_cpu(self->context, rows, cpu, row);
    }
    uint64_t whole;
    if (row_get(rows_system(rows), ACCOUNTED, &whole))
        row_add(rows_system(rows), BUSIEST, busiest);
}

static bool cpu_sample(void *state, struct rows *rows, struct error *err) {
    struct cpu_times *self = state;
    const char *text = proc_stat_text(self->context, err);
    struct row *system = rows_system(rows);
    if (!text)
        return false;
    cpu_clocks_read(&self->clocks);
    if (self->context->samples == 1)
        compare_with_online(self, text);
    sample_cpus(self, text, rows);
    sample_counts(text, system);
    return !self->load.is_open || sample_load(self, system, err);
}

const struct source cpu_source = {
    .name = "cpu",
    .summary = "CPU time by state, context switches, forks, run queue and load",
    .reads_proc_stat = true,
    .open = cpu_open,
    .columns = FIXED_COLUMNS(columns),
    .sample = cpu_sample,
    .close = cpu_close};
