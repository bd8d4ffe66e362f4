#include "import/perf/columns.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/scan.h"
#include "base/text.h"
#include "format/batch.h"

enum { FIRST_UNLISTED_GROUP = MOST_COLUMNS };

void perf_columns_next_interval(struct perf_columns *self) { self->interval++; }

static size_t fail_no_memory(struct error *err) {
    error_no_memory(err);
    return NOT_FOUND;
}

/* How often this interval has had the line's event in its place before. */
static size_t count_repeat(struct perf_columns *self, const struct perf_line *line,
                           struct error *err) {
    char key[2 * PERF_LONGEST_LINE];
    snprintf(key, sizeof key, "%s\n%s", line->place, line->cgroup);
    self->printed_names.ignore_case = true;
    size_t source = names_add(&self->sources, key);
    size_t name = names_add(&self->printed_names, line->event);
    if (source == NOT_FOUND || name == NOT_FOUND ||
        (source == self->repeats.count && !ARRAY_PUSH(&self->repeats)))
        return fail_no_memory(err);
    struct perf_repeats *repeats = &self->repeats.items[source];
    if (repeats->interval != self->interval)
        repeats->by_name.count = 0;
    repeats->interval = self->interval;
    self->repeats_held -= repeats->by_name.capacity;
    if (!ARRAY_EXTEND(&repeats->by_name, name + 1))
        return fail_no_memory(err);
    self->repeats_held += repeats->by_name.capacity;
    if (source >= MOST_ENTITIES || self->repeats_held > 2 * (size_t)MOST_INTERVAL_CELLS) {
        error_set(err, NULL, "more than %d places, or %d counts in one interval", MOST_ENTITIES,
                  MOST_INTERVAL_CELLS);
        return NOT_FOUND;
    }
    return repeats->by_name.items[name]++;
}

static const char *event_name(const struct perf_columns *self, const char *printed,
                              char name[PERF_LONGEST_LINE]) {
    const char *pmu = strstr(printed, " ["), *dot = strrchr(printed, '.');
    uint64_t number;
    if (pmu && text_ends_with(printed, "]")) /* a formula could not name it with the brackets */
        snprintf(name, PERF_LONGEST_LINE, "%.*s/%.*s/", (int)strcspn(pmu + 2, "]"), pmu + 2,
                 (int)(pmu - printed), printed);
    else if (self->units_are_numbered && dot && !strchr(dot, 'x') &&
             unsigned_parse(dot + 1, &number))
        snprintf(name, PERF_LONGEST_LINE, "%.*s", (int)(dot - printed), printed);
    else
        return printed;
    return name;
}

static bool group_has(const struct perf_columns *self, size_t group, size_t event) {
    for (size_t i = self->first_of_event.items[event]; i != NOT_FOUND; i = self->list.items[i].next)
        if (self->list.items[i].group == group)
            return true;
    return false;
}

static size_t group_for(struct perf_columns *self, const struct perf_line *line, size_t event,
                        size_t repeat) {
    size_t group = NOT_FOUND, count = self->list.count;
    if (self->find_group)
        group = self->find_group(self->context, self->events.list.items[event], repeat);
    else if (count && line->running_ns > 0 &&
             line->running_ns == self->list.items[count - 1].running_ns)
        group = self->list.items[count - 1].group;
    if (group != NOT_FOUND && !group_has(self, group, event))
        return group;
    return (self->find_group ? FIRST_UNLISTED_GROUP : 0) + self->group_count++;
}

static size_t add_column(struct perf_columns *self, const struct perf_line *line, size_t event,
                         size_t repeat, struct error *err) {
    if (self->declared || self->list.count == MOST_COLUMNS) {
        if (self->declared)
            error_set(err, NULL, "the file changed while it was read");
        else
            error_set(err, NULL, "more than %d events", MOST_COLUMNS);
        return NOT_FOUND;
    }
    struct perf_column column = {.event = event,
                                 .group = group_for(self, line, event, repeat),
                                 .next = NOT_FOUND,
                                 .running_ns = line->running_ns,
                                 .times = NOT_FOUND};
    if (!ARRAY_RESERVE(&self->list, self->list.count + 1))
        return fail_no_memory(err);
    size_t *link = &self->first_of_event.items[event];
    while (*link != NOT_FOUND)
        link = &self->list.items[*link].next;
    self->list.items[self->list.count] = column;
    *link = self->list.count;
    return self->list.count++;
}

/* Some versions print the clocks with no unit: old ones in milliseconds, new ones in ns. */
static const char *unit_of(const struct perf_line *line) {
    if (*line->unit)
        return line->unit;
    if (!text_starts_with(line->event, "task-clock") && !text_starts_with(line->event, "cpu-clock"))
        return "count";
    if (!(line->value > 0))
        return NULL;
    return line->value > line->running_ns / 1000 ? "ns" : "msec";
}

size_t perf_columns_find(struct perf_columns *self, const struct perf_line *line,
                         struct error *err) {
    size_t repeat = count_repeat(self, line, err);
    if (repeat == NOT_FOUND)
        return NOT_FOUND;
    bool is_further_unit = line->is_one_unit && repeat > 0;
    bool is_unclear_repeat =
        line->may_be_one_unit && repeat > 0 && !self->units_are_numbered && !isnan(line->value);
    if (is_further_unit)
        repeat = 0;
    char name[PERF_LONGEST_LINE];
    self->events.ignore_case = true;
    size_t event = names_add(&self->events, event_name(self, line->event, name));
    if (event == NOT_FOUND || !ARRAY_RESERVE(&self->first_of_event, event + 1))
        return fail_no_memory(err);
    if (event == self->first_of_event.count)
        self->first_of_event.items[self->first_of_event.count++] = NOT_FOUND;

    size_t index = self->first_of_event.items[event];
    for (size_t left = repeat; left > 0 && index != NOT_FOUND; left--)
        index = self->list.items[index].next;
    if (index == NOT_FOUND)
        index = add_column(self, line, event, repeat, err);
    if (index == NOT_FOUND)
        return NOT_FOUND;

    struct perf_column *column = &self->list.items[index];
    const char *unit = column->ever_counted && column->unit ? NULL : unit_of(line);
    size_t kept = unit ? names_add(&self->units, unit) : 0;
    if (kept == NOT_FOUND)
        return fail_no_memory(err);
    column->unit = unit ? self->units.list.items[kept] : column->unit;
    column->ever_counted |= !isnan(line->value);
    if (is_further_unit ? line->running_percent < 100 : is_unclear_repeat)
        self->list.items[self->first_of_event.items[event]].has_unclear_repeats = true;
    column->unsupported |= line->unsupported;
    return index;
}

static bool declare(struct recording *recording, const char *prefix, bool with_group,
                    const char *unit, size_t group, struct error *err) {
    char group_name[32], name[PERF_LONGEST_LINE + sizeof group_name];
    snprintf(group_name, sizeof group_name, "g%zu", group);
    snprintf(name, sizeof name, "%s%s%s", prefix,
             with_group && !text_ends_with(prefix, "@") ? "@" : "", with_group ? group_name : "");
    return recording_add_column(
        recording, &(struct column){.name = name, .unit = unit ?: "", .group = group_name}, err);
}

static bool leads_group(const struct perf_columns *self, const struct perf_column *column) {
    for (const struct perf_column *other = column; other-- > self->list.items;)
        if (other->group == column->group && other->ever_counted)
            return false;
    return column->ever_counted && !isnan(column->running_ns);
}

bool perf_columns_declare(struct perf_columns *self, struct recording *recording,
                          struct error *err) {
    self->declared = true;
    ARRAY_EACH (column, &self->list) {
        const char *event = self->events.list.items[column->event];
        const struct perf_column *first =
            &self->list.items[self->first_of_event.items[column->event]];
        bool repeats = first != column;
        /* Built-in metrics take no uncore event whose unit they cannot convert. */
        const char *unit = first->has_unclear_repeats ? "unclear" : column->unit;
        if (!declare(recording, event, repeats, unit, column->group, err))
            return false;
        if (!column->ever_counted && !repeats &&
            !recording_add_skipped(recording, event,
                                   column->unsupported ? "perf says: not supported"
                                                       : "perf says: not counted"))
            return error_no_memory(err);
    }
    ARRAY_EACH (column, &self->list) {
        if (!leads_group(self, column))
            continue;
        column->times = recording->columns.count;
        if (!declare(recording, ENABLED_PREFIX, true, self->times_unit ?: "ns", column->group,
                     err) ||
            !declare(recording, RUNNING_PREFIX, true, self->times_unit ?: "ns", column->group, err))
            return false;
    }
    return true;
}

void perf_columns_free(struct perf_columns *self) {
    ARRAY_EACH (repeats, &self->repeats)
        free(repeats->by_name.items);
    free(self->repeats.items);
    free(self->first_of_event.items);
    free(self->list.items);
    names_free(&self->printed_names);
    names_free(&self->events);
    names_free(&self->units);
    names_free(&self->sources);
}
