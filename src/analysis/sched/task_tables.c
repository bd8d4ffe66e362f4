/* The tables about tasks. The idle tasks, whose pid is 0, are in none of them. */
#include <math.h>
#include <stdlib.h>

#include "analysis/sched/tables.h"

static const struct table tasks_layout = {
    .file = "sched.tasks",
    .title = "Tasks",
    .note = "Waiting is time spent ready to run, after a wake-up or a preemption.",
    .headings = "task,pid,tgid,running_seconds,waiting_seconds,sleeping_seconds,switches,"
                "preemptions,wakeups,migrations"};

static const struct table placement_layout = {
    .file = "sched.placement",
    .title = "Task placement",
    .note = "The time for which each task ran on each CPU.",
    .headings = "task,pid,cpu,seconds,percent",
    .bars = {.unit = "s", .x = 0, .series = 2, .y = 3, .stacked = true}};

static const struct table delay_layout = {
    .file = "sched.wakeup_delay",
    .title = "Wake-up delay",
    .note = "From the start of a wake-up until the task ran. The longest total comes first.",
    .headings = "task,pid,wakeups,percentile,delay_us",
    .bars = {.unit = "us", .x = 0, .series = 3, .y = 4}};

static int by_running_time(const void *left, const void *right) {
    const struct task *a = left, *b = right;
    return COMPARE(b->state_ns[TASK_RUNNING], a->state_ns[TASK_RUNNING]) ?: key_compare(a, b);
}

static int by_total_delay(const void *left, const void *right) {
    const struct task *a = left, *b = right;
    return COMPARE(b->total_delay_ns, a->total_delay_ns) ?: key_compare(a, b);
}

static struct table *begin_task_row(struct document *document, const struct table *layout,
                                    const struct task *task) {
    char label[LABEL_SIZE];
    struct table *table = begin_row(document, layout);
    table_add_text(table, task_label(task->comm, task->pid, label));
    table_add_number(table, task->pid);
    return table;
}

static void add_task_row(const struct event_reader *file, const struct task *task,
                         struct document *document) {
    bool has_wakeups = event_reader_has(file, "wakeup");
    struct table *table = begin_task_row(document, &tasks_layout, task);
    table_add_number(table, task->tgid ? (double)task->tgid : NAN);
    table_add_number(table, task->state_ns[TASK_RUNNING] / NS_PER_SECOND);
    table_add_number(table, has_wakeups ? task->state_ns[TASK_WAITING] / NS_PER_SECOND : NAN);
    table_add_number(table, has_wakeups ? task->state_ns[TASK_SLEEPING] / NS_PER_SECOND : NAN);
    table_add_number(table, (double)task->switches);
    table_add_number(table, (double)task->preemptions);
    table_add_number(table, has_wakeups ? (double)task->wakeups : NAN);
    table_add_number(table, event_reader_has(file, "migrate") ? (double)task->migrations : NAN);
}

static int by_task(const void *left, const void *right) {
    int64_t a = ((const struct event_key *)left)->parts[0],
            b = ((const struct event_key *)right)->parts[0];
    return COMPARE(a, b);
}

/* The places are in the order of their keys, and a task that has run has one at least. */
static void add_placement_rows(const struct map *places, const struct task *task,
                               struct document *document) {
    const struct sched_total *first = places->items, *end = first + places->count;
    const struct sched_total *place = bsearch(task, first, places->count, sizeof *first, by_task);
    while (place > first && by_task(place - 1, task) == 0)
        place--;
    for (; place < end && by_task(place, task) == 0; place++) {
        char label[LABEL_SIZE];
        struct table *table = begin_task_row(document, &placement_layout, task);
        table_add_text(table, cpu_label(place->key.parts[1], label));
        table_add_number(table, place->ns / NS_PER_SECOND);
        table_add_number(table, 100 * place->ns / task->state_ns[TASK_RUNNING]);
    }
}

static void add_delay_rows(const struct task *task, struct document *document) {
    static const struct {
        const char *name;
        double fraction;
    } percentiles[] = {{"p50", 0.5}, {"p95", 0.95}, {"p99", 0.99}, {"max", 1}};
    number_list scratch = {0};
    for (size_t i = 0; i < COUNT_OF(percentiles); i++) {
        double fraction = percentiles[i].fraction, ns = task->longest_delay_ns;
        if (fraction < 1 && !distribution_percentile(&task->delays_ns, fraction, &scratch, &ns))
            document->failed = true;
        struct table *table = begin_task_row(document, &delay_layout, task);
        table_add_number(table, (double)task->delays_ns.count);
        table_add_text(table, percentiles[i].name);
        table_add_number(table, ns / NS_PER_US);
    }
    free(scratch.items);
}

static bool has_run(const struct task *task) {
    return task->pid != 0 && task->state_ns[TASK_RUNNING] > 0;
}

void add_task_tables(struct analysis *analysis, struct document *document) {
    sort_items(&analysis->totals[TOTAL_PLACEMENT], NULL);
    sort_items(&analysis->tasks, by_running_time);
    MAP_EACH (const struct task, task, &analysis->tasks)
        if (has_run(task))
            add_task_row(analysis->file, task, document);
    MAP_EACH (const struct task, task, &analysis->tasks)
        if (has_run(task))
            add_placement_rows(&analysis->totals[TOTAL_PLACEMENT], task, document);
    sort_items(&analysis->tasks, by_total_delay);
    MAP_EACH (const struct task, task, &analysis->tasks)
        if (task->delays_ns.count)
            add_delay_rows(task, document);
}
