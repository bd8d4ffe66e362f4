#include "postprocess/output/follow.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "catalog/metrics.h"
#include "postprocess/evaluate/scopes.h"
#include "postprocess/interrupt.h"
#include "postprocess/merge/range.h"
#include "postprocess/output/output.h"
#include "recording/segment_folder.h"
#include "s3/location.h"

enum { NUMBER_WIDTH = 9, CLOCK_AT = 11, CLOCK_WIDTH = 12, MOST_UNASKED = 8, PAUSE_MS = 200 };

static bool following;

static const struct option_spec specs[] = {
    {.name = "follow",
     .parse = parse_switch,
     .target = &following,
     .help = "print the headline metrics, or --metrics, as a recording grows; write no files"},
};
static const struct option_group options = OPTION_GROUP("Output", specs);

/* How far the run over one file came. */
enum stage { STAGE_OPENING, STAGE_READING, STAGE_PRINTING };

static void set_stage(const struct run *run, enum stage stage) {
    *(enum stage *)run->job->context = stage;
}

/* One table for all scopes. Its columns are the metrics seen so far, and its heading is printed
 * again when that changes or the heading has left the screen. */
struct live {
    const struct run *run;
    bool *shown; /* by metric */
    bool has_ids, needs_heading;
    size_t lines_since_heading;
    struct buffer text;
};

static void live_close(void *state) {
    struct live *self = state;
    free(self->shown);
    buffer_free(&self->text);
    free(self);
}

static void *live_open(struct run *run, struct error *err) {
    struct live *self = calloc(1, sizeof *self);
    if (self && (self->shown = calloc(run->metrics->list.count + 1, sizeof *self->shown))) {
        self->run = run;
        set_stage(run, STAGE_READING);
        return self;
    }
    free(self);
    error_no_memory(err);
    return NULL;
}

static bool was_chosen(const struct job *job) {
    return job->metric_names.count > 0 || job->metric_files.count > 0;
}

/* Unless asked: the system's headline metrics, or else its first few. */
static void choose_columns(struct live *self, const struct scope_metrics *metrics) {
    bool has_headline = false;
    for (size_t i = 0; i < metrics->count; i++)
        has_headline |= metrics->items[i].metric->headline;
    for (size_t i = 0; i < metrics->count; i++) {
        const struct metric *metric = metrics->items[i].metric;
        bool *shown = &self->shown[metric - self->run->metrics->list.items];
        if (!*shown &&
            (was_chosen(self->run->job) || (has_headline ? metric->headline : i < MOST_UNASKED)))
            *shown = self->needs_heading = true;
    }
    if (metrics->scope != SYSTEM_SCOPE && !self->has_ids)
        self->has_ids = self->needs_heading = true;
}

static int width_of(const struct metric *metric) {
    size_t length = strlen(metric->name);
    return length > NUMBER_WIDTH ? (int)length : NUMBER_WIDTH;
}

static void append_heading(struct live *self, bool of_units) {
    char visible[256];
    buffer_printf(&self->text, "%-*s", CLOCK_WIDTH, of_units ? "UTC" : "time");
    ARRAY_EACH (metric, &self->run->metrics->list)
        if (self->shown[metric - self->run->metrics->list.items])
            buffer_printf(
                &self->text, " %*s", width_of(metric),
                text_visible(of_units ? metric->unit : metric->name, visible, sizeof visible));
    buffer_append_text(&self->text, self->has_ids && !of_units ? "  id\n" : "\n");
}

static void append_value(struct buffer *text, int width, double value) {
    double size = fabs(value);
    if (isnan(value))
        buffer_printf(text, " %*s", width, "-");
    else if (size >= 1e15 || (size > 0 && size < 0.01))
        buffer_printf(text, " %*.2g", width, value);
    else
        buffer_printf(text, " %*.*f", width, size >= 10000 ? 0 : 2, value);
}

static void append_row(struct live *self, const struct block *block, size_t row) {
    const struct scope_metrics *metrics = block->metrics;
    const struct interval *interval = block->intervals[row];
    char time[TIMESTAMP_SIZE], visible[1024];
    if (interval->time_ns == TIME_UNKNOWN)
        buffer_printf(&self->text, "+%-*.3f", CLOCK_WIDTH - 1,
                      (double)interval->elapsed_ns / NS_PER_SECOND);
    else
        buffer_append(&self->text, timestamp_format(interval->time_ns, time) + CLOCK_AT,
                      CLOCK_WIDTH);
    size_t next = 0;
    ARRAY_EACH (metric, &self->run->metrics->list) {
        bool is_next = next < metrics->count && metrics->items[next].metric == metric;
        if (self->shown[metric - self->run->metrics->list.items])
            append_value(&self->text, width_of(metric), is_next ? block->values[next][row] : NAN);
        next += is_next;
    }
    const char *id =
        recording_entity_in(self->run->recording, metrics->scope, block->entities[row])->id;
    if (self->has_ids)
        buffer_printf(&self->text, "  %s",
                      text_visible(*id ? id : metrics->name, visible, sizeof visible));
    buffer_append_char(&self->text, '\n');
}

static bool heading_left_the_screen(const struct live *self) {
    struct winsize screen;
    return ioctl(STDOUT_FILENO, TIOCGWINSZ, &screen) == 0 && screen.ws_row > 0 &&
           self->lines_since_heading + 2 >= screen.ws_row;
}

static bool is_shown(const struct live *self, size_t scope) {
    return scope == SYSTEM_SCOPE || was_chosen(self->run->job);
}

static bool live_batch(void *state, const struct batch *batch, struct error *err) {
    (void)batch, (void)err;
    struct live *self = state;
    for (size_t scope = 0; scope < MOST_SCOPES && is_shown(self, scope); scope++) {
        const struct plan *plan = scopes_plan_of(self->run->scopes, scope);
        if (plan)
            choose_columns(self, &plan->metrics);
    }
    return true;
}

static bool live_block(void *state, const struct block *block, struct error *err) {
    struct live *self = state;
    if (!is_shown(self, block->metrics->scope))
        return true;
    buffer_clear(&self->text);
    if (self->needs_heading || heading_left_the_screen(self)) {
        append_heading(self, false);
        append_heading(self, true);
        self->needs_heading = false;
        self->lines_since_heading = 0;
    }
    for (size_t row = 0; row < block->row_count; row++)
        append_row(self, block, row);
    self->lines_since_heading += block->row_count;
    set_stage(self->run, STAGE_PRINTING);
    if (self->text.failed)
        return error_no_memory(err);
    if (!write_all(STDOUT_FILENO, self->text.data, self->text.length))
        return error_errno(err, "standard output", "write it");
    set_stage(self->run, STAGE_READING);
    return true;
}

static const struct output live_output = {
    .open = live_open, .batch = live_batch, .block = live_block, .close = live_close};

/* The segment after the one that was done, or at first the one at `from_ns` or else the newest.
 * After the clock was set back there is none, and the open one takes its place. */
static const struct segment_name *next_segment(const segment_list *list, int64_t done_start_ns,
                                               int64_t from_ns) {
    bool wants_newest = done_start_ns == INT64_MIN && from_ns == INT64_MIN;
    int64_t now_ns = clock_wall_ns();
    const struct segment_name *found = NULL;
    ARRAY_EACH (segment, list) {
        const struct segment_name *name = &segment->name;
        bool is_later =
            name->start_ns > done_start_ns && name->start_ns <= now_ns && name->end_ns > from_ns;
        if (is_later && !wants_newest)
            return name;
        if (is_later || (segment_name_is_open(name) && name->start_ns != done_start_ns))
            found = name;
    }
    return found;
}

/* One that was finished since the listing is found again, under its new name. One that breaks off,
 * as when its collector was killed, does not end the following. */
static bool follow_segment(struct job job, const struct segment_name *name, int64_t *done_start_ns,
                           struct error *err) {
    char path[PATH_MAX], file_name[SEGMENT_NAME_SIZE], *operand = path;
    enum stage stage = STAGE_OPENING;
    snprintf(path, sizeof path, "%s/%s", job.operands.items[0],
             segment_name_format(name, file_name));
    job.operands = (string_list){.items = &operand, .count = 1};
    job.context = &stage;
    if (!pipeline_run(&job, err)) {
        if (interrupt_came() || stage == STAGE_PRINTING)
            return false;
        if (stage == STAGE_OPENING)
            return !path_exists(AT_FDCWD, "%s", path);
        log_error_as_warning(err);
    }
    *done_start_ns = name->start_ns;
    return true;
}

static bool follow_folder(const struct job *job, int folder_fd, const struct range *range,
                          struct error *err) {
    const char *folder = job->operands.items[0];
    segment_list list = {0};
    int64_t done_start_ns = INT64_MIN;
    bool going, said_waiting = false;
    while ((going = interrupt_check(err) && segment_folder_list(folder_fd, folder, &list, err))) {
        const struct segment_name *name = next_segment(&list, done_start_ns, range->from.ns);
        if (name && (name->start_ns >= range->to.ns ||
                     !(going = follow_segment(*job, name, &done_start_ns, err))))
            break;
        if (name)
            continue;
        if (done_start_ns == INT64_MIN && !said_waiting)
            log_note("waiting for collect to write a segment in %s", folder);
        said_waiting = true;
        poll(NULL, 0, PAUSE_MS);
    }
    free(list.items);
    return going;
}

static bool follow_requested(void) { return following; }

static bool check_usage(const struct job *job, const struct range *range, struct error *err) {
    if (job->operands.count > 1 || s3_is_url(job->operands.items[0]))
        return error_set(err, "--follow",
                         "it takes one file, one folder of segments, or - for standard input");
    if (job->outfile || job->formats_given)
        return error_set(err, "--follow", "it writes no files, so it takes no -o or --formats");
    return range_is_resolved(range) ||
           error_set(err, "--follow", "--from and --to must be times, or count back from now");
}

static bool follow_run(struct job *job, struct error *err) {
    struct range range = range_parse(job->from, job->to);
    if (!check_usage(job, &range, err)) {
        job->status = STATUS_USAGE;
        return false;
    }
    static const struct output *const outputs[] = {&live_output};
    enum stage stage;
    struct job live = *job;
    live.follow = true;
    live.outputs = outputs;
    live.output_count = COUNT_OF(outputs);
    live.context = &stage;
    const char *path = job->operands.items[0];
    int folder_fd = strcmp(path, "-") ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
    bool done =
        folder_fd < 0 ? pipeline_run(&live, err) : follow_folder(&live, folder_fd, &range, err);
    close_if_open(&folder_fd);
    return done || err->number == EPIPE;
}

const struct mode follow_mode = {
    .options = &options, .requested = follow_requested, .run = follow_run};
