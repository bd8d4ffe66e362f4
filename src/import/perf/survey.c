/* The first reading of a file: its columns, its nominal interval, and what to warn of. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "import/perf/counts.h"

struct survey {
    size_t intervals;
    double lengths[3]; /* of the first intervals */
};

size_t perf_gauge(struct recording *recording, const char *name, struct error *err) {
    struct column column = GAUGE(name, "count");
    if (names_find(&recording->column_names, name) == NOT_FOUND &&
        !recording_add_column(recording, &column, err))
        return NOT_FOUND;
    return names_find(&recording->column_names, name);
}

static bool look_at_line(struct perf_counts *self, struct survey *survey, struct error *err) {
    const struct perf_cursor *cursor = &self->cursor;
    const struct perf_line *line = &cursor->line;
    if (cursor->starts_interval) {
        perf_columns_next_interval(&self->columns);
        if (survey->intervals < COUNT_OF(survey->lengths))
            survey->lengths[survey->intervals] = line->time - cursor->previous_time;
        survey->intervals++;
    }
    if (perf_columns_find(&self->columns, line, err) == NOT_FOUND)
        return !err->number && error_at(err, stream_name(cursor->stream),
                                        stream_line_number(cursor->stream), 0, "%s", err->cause);
    self->has_places |= !isnan(line->cpu_count) && !*line->cgroup;
    return true;
}

/* As when the column that told the CPUs apart is gone. */
static bool each_event_is_doubled(const struct perf_columns *self) {
    const struct perf_column *columns = self->list.items;
    for (size_t i = 0; i < self->list.count; i++)
        if (columns[i].next != i + 1 && (i == 0 || columns[i - 1].next != i))
            return false;
    return self->list.count > 0;
}

static bool warn_of_lines(const struct perf_cursor *cursor) {
    static const char *const texts[PERF_FLAW_COUNT] = {
        [PERF_ROUNDED] = "counts have lost digits, as in a spreadsheet",
        [PERF_GROUPED] = "a count like 1,234 is read as a fraction, but may have its thousands "
                         "marked. Save the file again with no such marks",
        [PERF_STARVED] = "an event got no turn on a counter, so sums that need it are empty",
        [PERF_EMPTIED] = "a count is missing, so sums that need it are empty",
        [PERF_SHIFTED] = "a column after the event is missing or out of place, so coverage and "
                         "cgroups may be wrong",
        [PERF_UNSORTED] = "the time goes back, which is taken for a new run. If the rows were "
                          "sorted, sort them by time again",
        [PERF_TOO_LONG] = "left out, as a line has at most 4095 bytes",
    };
    _Static_assert(PERF_LONGEST_LINE == 4096, "a text above says so");
    const char *file = stream_name(cursor->stream);
    for (size_t i = 0; i < PERF_FLAW_COUNT; i++)
        if (cursor->first_flaws[i] && !recording_add_warning(cursor->recording, "%s:%zu: %s", file,
                                                             cursor->first_flaws[i], texts[i]))
            return false;
    return !cursor->foreign_lines ||
           recording_add_warning(cursor->recording,
                                 "%s:%zu: left out, with %zu more lines that are not perf's", file,
                                 cursor->first_foreign_line, cursor->foreign_lines - 1);
}

/* Which repeats are units and which are groups, only the run times tell, and not always. */
static bool warn_of_units(const struct perf_counts *self) {
    const struct perf_columns *columns = &self->columns;
    ARRAY_EACH (column, &columns->list) {
        const char *event = columns->events.list.items[column->event];
        if (column->has_unclear_repeats &&
            !recording_add_warning(
                self->cursor.recording,
                "%s: the repeated lines of %s may be of its units or of several groups, so "
                "built-in metrics leave it out. Record without --no-merge, with -x, and -I",
                stream_name(self->cursor.stream), event))
            return false;
    }
    return true;
}

static bool warn_of_file(const struct perf_counts *self, const struct survey *survey) {
    const char *file = stream_name(self->cursor.stream), *about_repeats = NULL;
    struct recording *recording = self->cursor.recording;
    if (self->columns.list.count > self->columns.events.list.count && isnan(survey->lengths[0]))
        about_repeats = "For several runs, use perf stat -o FILE --append";
    else if (!self->columns.units_are_numbered && each_event_is_doubled(&self->columns))
        about_repeats = "If the column of CPUs was dropped, put it back";
    return warn_of_lines(&self->cursor) && warn_of_units(self) &&
           (!self->starts_late ||
            recording_add_warning(
                recording, "%s lacks the start of its run, so its first interval has no length",
                file)) &&
           (!about_repeats ||
            recording_add_warning(recording,
                                  "%s has an event more than once; each repeat is a column "
                                  "NAME@GROUP. %s",
                                  file, about_repeats));
}

bool perf_counts_open(struct perf_counts *self, struct stream *stream, struct recording *recording,
                      struct error *err) {
    struct perf_cursor *cursor = &self->cursor;
    struct survey survey = {.lengths = {NAN, NAN, NAN}};
    cursor->stream = stream;
    cursor->recording = recording;
    recording->imported = true;
    bool ok = perf_cursor_start(cursor, err);
    while (ok && !cursor->at_end)
        ok = look_at_line(self, &survey, err) && perf_cursor_next(cursor, err);
    if (!ok)
        return false;

    /* The first interval may be late, and the last short. */
    double nominal = survey.lengths[survey.intervals >= 3];
    recording->interval_ns = nominal > 0 ? llround(nominal * 1e9) : TIME_UNKNOWN;
    self->starts_late = survey.lengths[0] > 1.9 * nominal && survey.lengths[0] > nominal + 0.5;
    if (cursor->layout.is_text)
        self->columns.times_unit = "hundredths";
    self->sums.may_follow_tasks = !self->has_places && !cursor->is_system_wide &&
                                  names_find(&self->columns.events, "cpu-clock") == NOT_FOUND;
    if (!perf_columns_declare(&self->columns, recording, err) ||
        !pmu_sums_declare(&self->sums, recording, self->columns.list.count, err))
        return !err->number && error_set(err, stream_name(stream), "%s", err->cause);
    self->duration_column = names_find(&recording->column_names, "duration_time");
    if (self->duration_column == NOT_FOUND)
        self->duration_column = names_find(&recording->column_names, "duration_time:u");
    if (self->has_places)
        self->cpus_column = perf_gauge(recording, "cpus", err);
    if (self->cpus_column == NOT_FOUND)
        return false;
    self->tallies = calloc(recording->columns.count + 1, sizeof *self->tallies);
    if (!self->tallies || !warn_of_file(self, &survey))
        return error_no_memory(err);
    return perf_cursor_start(cursor, err);
}

void perf_counts_close(struct perf_counts *self) {
    perf_columns_free(&self->columns);
    pmu_sums_free(&self->sums);
    free(self->entities.items);
    free(self->tallies);
}
