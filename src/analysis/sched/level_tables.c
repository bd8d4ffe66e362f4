/* The mean of each level, and the residency of each PELT signal and of the run queue's length. */
#include <math.h>
#include <stdio.h>

#include "analysis/sched/tables.h"

static const struct table means_layout = {
    .file = "sched.signals",
    .title = "Scheduler signals",
    .note = "Weighted by time. A utilisation of 1024 is the largest CPU at its top speed.",
    .headings = "signal,scope,name,pid,cpu,seconds,mean,min,max"};

#define RESIDENCY(signal)                                                                          \
    {                                                                                              \
        .file = "sched." signal "_residency", .title = "Residency of " signal,                     \
        .note = "The share of time that the signal spent in each band.",                           \
        .headings = "scope,name,pid,cpu,band,from,seconds,percent", .bars = {                      \
            .unit = "%",                                                                           \
            .x = 1,                                                                                \
            .series = 4,                                                                           \
            .y = 7,                                                                                \
            .stacked = true                                                                        \
        }                                                                                          \
    }
static const struct table residency_layouts[] = {
    [EVENT_LOAD_AVG] = RESIDENCY("load_avg"),
    [EVENT_RUNNABLE_AVG] = RESIDENCY("runnable_avg"),
    [EVENT_UTIL_AVG] = RESIDENCY("util_avg"),
    [EVENT_UTIL_EST] = RESIDENCY("util_est"),
    [EVENT_UTIL_CLAMPED] = RESIDENCY("util_clamped"),
    [EVENT_UTIL_AVG_RT] = RESIDENCY("util_avg_rt"),
    [EVENT_UTIL_AVG_DL] = RESIDENCY("util_avg_dl"),
    [EVENT_UTIL_AVG_IRQ] = RESIDENCY("util_avg_irq"),
    [EVENT_LOAD_AVG_THERMAL] = RESIDENCY("load_avg_thermal"),
    [EVENT_NR_RUNNING] = RESIDENCY("nr_running"),
};

/* Charts show the first rows: so the CPUs in their order, and then the busiest of the others. */
static int by_signal_then_weight(const void *left, const void *right) {
    const struct sched_level *a = left, *b = right;
    if (a->key.parts[LEVEL_EVENT] != b->key.parts[LEVEL_EVENT] || a->area == b->area ||
        a->key.parts[LEVEL_OWNER] == OWNER_CPU || b->key.parts[LEVEL_OWNER] == OWNER_CPU)
        return key_compare(a, b);
    return a->area > b->area ? -1 : 1;
}

static void add_owner(const struct analysis *analysis, struct event_key key, struct table *table) {
    static const char *const scopes[] = {
        [OWNER_CPU] = "cpu", [OWNER_CGROUP] = "cgroup", [OWNER_TASK] = "task"};
    int64_t id = key.parts[LEVEL_ID];
    const struct task *task =
        key.parts[LEVEL_OWNER] == OWNER_TASK ? keyed_get(&analysis->tasks, KEY(id)) : NULL;
    if (task)
        key.parts[LEVEL_ID] = task->pid;
    char label[LABEL_SIZE];
    table_add_text(table, scopes[key.parts[LEVEL_OWNER]]);
    table_add_text(table, level_label(key, &analysis->texts, task ? task->comm : "", label));
    table_add_number(table, task ? (double)task->pid : NAN);
    table_add_number(table, task ? NAN : (double)id);
}

static void add_mean(const struct analysis *analysis, const struct sched_level *level,
                     struct document *document) {
    struct table *table = begin_row(document, &means_layout);
    table_add_text(table, sched_event_names[level->key.parts[LEVEL_EVENT]]);
    add_owner(analysis, level->key, table);
    table_add_number(table, level->known_ns / NS_PER_SECOND);
    table_add_number(table, level->area / level->known_ns);
    table_add_number(table, level->min);
    table_add_number(table, level->max);
}

static void add_bands(const struct analysis *analysis, const struct sched_level *level,
                      struct document *document) {
    int64_t event = level->key.parts[LEVEL_EVENT];
    int width = event < SCHED_PELT_COUNT ? PELT_BAND_WIDTH : 1;
    /* A CPU's empty bands stay, so that a chart meets the bands in their order. */
    bool keeps_empty = level->key.parts[LEVEL_OWNER] == OWNER_CPU ||
                       level == analysis->levels.items || level[-1].key.parts[LEVEL_EVENT] != event;
    for (int band = 0; band < BAND_COUNT; band++) {
        if (level->band_ns[band] <= 0 && !keeps_empty)
            continue;
        char name[32];
        int from = band * width;
        if (band == BAND_COUNT - 1)
            snprintf(name, sizeof name, "%d or more", from);
        else if (width == 1)
            snprintf(name, sizeof name, "%d", from);
        else
            snprintf(name, sizeof name, "%d to %d", from, from + width - 1);
        struct table *table = begin_row(document, &residency_layouts[event]);
        add_owner(analysis, level->key, table);
        table_add_text(table, name);
        table_add_number(table, from);
        table_add_number(table, level->band_ns[band] / NS_PER_SECOND);
        table_add_number(table, 100 * level->band_ns[band] / level->known_ns);
    }
}

void add_level_tables(struct analysis *analysis, struct document *document) {
    bool left_zero[SCHED_LEVEL_COUNT] = {0};
    sort_items(&analysis->levels, by_signal_then_weight);
    MAP_EACH (const struct sched_level, level, &analysis->levels) {
        left_zero[level->key.parts[LEVEL_EVENT]] |= level->max > 0;
        if (level->known_ns > 0 && level->key.parts[LEVEL_EVENT] != EVENT_IDLE)
            add_mean(analysis, level, document);
    }
    MAP_EACH (const struct sched_level, level, &analysis->levels) {
        size_t event = (size_t)level->key.parts[LEVEL_EVENT];
        if (level->known_ns > 0 && event < COUNT_OF(residency_layouts) && left_zero[event])
            add_bands(analysis, level, document);
    }
}
