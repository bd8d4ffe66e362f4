#include "import/perf/cursor.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/buffer.h"
#include "base/text.h"
#include "format/input.h"

/* About 30 years, which keeps a time stamp in nanoseconds far from overflow. */
#define LATEST_TIME 1e9

static bool go_to_start(struct perf_cursor *self, struct error *err) {
    char *text = "";
    bool ok = stream_rewind(self->stream, err);
    while (ok && text && stream_line_number(self->stream) < self->lines_before)
        ok = stream_line(self->stream, &text, err);
    return ok;
}

static bool detect_layout(struct perf_cursor *self, struct error *err) {
    struct buffer start = {0};
    char *text = "";
    bool ok = go_to_start(self, err);
    while (ok && text && start.length < RECOGNISED_BYTES && !start.failed) {
        buffer_printf(&start, "%s\n", text);
        ok = stream_line(self->stream, &text, err);
    }
    ok = ok && (!start.failed || error_no_memory(err));
    if (ok && !perf_layout_detect(buffer_text(&start), &self->layout)) {
        error_at(err, stream_name(self->stream), self->lines_before + 1, 0, "no counts follow");
        ok = error_fix(err, "Run perf stat without --metric-only, and for at least "
                            "one interval");
    }
    buffer_free(&start);
    return ok;
}

bool perf_cursor_start(struct perf_cursor *self, struct error *err) {
    if (!self->has_layout && !detect_layout(self, err))
        return false;
    self->has_layout = true;
    self->in_totals = false;
    self->at_end = false;
    self->run_began = true;
    self->time = self->previous_time = NAN;
    self->foreign_lines = 0;
    return go_to_start(self, err) && perf_cursor_next(self, err);
}

static void notice_start(struct perf_cursor *self, const char *text) {
    static const char start[] = "# started on ";
    text += *text == '"';
    if (!text_starts_with(text, start))
        return;
    self->run_began = true;
    text += strlen(start);
    if (!*self->started_on)
        snprintf(self->started_on, sizeof self->started_on, "%.*s", (int)strcspn(text, "\",;\t"),
                 text);
}

static void note_flaws(struct perf_cursor *self) {
    for (size_t i = 0; i < PERF_FLAW_COUNT; i++)
        if (self->line.flaws[i] && !self->first_flaws[i])
            self->first_flaws[i] = stream_line_number(self->stream);
}

/* A line that merges an event's units has their run times added up. One for a single unit may still
 * cover two sockets. */
static void count_units(struct perf_cursor *self) {
    struct perf_line *line = &self->line;
    double length_ns = (line->time - self->previous_time) * NS_PER_SECOND;
    double enabled_ns = line->running_ns * 100 / line->running_percent;
    double sockets = *line->place ? fmax(line->cpu_count, 1) : 2;
    double most_ns = self->layout.is_text || self->lines_before ? NAN : 1.05 * sockets * length_ns;
    bool is_uncore = strncasecmp(line->event, "unc_", strlen("unc_")) == 0;
    line->is_one_unit = is_uncore && enabled_ns <= most_ns;
    line->may_be_one_unit = is_uncore && !(enabled_ns > most_ns);
}

/* The default layout has no mark on its counts, so where a line stands tells what it is. */
static enum perf_line_kind place_text_line(struct perf_cursor *self, enum perf_line_kind kind,
                                           const char *text) {
    const struct perf_line *line = &self->line;
    if (kind == PERF_HEADING) {
        self->in_totals = true;
        self->run_began |= isnan(self->time);
        self->is_system_wide |= strstr(text, "'system wide'") || strstr(text, "'CPU(s) ");
        return PERF_NO_COUNT;
    }
    if (kind != PERF_COUNT || !isnan(line->time))
        return kind;
    if (self->layout.has_heading && !self->in_totals)
        return PERF_NO_COUNT;
    if (!line->is_elapsed)
        return kind;
    self->in_totals = false;
    if (!self->run_began && !self->run_has_duration && isnan(self->time))
        return kind;
    self->run_began = true;
    return PERF_NO_COUNT;
}

static void take_count(struct perf_cursor *self) {
    struct perf_line *line = &self->line;
    double time = line->time;
    line->flaws[PERF_STARVED] = isnan(line->value) && line->running_percent < 100 && *line->place;
    line->flaws[PERF_UNSORTED] = !self->run_began && time < self->time;
    self->starts_interval = self->run_began || (!isnan(time) && time != self->time);
    if (self->starts_interval)
        self->previous_time = self->run_began || !(time > self->time) ? 0 : self->time;
    count_units(self);
    note_flaws(self);
    self->time = time;
    self->run_has_duration &= !self->run_began;
    self->run_has_duration |= text_starts_with(line->event, "duration_time");
    self->run_began = line->is_elapsed;
}

/* With --summary, the totals follow the intervals, and may bear no mark. */
static bool is_summary(const struct perf_cursor *self) {
    return self->line.is_summary ||
           (isnan(self->line.time) && !isnan(self->time) && !self->run_began);
}

static bool fail_broken(const struct perf_cursor *self, const char *text, struct error *err) {
    const char *cause = self->line.flaws[PERF_EMPTIED]
                            ? "the time stamp is missing"
                            : "cannot tell the count, the event and the run time apart";
    error_at(err, stream_name(self->stream), stream_line_number(self->stream), 0,
             "%s in \"%.200s\"", cause, text + strspn(text, " "));
    return error_fix(err, "Mend or delete that line, or record again with perf stat -x ';'");
}

bool perf_cursor_next(struct perf_cursor *self, struct error *err) {
    size_t summary_line = 0;
    for (char *text; stream_line(self->stream, &text, err);) {
        self->at_end = !text;
        if (self->at_end)
            return true;
        notice_start(self, text);
        size_t number = stream_line_number(self->stream);
        enum perf_line_kind kind = perf_line_parse(&self->layout, text, &self->line);
        if (self->layout.is_text)
            kind = place_text_line(self, kind, text);
        if (kind == PERF_COUNT && self->line.time > LATEST_TIME)
            kind = PERF_BROKEN;
        if (kind == PERF_COUNT) {
            if (is_summary(self)) {
                summary_line = summary_line ?: number;
                continue;
            }
            if (summary_line && !self->run_began && self->line.time >= self->time)
                return error_at(err, stream_name(self->stream), summary_line, 0,
                                "this count has no time stamp, and those around it have");
            take_count(self);
            return true;
        }
        if (kind == PERF_NO_COUNT) {
            note_flaws(self);
        } else if (stream_line_was_cut(self->stream)) {
            if (!recording_add_warning(self->recording, "%s:%zu: left out, as it is cut short",
                                       stream_name(self->stream), number))
                return error_no_memory(err);
        } else if (kind == PERF_BROKEN) {
            return fail_broken(self, text, err);
        } else if (!self->run_began && !self->foreign_lines++) {
            self->first_foreign_line = number;
        }
    }
    return false;
}
