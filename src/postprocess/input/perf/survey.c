/* The first reading of a file: its columns, its nominal interval, and what is doubtful in it. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "postprocess/input/perf/counts.h"

struct survey {
    size_t intervals;
    double lengths[3]; /* of the first intervals */
    size_t rounded_line, starved_line;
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
    size_t number = stream_line_number(cursor->stream);
    size_t column = perf_columns_find(&self->columns, line, err);
    if (column == NOT_FOUND)
        return !err->number &&
               error_at(err, stream_name(cursor->stream), number, 0, "%s", err->cause);
    self->has_places |= !isnan(line->cpu_count) && !*line->cgroup;
    if (line->rounded && !survey->rounded_line)
        survey->rounded_line = number;
    if (isnan(line->value) && line->running_percent < 100 && *line->place && !survey->starved_line)
        survey->starved_line = number;
    return true;
}

static bool voice_doubts(const struct perf_counts *self, const struct survey *survey) {
    const struct perf_cursor *cursor = &self->cursor;
    const char *file = stream_name(cursor->stream);
    struct recording *recording = cursor->recording;
    bool repeats = self->columns.list.count > self->columns.events.list.count;
    return (!cursor->foreign_lines ||
            recording_add_doubt(recording,
                                "%s:%zu: left out, with %zu more lines that are not perf's", file,
                                cursor->first_foreign_line, cursor->foreign_lines - 1)) &&
           (!survey->rounded_line ||
            recording_add_doubt(recording, "%s:%zu: counts have lost digits, as in a spreadsheet",
                                file, survey->rounded_line)) &&
           (!survey->starved_line ||
            recording_add_doubt(recording,
                                "%s:%zu: an event got no turn on a counter, so sums lack its part",
                                file, survey->starved_line)) &&
           (!self->starts_late ||
            recording_add_doubt(
                recording, "%s lacks the start of its run, so its first interval has no length",
                file)) &&
           (!repeats || !isnan(survey->lengths[0]) ||
            recording_add_doubt(recording,
                                "%s has an event more than once; each repeat is a column "
                                "NAME@GROUP. For several runs, use perf stat -o FILE --append",
                                file));
}

bool perf_counts_open(struct perf_counts *self, struct error *err) {
    struct perf_cursor *cursor = &self->cursor;
    struct recording *recording = cursor->recording;
    struct survey survey = {.lengths = {NAN, NAN, NAN}};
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
    if (!perf_columns_declare(&self->columns, recording, err))
        return !err->number && error_set(err, stream_name(cursor->stream), "%s", err->cause);
    self->duration_column = names_find(&recording->column_names, "duration_time");
    if (self->duration_column == NOT_FOUND)
        self->duration_column = names_find(&recording->column_names, "duration_time:u");
    if (self->has_places && (self->cpus_column = perf_gauge(recording, "cpus", err)) == NOT_FOUND)
        return false;
    self->tallies = calloc(recording->columns.count + 1, sizeof *self->tallies);
    if (!self->tallies || !voice_doubts(self, &survey))
        return error_no_memory(err);
    return perf_cursor_start(cursor, err);
}

void perf_counts_close(struct perf_counts *self) {
    perf_columns_free(&self->columns);
    free(self->entities.items);
    free(self->tallies);
}
