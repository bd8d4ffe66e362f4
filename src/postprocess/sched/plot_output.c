/* Plots in the terminal: --plot and its relatives. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/log.h"
#include "base/scan.h"
#include "base/text.h"
#include "catalog/metrics.h"
#include "postprocess/render/gnuplot.h"
#include "postprocess/sched/plot_script.h"
#include "postprocess/sched/tables.h"

enum { MOST_CURVES = 8 }; /* for one option: more would scroll the first out of sight */

static struct {
    string_list plots, util_avg;
    bool frequency, frequency_residency, idle_residency;
} asked;

static const struct option_spec specs[] = {
    {.name = "plot",
     .value = "NAME[:ID]",
     .parse = parse_repeated,
     .target = &asked.plots,
     .help = "plot a metric or a scheduler signal in the terminal; may be repeated"},
    {.name = "util-avg",
     .value = "ID",
     .parse = parse_repeated,
     .target = &asked.util_avg,
     .help = "plot util_avg of a CPU (CPU0), a task (its pid or name) or a cgroup"},
    {.name = "freq",
     .parse = parse_switch,
     .target = &asked.frequency,
     .help = "plot each CPU's frequency"},
    {.name = "freq-residency",
     .parse = parse_switch,
     .target = &asked.frequency_residency,
     .help = "plot each CPU's share of time at each frequency"},
    {.name = "idle-residency",
     .parse = parse_switch,
     .target = &asked.idle_residency,
     .help = "plot each CPU's share of time in each idle state"},
};
static const struct option_group options = OPTION_GROUP("Terminal plots", specs);

struct line {
    struct key key; /* a level's, or a metric's scope and entity */
    char title[2 * LABEL_SIZE];
    double end_seconds;
    struct curve curve;
};

/* A name may be a metric's and a signal's. The metric is then drawn, if it has values. */
struct plot {
    const char *name, *id;       /* `id` is "" for none */
    const struct metric *metric; /* or NULL */
    enum sched_event signal;     /* or SCHED_EVENT_COUNT */
    ARRAY_OF(struct line) lines;
    bool has_more;
};

struct plots {
    struct run *run;
    ARRAY_OF(struct plot) list;
    struct event_reader file;
    struct error why_no_file;
    struct window window;
    struct names texts;
};

static bool plots_wanted(const struct job *job) {
    (void)job;
    return asked.plots.count || asked.util_avg.count || asked.frequency ||
           asked.frequency_residency || asked.idle_residency;
}

static void plots_close(void *state) {
    struct plots *self = state;
    ARRAY_EACH (plot, &self->list)
        free(plot->lines.items);
    free(self->list.items);
    event_reader_close(&self->file);
    names_free(&self->texts);
    free(self);
}

static bool add_plot(struct plots *self, const struct metric *metric, enum sched_event signal,
                     const char *id, struct error *err) {
    struct plot *plot = ARRAY_PUSH(&self->list);
    if (plot)
        *plot = (struct plot){.name = metric ? metric->name : sched_event_names[signal],
                              .id = id,
                              .metric = metric,
                              .signal = signal};
    return plot || error_no_memory(err);
}

static bool refuse_name(const struct plots *self, const char *name, struct error *err) {
    struct nearest nearest = {.wanted = name};
    for (size_t signal = 0; signal < SCHED_LEVEL_COUNT; signal++)
        nearest_offer(&nearest, sched_event_names[signal]);
    ARRAY_EACH (metric, &self->run->metrics->list)
        if (!metric->hidden)
            nearest_offer(&nearest, metric->name);
    self->run->job->status = STATUS_USAGE;
    error_set(err, "--plot", "there is no metric or scheduler signal \"%s\"", name);
    return nearest.best ? error_fix(err, "Did you mean %s?", nearest.best)
                        : error_fix(err, "--list shows the metrics");
}

/* Both a name and an id may hold colons, so the longest name that is known wins. */
static bool add_named_plot(struct plots *self, const char *text, struct error *err) {
    const struct metric_set *metrics = self->run->metrics;
    char name[256];
    text_copy(name, sizeof name, text);
    for (;;) {
        size_t found = metric_set_find(metrics, name), length = strlen(name);
        enum sched_event signal = sched_event_named(name);
        if (found != NOT_FOUND || signal < SCHED_LEVEL_COUNT)
            return add_plot(self, found == NOT_FOUND ? NULL : &metrics->list.items[found],
                            signal < SCHED_LEVEL_COUNT ? signal : SCHED_EVENT_COUNT,
                            text + length + (text[length] == ':'), err);
        char *colon = strrchr(name, ':');
        if (!colon)
            return refuse_name(self, name, err);
        *colon = '\0';
    }
}

static bool add_plots(struct plots *self, struct error *err) {
    ARRAY_EACH (text, &asked.plots)
        if (!add_named_plot(self, *text, err))
            return false;
    ARRAY_EACH (id, &asked.util_avg)
        if (!add_plot(self, NULL, EVENT_UTIL_AVG, *id, err))
            return false;
    return !asked.frequency || add_plot(self, NULL, EVENT_FREQUENCY, "", err);
}

static void *plots_open(struct run *run, struct error *err) {
    struct plots *self = calloc(1, sizeof *self);
    if (!self) {
        error_no_memory(err);
        return NULL;
    }
    self->run = run;
    if (add_plots(self, err))
        return self;
    plots_close(self);
    return NULL;
}

/* `*line` is NULL if the plot has no room for another. */
static bool line_for(struct plot *plot, struct key key, struct line **line, struct error *err) {
    ARRAY_EACH (known, &plot->lines) {
        *line = known;
        if (key_compare(&known->key, &key) == 0)
            return true;
    }
    *line = NULL;
    if ((plot->has_more = plot->lines.count == MOST_CURVES))
        return true;
    if (!(*line = ARRAY_PUSH(&plot->lines)))
        return error_no_memory(err);
    (*line)->key = key;
    return true;
}

static bool names_entity(const char *id, const struct entity *entity) {
    const char *name = pair_list_find(&entity->attributes, "name");
    return strcasecmp(id, entity->id) == 0 || (name && strcmp(id, name) == 0);
}

static bool add_metric_rows(const struct plots *self, struct plot *plot, const struct block *block,
                            size_t metric, struct error *err) {
    size_t scope = block->metrics->scope;
    for (size_t row = 0; row < block->row_count; row++) {
        const struct entity *entity =
            recording_entity_in(self->run->recording, scope, block->entities[row]);
        double value = block->values[metric][row];
        if (isnan(value) || (*plot->id && !names_entity(plot->id, entity)))
            continue;
        /* Without an id, the system's line stands for all, where it has one. */
        if (plot->lines.count && !*plot->id &&
            (scope == SYSTEM_SCOPE) != (plot->lines.items->key.parts[0] == SYSTEM_SCOPE)) {
            if (scope != SYSTEM_SCOPE)
                continue;
            plot->lines.count = 0;
        }
        struct line *line;
        if (!line_for(plot, KEY((int64_t)scope, (int64_t)entity->number), &line, err))
            return false;
        if (!line)
            continue;
        const char *unit = plot->metric->unit;
        if (!line->title[0])
            snprintf(line->title, sizeof line->title, "%s%s%s%s%s%s", plot->metric->title,
                     *entity->id ? ": " : "", entity->id, *unit ? " (" : "", unit,
                     *unit ? ")" : "");
        line->end_seconds = (double)block->intervals[row]->elapsed_ns / NS_PER_SECOND;
        double seconds = isnan(block->seconds[row]) ? 0 : block->seconds[row];
        curve_add(&line->curve, fmax(line->end_seconds - seconds, 0), value);
    }
    return true;
}

static bool plots_block(void *state, const struct block *block, struct error *err) {
    struct plots *self = state;
    ARRAY_EACH (plot, &self->list)
        for (size_t metric = 0; metric < block->metrics->count; metric++)
            if (block->metrics->items[metric].metric == plot->metric &&
                !add_metric_rows(self, plot, block, metric, err))
                return false;
    return true;
}

static bool names_subject(const char *id, const struct sched_row *row) {
    enum subject_kind kind = subject_kind_of(row);
    uint64_t number;
    if (!*id)
        return kind == SUBJECT_CPU;
    if (strncasecmp(id, "cpu", 3) == 0 && unsigned_parse(id + 3, &number))
        return kind == SUBJECT_CPU && number == (uint64_t)row->cpu;
    if (kind == SUBJECT_TASK)
        return unsigned_parse(id, &number) ? number == (uint64_t)row->pid
                                           : strcmp(id, row->comm) == 0;
    return kind == SUBJECT_CGROUP && strcmp(id, row->name) == 0;
}

static double seconds_at(const struct plots *self, int64_t uptime_ns) {
    uptime_ns = uptime_ns < self->window.from_ns ? self->window.from_ns : uptime_ns;
    uptime_ns = uptime_ns > self->window.to_ns ? self->window.to_ns : uptime_ns;
    return (double)(uptime_ns - self->file.start_uptime_ns) / NS_PER_SECOND;
}

static bool add_level(struct plots *self, struct plot *plot, const struct sched_row *row,
                      struct error *err) {
    struct key key;
    struct line *line;
    if (!level_key_of(row, &self->texts, &key, err) || !line_for(plot, key, &line, err))
        return false;
    if (!line)
        return true;
    char label[LABEL_SIZE];
    bool in_mhz = row->event == EVENT_FREQUENCY;
    if (!line->title[0])
        snprintf(line->title, sizeof line->title, "%s: %s%s", plot->name,
                 level_label(key, &self->texts, row->comm, label), in_mhz ? " (MHz)" : "");
    if (row->uptime_ns < self->window.from_ns)
        line->curve.slots[0].is_used = false; /* only the last value before the window counts */
    curve_add(&line->curve, seconds_at(self, row->uptime_ns), (double)row->value / (in_mhz ? 1e6 : 1));
    line->end_seconds = NAN;
    return true;
}

static bool take_row(void *state, const struct sched_row *row, struct error *err) {
    struct plots *self = state;
    if (row->uptime_ns > self->window.to_ns)
        return true;
    ARRAY_EACH (plot, &self->list) {
        if (plot->signal == row->event && names_subject(plot->id, row) &&
            !add_level(self, plot, row, err))
            return false;
        if (plot->signal == SCHED_EVENT_COUNT || row->event != EVENT_EXIT)
            continue;
        ARRAY_EACH (line, &plot->lines)
            if (key_compare(&line->key, &KEY(plot->signal, SUBJECT_TASK, row->pid)) == 0)
                line->end_seconds = seconds_at(self, row->uptime_ns);
    }
    return true;
}

static bool read_signals(struct plots *self, const struct results *results, struct error *err) {
    bool has_signals = false;
    ARRAY_EACH (plot, &self->list) {
        plot->signal = plot->lines.count ? SCHED_EVENT_COUNT : plot->signal;
        has_signals |= plot->signal != SCHED_EVENT_COUNT;
    }
    if (!event_source_open(self->run, &self->file, err))
        return false;
    if (!self->file.stream)
        self->why_no_file = *err;
    if (!self->file.stream || !has_signals)
        return true;
    self->window = event_source_window(self->run, results, &self->file);
    return event_reader_visit(&self->file, take_row, self, err);
}

/* The other outputs are still written, but the exit status tells that a plot is missing. */
static void warn_of_no_values(const struct plots *self, const struct plot *plot) {
    bool is_signal = plot->signal != SCHED_EVENT_COUNT;
    const char *skipped = is_signal ? pair_list_find(&self->file.skipped, plot->name) : NULL;
    char reason[ERROR_TEXT_SIZE];
    log_warning("cannot plot %s%s%s: %s", plot->name, *plot->id ? ":" : "", plot->id,
                !is_signal           ? "this recording has no values for it"
                : !self->file.stream ? error_text(&self->why_no_file, reason)
                : skipped            ? skipped
                                     : "the event file has no such rows");
    self->run->job->status = STATUS_FAILED;
}

static void add_curves(const struct plots *self, struct plot *plot, struct buffer *script) {
    if (!plot->lines.count) {
        warn_of_no_values(self, plot);
        return;
    }
    qsort(plot->lines.items, plot->lines.count, sizeof *plot->lines.items, key_compare);
    ARRAY_EACH (line, &plot->lines)
        plot_script_add_curve(script, line->title, &line->curve,
                              isnan(line->end_seconds) ? seconds_at(self, self->file.end_uptime_ns)
                                                       : line->end_seconds);
    if (plot->has_more)
        log_note("only %d plots of %s are drawn. Choose others with --plot %s:ID", MOST_CURVES,
                 plot->name, plot->name);
}

/* One plot for each CPU, from the table that the scheduler's output has made. */
static void add_residency(const struct plots *self, const struct side_layout *layout,
                          enum sched_event signal, struct buffer *script) {
    ARRAY_EACH (table, &self->run->side_tables) {
        if (table->layout != layout)
            continue;
        const struct side_cell *cells = table->cells.items;
        size_t width = layout->column_count, rows = table->cells.count / width;
        for (size_t first = 0, end = 0; first < rows; first = end) {
            const char *cpu = cells[first * width + layout->x].text;
            while (end < rows && strcmp(cells[end * width + layout->x].text, cpu) == 0)
                end++;
            char title[LABEL_SIZE];
            snprintf(title, sizeof title, "%s: %s (%%)", layout->title, cpu);
            plot_script_add_bars(script, title, table, first, end);
        }
        return;
    }
    warn_of_no_values(self,
                      &(struct plot){.name = sched_event_names[signal], .id = "", .signal = signal});
}

static bool plots_finish(void *state, const struct results *results, struct error *err) {
    struct plots *self = state;
    if (!read_signals(self, results, err))
        return false;
    struct buffer script = {0};
    ARRAY_EACH (plot, &self->list)
        add_curves(self, plot, &script);
    if (asked.frequency_residency)
        add_residency(self, &frequency_layout, EVENT_FREQUENCY, &script);
    if (asked.idle_residency)
        add_residency(self, &idle_layout, EVENT_IDLE, &script);
    if (script.failed ? !error_no_memory(err) : script.length && !gnuplot_run_text(&script, err)) {
        log_error_as_warning(err);
        self->run->job->status = STATUS_FAILED;
    }
    buffer_free(&script);
    return true;
}

const struct output plot_output = {.options = &options,
                                   .wanted = plots_wanted,
                                   .open = plots_open,
                                   .block = plots_block,
                                   .finish = plots_finish,
                                   .close = plots_close};
