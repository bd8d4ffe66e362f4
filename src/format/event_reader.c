#include "format/event_reader.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/cpu_list.h"
#include "base/log.h"
#include "base/text.h"
#include "format/cell_time.h"
#include "format/stream.h"

/* These keep every sum and difference of two within 64 bits. */
#define LATEST_UPTIME_NS (INT64_C(1) << 61)
#define LARGEST_VALUE (INT64_C(1) << 53)
/* Rows are written in order, but for those of a CPU that stalled in the middle of an event. */
#define LONGEST_STALL_NS (100 * NS_PER_MS)
enum { MOST_SIGNALS = 256 };

static const struct file_kind event_file = {.name = "scheduler event file",
                                            .magic = SCHED_MAGIC,
                                            .version = 1,
                                            .columns = sched_column_names,
                                            .column_count = SCHED_COLUMN_COUNT};

static bool parse_time(const struct event_reader *self, int64_t *wall_ns, struct error *err) {
    const char *text = fields_raw(&self->file.header.fields, 1);
    return cell_time(text, self->start_wall_ns, wall_ns, err) &&
           (*wall_ns != TIME_UNKNOWN || error_set(err, NULL, "the time is missing"));
}

static bool integer_at(struct event_reader *self, size_t field, const char *what, int64_t most,
                       int64_t *value, struct error *err) {
    return side_file_integer(&self->file, fields_raw(&self->file.header.fields, field), what, 0,
                             most, value, err);
}

static bool add_idle_state(struct event_reader *self, struct error *err) {
    const struct fields *fields = &self->file.header.fields;
    const char *target = fields_raw(fields, 4);
    int64_t cpu, state, target_ns = 0;
    if (!integer_at(self, 1, "the CPU", MOST_CPUS - 1, &cpu, err) ||
        !integer_at(self, 2, "the state", MOST_IDLE_STATES - 1, &state, err) ||
        (*target && !integer_at(self, 4, "the residency", LARGEST_VALUE, &target_ns, err)))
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

static bool take_header_line(struct event_reader *self, struct error *err) {
    const char *key = self->file.header.key;
    const char *value = text_trim(fields_text(&self->file.header.fields, 1));
    if (text_equals_any_case(key, "start"))
        return parse_time(self, &self->start_wall_ns, err);
    if (text_equals_any_case(key, "start_uptime_ns"))
        return integer_at(self, 1, key, LATEST_UPTIME_NS, &self->start_uptime_ns, err);
    if (text_equals_any_case(key, "idle_state"))
        return add_idle_state(self, err);
    if (text_equals_any_case(key, "signal") && self->signals.count < MOST_SIGNALS)
        return string_list_add(&self->signals, value) || error_no_memory(err);
    if (text_equals_any_case(key, "skipped") && self->skipped.count < MOST_SIGNALS)
        return pair_list_set(&self->skipped, value, fields_text(&self->file.header.fields, 2)) ||
               error_no_memory(err);
    if (text_equals_any_case(key, "kernel"))
        text_copy(self->kernel, sizeof self->kernel, value);
    self->filtered |= text_equals_any_case(key, "filter");
    return true;
}

static bool read_header(struct event_reader *self, struct error *err) {
    while (self->file.line != SIDE_HEADING) {
        if (!side_file_next(&self->file, err))
            return false;
        if (self->file.line == SIDE_HASH_LINE && !take_header_line(self, err))
            return false;
    }
    if (self->start_wall_ns == TIME_UNKNOWN || self->start_uptime_ns == TIME_UNKNOWN)
        return error_set(err, NULL, "the header lacks its start or its start_uptime_ns line");
    return side_file_require(&self->file, SCHED_VALUE + 1, err);
}

bool event_reader_open(struct event_reader *self, const char *path, struct error *err) {
    *self = (struct event_reader){.start_wall_ns = TIME_UNKNOWN, .start_uptime_ns = TIME_UNKNOWN};
    if (!side_file_open(&self->file, stream_open(path, path, err), &event_file, err))
        return false;
    if (!read_header(self, err))
        return header_blame_line(&self->file.header, err);
    self->end_uptime_ns = self->start_uptime_ns;
    return true;
}

static char *text_in(const struct event_reader *self, enum sched_column column) {
    return side_file_cell(&self->file, column);
}

static bool integer_in(struct event_reader *self, enum sched_column column, int64_t least,
                       int64_t most, int64_t *value, struct error *err) {
    return side_file_integer(&self->file, text_in(self, column), sched_column_names[column], least,
                             most, value, err);
}

static bool id_in(struct event_reader *self, enum sched_column column, int most, int *id,
                  struct error *err) {
    int64_t value = NO_ID;
    bool required = column == SCHED_CPU;
    bool parsed = (!required && !*text_in(self, column)) ||
                  integer_in(self, column, required ? 0 : NO_ID, most, &value, err);
    *id = (int)value;
    return parsed;
}

static bool value_in(struct event_reader *self, struct sched_row *row, struct error *err) {
    bool is_idle = row->event == EVENT_IDLE, names_state = is_idle || row->event == EVENT_IDLE_MISS;
    bool required = row->event < SCHED_LEVEL_COUNT || names_state || row->event == EVENT_LOST;
    row->has_value = required || *text_in(self, SCHED_VALUE);
    return !row->has_value ||
           integer_in(self, SCHED_VALUE, is_idle ? SCHED_NOT_IDLE : 0,
                      names_state ? MOST_IDLE_STATES - 1 : LARGEST_VALUE, &row->value, err);
}

static bool parse_row(struct event_reader *self, struct sched_row *row, struct error *err) {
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
    const char *reason = fields_raw(&self->file.header.fields, 2);
    bool is_full = strcmp(reason, SCHED_END_FULL) == 0;
    if (stream_line_was_cut(self->file.header.stream) && !is_full &&
        strcmp(reason, SCHED_END_DONE) != 0)
        return true;
    int64_t wall_ns;
    if (!parse_time(self, &wall_ns, err))
        return false;
    extend_to(self, event_reader_uptime_at(self, wall_ns));
    self->ended = true;
    self->hit_size_limit = is_full;
    return true;
}

static void note_line(const struct event_reader *self, size_t *first) {
    if (!*first)
        *first = stream_line_number(self->file.header.stream);
}

static bool take_line(struct event_reader *self, row_visitor *visit, void *state,
                      struct error *err) {
    bool is_row = self->file.line == SIDE_ROW;
    if (!is_row && header_key_is(&self->file.header, "end"))
        return take_end(self, err);
    struct sched_row row = {.event = sched_event_named(text_trim(text_in(self, SCHED_EVENT)))};
    bool is_known = row.event != SCHED_EVENT_COUNT;
    /* A row looks like metadata once a spreadsheet has put #NUM! into its first cell. */
    if (is_row != is_known)
        note_line(self, &self->first_passed_over);
    if (!is_row || !is_known)
        return true;
    if (!parse_row(self, &row, err))
        return false;
    self->row_count++;
    if (row.event != EVENT_LOST && row.uptime_ns < self->end_uptime_ns - LONGEST_STALL_NS) {
        self->late_count++;
        note_line(self, &self->first_late);
    }
    extend_to(self, row.uptime_ns);
    return visit(state, &row, err);
}

/* A CPU that stalls leaves one row late, which changes no total. Sorting leaves many. */
static bool check_order(const struct event_reader *self, struct error *err) {
    enum { FEWEST_ROWS = 4, ONE_IN = 100 };
    if (self->late_count < FEWEST_ROWS || self->late_count * ONE_IN < self->row_count)
        return true;
    error_at(err, event_reader_name(self), self->first_late, 0,
             "time runs backwards here, as if the rows were sorted");
    return error_fix(err, "Sort them by uptime_ns");
}

bool event_reader_visit(struct event_reader *self, row_visitor *visit, void *state,
                        struct error *err) {
    while (side_file_next(&self->file, err)) {
        if (self->file.line == SIDE_END)
            return check_order(self, err);
        if (!take_line(self, visit, state, err))
            break;
    }
    return header_blame_line(&self->file.header, err);
}

void event_reader_warn(const struct event_reader *self) {
    const char *name = event_reader_name(self);
    for (size_t column = 0; column < SCHED_COLUMN_COUNT; column++)
        if (self->file.positions[column] == NOT_FOUND)
            log_warning("%s: the column %s is missing, so its cells are taken as empty", name,
                        sched_column_names[column]);
    if (self->first_passed_over)
        log_warning("%s:%zu: rows with an unknown event or a leading #, from this one on, are left "
                    "out",
                    name, self->first_passed_over);
    if (self->hit_size_limit || !self->ended)
        log_warning("%s: %s after %.3f s, and the scheduler's tables cover only that", name,
                    self->ended ? "it reached its size limit" : "it breaks off",
                    (double)(self->end_uptime_ns - self->start_uptime_ns) / NS_PER_SECOND);
}

const char *event_reader_name(const struct event_reader *self) {
    return stream_name(self->file.header.stream);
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
    side_file_close(&self->file);
    string_list_free(&self->signals);
    pair_list_free(&self->skipped);
    free(self->idle_states.items);
    *self = (struct event_reader){0};
}
