#include "analysis/sched/analysis.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

#include "base/text.h"

void analysis_init(struct analysis *self, const struct event_reader *file, struct window window) {
    *self = (struct analysis){.file = file,
                              .window = window,
                              .levels = MAP_OF(struct sched_level),
                              .tasks = MAP_OF(struct task),
                              .cpus = MAP_OF(struct sched_cpu),
                              .heirs = MAP_OF(int)};
    for (size_t kind = 0; kind < TOTAL_KIND_COUNT; kind++)
        self->totals[kind] = MAP_OF(struct sched_total);
}

double analysis_overlap(const struct analysis *self, int64_t from_ns, int64_t to_ns) {
    from_ns = MAX(from_ns, self->window.from_ns);
    to_ns = MIN(to_ns, self->window.to_ns);
    return to_ns > from_ns ? (double)(to_ns - from_ns) : 0;
}

static bool counts(const struct analysis *self, const struct sched_row *row) {
    return window_holds(self->window, row->uptime_ns);
}

static struct task *task_named(struct analysis *self, int pid, int tgid, const char *comm,
                               struct error *err) {
    struct task *task = keyed_put(&self->tasks, KEY(pid), err);
    if (task) {
        task->pid = pid < NO_ID ? task->pid : pid;
        task->tgid = tgid == NO_ID ? task->tgid : tgid;
        text_copy(task->comm, sizeof task->comm, comm);
    }
    return task;
}

static struct task *task_of(struct analysis *self, const struct sched_row *row, struct error *err) {
    return task_named(self, row->pid, row->tgid, row->comm, err);
}

static void change_state(const struct analysis *self, struct task *task, enum task_state state,
                         int64_t at_ns) {
    if (task->state != TASK_RUNNING) /* that is counted by the turn, once its end is known */
        task->state_ns[task->state] += analysis_overlap(self, task->since_ns, at_ns);
    task->state = state;
    task->since_ns = at_ns;
}

/* Ends the turn of the task that is on the CPU, if it is known which. */
static bool end_turn(struct analysis *self, struct sched_cpu *cpu, int64_t at_ns,
                     enum task_state state, struct error *err) {
    bool is_task = cpu->running.is_open && cpu->pid != 0;
    struct task *task = is_task ? keyed_get(&self->tasks, KEY(cpu->pid)) : NULL;
    cpu->running.is_open = false;
    if (!task)
        return true;
    change_state(self, task, state, at_ns);
    double ns = analysis_overlap(self, cpu->running.since_ns, at_ns);
    if (ns <= 0)
        return true;
    task->state_ns[TASK_RUNNING] += ns;
    struct sched_total *place =
        keyed_put(&self->totals[TOTAL_PLACEMENT], KEY(cpu->pid, cpu->key.parts[0]), err);
    if (place)
        place->ns += ns;
    return place;
}

static void begin_turn(const struct analysis *self, struct sched_cpu *cpu, struct task *task,
                       int64_t at_ns) {
    cpu->pid = (int)task->key.parts[0];
    cpu->running = (struct sched_span){.is_open = true, .since_ns = at_ns};
    change_state(self, task, TASK_RUNNING, at_ns);
}

static bool add_departure(struct analysis *self, struct sched_cpu *cpu, const struct sched_row *row,
                          struct error *err) {
    /* Under a filter, the task that leaves may be one whose turns were not traced. */
    bool is_current = cpu->running.is_open && cpu->pid == row->other_pid;
    if (self->file->filtered && row->event == EVENT_SWITCH && !is_current)
        return true;
    struct task *task = task_named(self, row->other_pid, NO_ID, row->other_comm, err);
    if (!task)
        return false;
    if (!cpu->has_switched) {
        begin_turn(self, cpu, task, self->file->start_uptime_ns);
    } else if (!is_current) {
        self->unended_turns += cpu->running.is_open && counts(self, row);
        cpu->running.is_open = false;
    }
    enum task_state state = *row->name == 'R' ? TASK_WAITING : TASK_SLEEPING;
    task->has_ended = *row->name == 'X';
    if (task->has_ended)
        state = TASK_UNKNOWN;
    task->preemptions += state == TASK_WAITING && counts(self, row);
    change_state(self, task, state, row->uptime_ns);
    return end_turn(self, cpu, row->uptime_ns, state, err);
}

static bool add_delay(struct analysis *self, struct task *task, double delay_ns,
                      struct error *err) {
    enum { MOST_EXACT = 8 << 20, FEWEST_TO_CONDENSE = 4096 };
    task->total_delay_ns += delay_ns;
    task->longest_delay_ns = fmax(task->longest_delay_ns, delay_ns);
    bool condense = ++self->delay_count > MOST_EXACT && !task->delays_ns.buckets &&
                    task->delays_ns.count > FEWEST_TO_CONDENSE;
    return ((!condense || distribution_condense(&task->delays_ns)) &&
            distribution_add(&task->delays_ns, &delay_ns, 1)) ||
           error_no_memory(err);
}

static bool add_switch(struct analysis *self, struct sched_cpu *cpu, const struct sched_row *row,
                       struct error *err) {
    if (!add_departure(self, cpu, row, err))
        return false;
    cpu->has_switched = true;
    if (row->event == EVENT_SWITCH_OUT)
        return true;
    struct task *task = task_of(self, row, err);
    if (!task)
        return false;
    begin_turn(self, cpu, task, row->uptime_ns);
    task->switches += counts(self, row);
    return !row->has_value || !counts(self, row) || add_delay(self, task, (double)row->value, err);
}

static bool end_levels(struct analysis *self, int task_key, int64_t at_ns, struct error *err) {
    for (int64_t event = 0; event <= EVENT_UTIL_CLAMPED; event++)
        if (!level_end(self, KEY(event, OWNER_TASK, task_key), at_ns, err))
            return false;
    return true;
}

static bool add_task_event(struct analysis *self, const struct sched_row *row, struct error *err) {
    struct task *task = task_of(self, row, err);
    if (!task)
        return false;
    task->migrations += row->event == EVENT_MIGRATE && counts(self, row);
    if (row->event == EVENT_WAKEUP) {
        int64_t began_ns = row->uptime_ns - row->value;
        task->wakeups += counts(self, row);
        if (task->state == TASK_SLEEPING || task->state == TASK_UNKNOWN)
            change_state(self, task, TASK_WAITING, MAX(began_ns, task->since_ns));
    }
    return row->event != EVENT_EXIT || end_levels(self, row->pid, row->uptime_ns, err);
}

static struct sched_total *count_named(struct analysis *self, enum total_kind kind,
                                       const struct sched_row *row, struct error *err) {
    int64_t name = number_text(&self->texts, row->name, err);
    struct sched_total *total =
        name < 0 ? NULL : keyed_put(&self->totals[kind], KEY(row->cpu, name), err);
    if (total)
        total->count++;
    return total;
}

static bool open_span(struct sched_span *span, const struct sched_row *row) {
    *span = (struct sched_span){.is_open = true, .since_ns = row->uptime_ns};
    return true;
}

/* An exit without its entry is from before tracing began, or from before a loss. */
static bool close_span(struct analysis *self, struct sched_span *span, enum total_kind kind,
                       const struct sched_row *row, struct error *err) {
    bool was_open = span->is_open;
    span->is_open = false;
    if (!was_open || !counts(self, row))
        return true;
    struct sched_total *total = count_named(self, kind, row, err);
    if (!total)
        return false;
    double ns = fmax(analysis_overlap(self, span->since_ns, row->uptime_ns) - span->excluded_ns, 0);
    total->ns += ns;
    total->longest_ns = fmax(total->longest_ns, ns);
    total->moved += kind == TOTAL_BALANCE ? (double)row->value : 0;
    return true;
}

/* The steps run inside each other, but never inside themselves. */
static struct sched_span *balance_span(struct sched_cpu *cpu, const struct sched_row *row) {
    if (strcmp(row->name, "rq") == 0)
        return &cpu->balancing[0];
    return &cpu->balancing[strcmp(row->name, "newidle") == 0 ? 1 : 2];
}

static bool add_idle_miss(struct analysis *self, const struct sched_row *row, struct error *err) {
    struct sched_total *total =
        keyed_put(&self->totals[TOTAL_IDLE], KEY(row->cpu, row->value), err);
    if (!total)
        return false;
    total->too_deep += strcmp(row->name, SCHED_MISS_TOO_DEEP) == 0;
    total->too_shallow += strcmp(row->name, SCHED_MISS_TOO_SHALLOW) == 0;
    return true;
}

/* What changes often is unknown until the CPU's next row about it. */
static bool add_loss(struct analysis *self, struct sched_cpu *cpu, const struct sched_row *row,
                     struct error *err) {
    if (!end_turn(self, cpu, row->uptime_ns, TASK_UNKNOWN, err) ||
        !level_end(self, KEY(EVENT_IDLE, OWNER_CPU, row->cpu), row->uptime_ns, err) ||
        !level_end(self, KEY(EVENT_NR_RUNNING, OWNER_CPU, row->cpu), row->uptime_ns, err))
        return false;
    *cpu = (struct sched_cpu){.key = cpu->key, .has_switched = true};
    if (!counts(self, row))
        return true;
    struct sched_total *total = keyed_put(&self->totals[TOTAL_LOST], KEY(row->cpu), err);
    if (total)
        total->count += (double)row->value;
    return total;
}

/* Its pids are the tasks' keys. */
static bool add_row(struct analysis *self, const struct sched_row *row, struct error *err) {
    if (row->event < SCHED_LEVEL_COUNT)
        return (level_owner_of(row) != OWNER_TASK || task_of(self, row, err)) &&
               level_add(self, row, err);
    struct sched_cpu *cpu = keyed_put(&self->cpus, KEY(row->cpu), err);
    if (!cpu)
        return false;
    switch (row->event) {
    case EVENT_SWITCH:
    case EVENT_SWITCH_OUT:
        return add_switch(self, cpu, row, err);
    case EVENT_IDLE_MISS:
        return !counts(self, row) || add_idle_miss(self, row, err);
    case EVENT_BALANCE_ENTRY:
        return open_span(balance_span(cpu, row), row);
    case EVENT_BALANCE_EXIT:
        return close_span(self, balance_span(cpu, row), TOTAL_BALANCE, row, err);
    case EVENT_IPI:
        return !counts(self, row) || count_named(self, TOTAL_IPI, row, err);
    case EVENT_IRQ_ENTRY:
        return open_span(&cpu->irq, row);
    case EVENT_IRQ_EXIT:
        if (cpu->irq.is_open)
            cpu->softirq.excluded_ns += analysis_overlap(self, cpu->irq.since_ns, row->uptime_ns);
        return close_span(self, &cpu->irq, TOTAL_IRQ, row, err);
    case EVENT_SOFTIRQ_ENTRY:
        return open_span(&cpu->softirq, row);
    case EVENT_SOFTIRQ_EXIT:
        return close_span(self, &cpu->softirq, TOTAL_SOFTIRQ, row, err);
    case EVENT_LOST:
        return add_loss(self, cpu, row, err);
    default:
        return add_task_event(self, row, err);
    }
}

static int task_key_of(const struct analysis *self, int pid) {
    const int *heir = self->heirs.count ? map_get(&self->heirs, MAP_KEY(pid)) : NULL;
    return heir ? *heir : pid;
}

/* A task that wakes or runs after it has ended is another one, which was given its pid. */
static bool notice_heir(struct analysis *self, const struct sched_row *row, struct error *err) {
    if (row->event != EVENT_WAKEUP && row->event != EVENT_SWITCH)
        return true;
    int earlier_key = task_key_of(self, row->pid);
    const struct task *earlier = keyed_get(&self->tasks, KEY(earlier_key));
    if (!earlier || !earlier->has_ended)
        return true;
    int *key = map_put(&self->heirs, MAP_KEY(row->pid));
    if (!key)
        return error_no_memory(err);
    *key = NO_ID - (int)self->tasks.count;
    struct task *heir = keyed_put(&self->tasks, KEY(*key), err);
    if (!heir)
        return false;
    heir->pid = row->pid;
    return end_levels(self, earlier_key, row->uptime_ns, err);
}

bool analysis_add(struct analysis *self, const struct sched_row *row, struct error *err) {
    if (!notice_heir(self, row, err))
        return false;
    struct sched_row keyed = *row;
    keyed.pid = task_key_of(self, row->pid);
    keyed.other_pid = task_key_of(self, row->other_pid);
    return add_row(self, &keyed, err);
}

bool analysis_finish(struct analysis *self, struct error *err) {
    int64_t end_ns = self->file->end_uptime_ns;
    MAP_EACH (struct sched_level, level, &self->levels)
        if (!level_advance(self, level, end_ns, err))
            return false;
    MAP_EACH (struct sched_cpu, cpu, &self->cpus)
        if (!end_turn(self, cpu, end_ns, TASK_UNKNOWN, err))
            return false;
    MAP_EACH (struct task, task, &self->tasks)
        change_state(self, task, TASK_UNKNOWN, end_ns);
    return true;
}

void analysis_free(struct analysis *self) {
    MAP_EACH (struct task, task, &self->tasks)
        distribution_free(&task->delays_ns);
    names_free(&self->texts);
    map_free(&self->levels);
    map_free(&self->tasks);
    map_free(&self->cpus);
    map_free(&self->heirs);
    for (size_t kind = 0; kind < TOTAL_KIND_COUNT; kind++)
        map_free(&self->totals[kind]);
}
