#include "postprocess/sched/event_reader.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/cpu_list.h"
#include "base/scan.h"
#include "base/text.h"
#include "postprocess/input/stream.h"

/* These keep every sum and difference of two within 64 bits. */
#define LATEST_UPTIME_NS (INT64_C(1) << 61)
#define LARGEST_VALUE (INT64_C(1) << 53)
enum { MOST_SIGNALS = 256 };

static bool place_here(const struct event_reader *self, struct error *err) {
    if (!err->place[0])
        snprintf(err->place, sizeof err->place, "%s:%zu", stream_name(self->stream),
                 stream_line_number(self->stream));
    return false;
}

static bool parse_integer(const char *text, const char *what, int64_t least, int64_t most,
                          int64_t *value, struct error *err) {
    bool negative = *text == '-';
    uint64_t size;
    if (unsigned_parse(text + negative, &size) && size <= INT64_MAX) {
        *value = negative ? -(int64_t)size : (int64_t)size;
        if (*value >= least && *value <= most)
            return true;
    }
    return error_set(err, NULL, "%s is \"%.40s\", and not a whole number from %lld to %lld", what,
                     text, (long long)least, (long long)most);
}

static bool parse_time(const char *text, int64_t *wall_ns, struct error *err) {
    return timestamp_parse(text, wall_ns) || error_set(err, NULL, "\"%.40s\" is not a time", text);
}

static bool add_idle_state(struct event_reader *self, struct error *err) {
    const struct fields *fields = &self->fields;
    const char *target = fields_raw(fields, 4);
    int64_t cpu, state, target_ns = 0;
    if (!parse_integer(fields_raw(fields, 1), "the CPU", 0, MOST_CPUS - 1, &cpu, err) ||
        !parse_integer(fields_raw(fields, 2), "the state", 0, MOST_IDLE_STATES - 1, &state, err) ||
        (*target && !parse_integer(target, "the residency", 0, LARGEST_VALUE, &target_ns, err)))
        return false;
    if (self->idle_states.count == MOST_CPUS * MOST_IDLE_STATES)
        return error_set(err, NULL, "there are more idle states than any machine has");
    struct idle_state *added = ARRAY_PUSH(&self->idle_states);
    if (!added)
        return error_no_memory(err);
    *added = (struct idle_state){
        .cpu = (int)cpu, .state = (int)state, .target_ns = *target ? (double)target_ns : NAN};
    text_copy(added->name, sizeof added->name, fields_text(fields, 3));
    return true;
}

static bool take_header_line(struct event_reader *self, const char *key, struct error *err) {
    const char *value = fields_text(&self->fields, 1);
    if (strcmp(key, "start") == 0)
        return parse_time(value, &self->start_wall_ns, err);
    if (strcmp(key, "start_uptime_ns") == 0)
        return parse_integer(value, key, 0, LATEST_UPTIME_NS, &self->start_uptime_ns, err);
    if (strcmp(key, "idle_state") == 0)
        return add_idle_state(self, err);
    if (strcmp(key, "signal") == 0 && self->signals.count < MOST_SIGNALS)
        return string_list_add(&self->signals, value) || error_no_memory(err);
    if (strcmp(key, "skipped") == 0 && self->skipped.count < MOST_SIGNALS)
        return pair_list_set(&self->skipped, value, fields_text(&self->fields, 2)) ||
               error_no_memory(err);
    if (strcmp(key, "kernel") == 0)
        text_copy(self->kernel, sizeof self->kernel, value);
    self->filtered |= strcmp(key, "filter") == 0;
    return true;
}

/* Splits the next line that has anything on it. `*key` is NULL unless it is metadata. */
static bool next_record(struct event_reader *self, bool *found, const char **key,
                        struct error *err) {
    for (char *line;;) {
        if (!stream_line(self->stream, &line, err))
            return false;
        if (!(*found = line && !stream_line_was_cut(self->stream)))
            return true;
        if (!fields_split(&self->fields, line, ',', err))
            return false;
        char *first = fields_raw(&self->fields, 0);
        *key = *first == '#' ? text_trim(first + 1) : NULL;
        if (self->fields.used)
            return true;
    }
}

static bool find_columns(struct event_reader *self, struct error *err) {
    for (size_t column = 0; column < SCHED_COLUMN_COUNT; column++) {
        size_t at = 0;
        while (at < self->fields.count &&
               strcmp(fields_raw(&self->fields, at), sched_column_names[column]) != 0)
            at++;
        self->positions[column] = at < self->fields.count ? at : NOT_FOUND;
        if (at == self->fields.count && column <= SCHED_VALUE)
            return error_set(err, NULL, "the column %s is missing", sched_column_names[column]);
    }
    return true;
}

static bool read_header(struct event_reader *self, struct error *err) {
    bool found;
    const char *key;
    if (!next_record(self, &found, &key, err))
        return false;
    if (!found || !key || strcmp(key, SCHED_MAGIC) != 0)
        return error_set(err, NULL, "this is no scheduler event file, which starts with \"# %s\"",
                         SCHED_MAGIC);
    if (strcmp(fields_raw(&self->fields, 1), SCHED_VERSION) != 0) {
        error_set(err, NULL, "its format has version %.20s, and this postprocess reads version %s",
                  fields_raw(&self->fields, 1), SCHED_VERSION);
        return error_fix(err, "Use a newer postprocess");
    }
    do {
        if (!next_record(self, &found, &key, err) ||
            (found && key && !take_header_line(self, key, err)))
            return false;
    } while (found && key);
    if (!found)
        return error_set(err, NULL, "the file ends before its column names");
    if (self->start_wall_ns == TIME_UNKNOWN || self->start_uptime_ns == TIME_UNKNOWN)
        return error_set(err, NULL, "the header lacks its start or its start_uptime_ns line");
    self->end_uptime_ns = self->start_uptime_ns;
    return find_columns(self, err);
}

bool event_reader_open(struct event_reader *self, const char *path, struct error *err) {
    *self = (struct event_reader){.start_wall_ns = TIME_UNKNOWN, .start_uptime_ns = TIME_UNKNOWN};
    return (self->stream = stream_open(path, path, err)) &&
           (read_header(self, err) || place_here(self, err));
}

static const char *text_in(const struct event_reader *self, enum sched_column column) {
    return fields_text(&self->fields, self->positions[column]);
}

static bool integer_in(const struct event_reader *self, enum sched_column column, int64_t least,
                       int64_t most, int64_t *value, struct error *err) {
    return parse_integer(text_in(self, column), sched_column_names[column], least, most, value,
                         err);
}

static bool id_in(const struct event_reader *self, enum sched_column column, int most, int *id,
                  struct error *err) {
    int64_t value = NO_ID;
    bool required = column == SCHED_CPU;
    bool parsed = (!required && !*text_in(self, column)) ||
                  integer_in(self, column, required ? 0 : NO_ID, most, &value, err);
    *id = (int)value;
    return parsed;
}

static bool value_in(const struct event_reader *self, struct sched_row *row, struct error *err) {
    bool is_idle = row->event == EVENT_IDLE, names_state = is_idle || row->event == EVENT_IDLE_MISS;
    bool required = row->event < SCHED_LEVEL_COUNT || names_state || row->event == EVENT_LOST;
    row->has_value = required || *text_in(self, SCHED_VALUE);
    return !row->has_value ||
           integer_in(self, SCHED_VALUE, is_idle ? SCHED_NOT_IDLE : 0,
                      names_state ? MOST_IDLE_STATES - 1 : LARGEST_VALUE, &row->value, err);
}

static bool parse_row(const struct event_reader *self, struct sched_row *row, struct error *err) {
    row->comm = text_in(self, SCHED_COMM);
    row->other_comm = text_in(self, SCHED_OTHER_COMM);
    row->name = text_in(self, SCHED_NAME);
    row->caller = text_in(self, SCHED_CALLER);
    if (!integer_in(self, SCHED_UPTIME, 0, LATEST_UPTIME_NS, &row->uptime_ns, err) ||
        !id_in(self, SCHED_CPU, MOST_CPUS - 1, &row->cpu, err) || !value_in(self, row, err) ||
        !id_in(self, SCHED_PID, INT32_MAX, &row->pid, err) ||
        !id_in(self, SCHED_TGID, INT32_MAX, &row->tgid, err) ||
        !id_in(self, SCHED_PRIO, INT32_MAX, &row->prio, err) ||
        !id_in(self, SCHED_OTHER_PID, INT32_MAX, &row->other_pid, err) ||
        !id_in(self, SCHED_OTHER_CPU, MOST_CPUS - 1, &row->other_cpu, err) ||
        !id_in(self, SCHED_PREV_CPU, MOST_CPUS - 1, &row->prev_cpu, err))
        return false;
    bool is_switch = row->event == EVENT_SWITCH || row->event == EVENT_SWITCH_OUT;
    if ((row->event >= EVENT_SWITCH && row->event <= EVENT_EXIT && row->pid == NO_ID) ||
        (is_switch && row->other_pid == NO_ID))
        return error_set(err, NULL, "this %s row lacks a pid", sched_event_names[row->event]);
    return true;
}

static void extend_to(struct event_reader *self, int64_t uptime_ns) {
    if (uptime_ns > self->end_uptime_ns)
        self->end_uptime_ns = uptime_ns;
}

static bool take_end(struct event_reader *self, struct error *err) {
    int64_t wall_ns;
    if (!parse_time(fields_raw(&self->fields, 1), &wall_ns, err))
        return false;
    extend_to(self, event_reader_uptime_at(self, wall_ns));
    self->ended = true;
    self->hit_size_limit = strcmp(fields_raw(&self->fields, 2), SCHED_END_FULL) == 0;
    return true;
}

static bool take_row(struct event_reader *self, row_visitor *visit, void *state,
                     struct error *err) {
    struct sched_row row = {.event = sched_event_named(text_in(self, SCHED_EVENT))};
    if (row.event == SCHED_EVENT_COUNT)
        return true;
    if (!parse_row(self, &row, err))
        return false;
    extend_to(self, row.uptime_ns);
    return visit(state, &row, err);
}

bool event_reader_visit(struct event_reader *self, row_visitor *visit, void *state,
                        struct error *err) {
    bool found;
    const char *key;
    while (next_record(self, &found, &key, err)) {
        if (!found)
            return true;
        if (key ? strcmp(key, "end") == 0 && !take_end(self, err)
                : !take_row(self, visit, state, err))
            break;
    }
    return place_here(self, err);
}

bool event_reader_has(const struct event_reader *self, const char *signal) {
    return string_list_find(&self->signals, signal) != NOT_FOUND;
}

int64_t event_reader_uptime_at(const struct event_reader *self, int64_t wall_ns) {
    int64_t since_start = wall_ns - self->start_wall_ns;
    if (since_start > LATEST_UPTIME_NS - self->start_uptime_ns)
        return LATEST_UPTIME_NS;
    return since_start < -self->start_uptime_ns ? 0 : self->start_uptime_ns + since_start;
}

void event_reader_close(struct event_reader *self) {
    stream_close(self->stream);
    fields_free(&self->fields);
    string_list_free(&self->signals);
    pair_list_free(&self->skipped);
    free(self->idle_states.items);
    *self = (struct event_reader){0};
}
