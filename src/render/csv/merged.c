#include "render/csv/merged.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "format/pack.h"
#include "format/writer.h"

struct merged_file {
    const struct recording *recording;
    int64_t interval_ns; /* the nominal one */
    char path[PATH_MAX];
    int fd;
    struct compressor *packer;
    struct buffer text;
    bool has_header;
    int64_t end_ns;
    uint64_t revision;          /* of the attributes that were written */
    const char *rounded_column; /* the first with an integer that a double may not hold */
};

static bool create(struct merged_file *self, struct staging *staging, struct error *err) {
    if (self->recording->kinds_lost)
        return error_set(err, self->path,
                         "the input's # lines were lost, and a recording must say which columns "
                         "are gauges");
    self->fd = staging_create(staging, self->path, "", err);
    if (self->fd < 0)
        return false;
    self->packer = packer_open(self->fd, self->path);
    return self->packer || error_no_memory(err);
}

struct merged_file *merged_file_open(const char *path, const struct recording *recording,
                                     int64_t period_ns, struct staging *staging,
                                     struct error *err) {
    struct merged_file *self = allocate(sizeof *self, err);
    if (!self)
        return NULL;
    bool is_coarser = period_ns > 0 && period_ns > recording->interval_ns;
    self->recording = recording;
    self->interval_ns = is_coarser ? period_ns : recording->interval_ns;
    self->fd = -1;
    text_copy(self->path, sizeof self->path, path);
    if (create(self, staging, err))
        return self;
    merged_file_close(self);
    return NULL;
}

void merged_file_close(struct merged_file *self) {
    if (!self)
        return;
    packer_close(self->packer);
    close_if_open(&self->fd);
    buffer_free(&self->text);
    free(self);
}

static void append_fact(struct buffer *text, const struct pair *fact) {
    /* These describe one segment, and point to a file beside it. */
    if (strcmp(fact->key, "layout") == 0 || strcmp(fact->key, "sched_events") == 0)
        return;
    buffer_append_text(text, "# ");
    csv_append_text(text, fact->key);
    if (fact->csv) {
        buffer_append_text(text, fact->csv);
    } else {
        buffer_append_char(text, ',');
        csv_append_text(text, fact->value);
    }
    buffer_append_char(text, '\n');
}

static void append_header(struct merged_file *self, const struct interval *first) {
    const struct recording *recording = self->recording;
    struct buffer *text = &self->text;
    buffer_printf(text, "# " RECORDING_MAGIC ",%d\n", RECORDING_VERSION);
    ARRAY_EACH (fact, &recording->facts)
        append_fact(text, fact);
    if (first->time_ns != TIME_UNKNOWN && first->length_ns != TIME_UNKNOWN)
        recording_append_timed(text, "start", first->time_ns - first->elapsed_ns, NULL);
    else if (recording->start_ns != TIME_UNKNOWN)
        recording_append_timed(text, "start", recording->start_ns, NULL);
    if (self->interval_ns != TIME_UNKNOWN)
        buffer_printf(text, "# interval_ns,%" PRId64 "\n", self->interval_ns);
    ARRAY_EACH (constant, &recording->constants)
        if (names_find(&recording->column_names, constant->name) == NOT_FOUND)
            recording_append_constant(text, constant->name, constant->value);
    ARRAY_EACH (column, &recording->columns)
        recording_append_column(text, column);
    recording_append_heading(text, recording->columns.items, recording->columns.count);
    buffer_append_char(text, '\n');
}

/* Not every integer from 2^53 up has a double, but each one of 15 digits and then zeros has its
 * own. Gives 0 if `cell` is no such number. */
static int64_t large_round_integer(double cell) {
    if (fabs(cell) < 0x1p53 || !(fabs(cell) < 9e18))
        return 0;
    int64_t step = 10;
    while (fabs(cell) / (double)step >= 1e15)
        step *= 10;
    int64_t round = llround(cell / (double)step) * step;
    return (double)round == cell ? round : 0;
}

/* With as many digits as it takes to read the same number back. */
static void append_cell(struct buffer *text, double cell) {
    buffer_append_char(text, ',');
    if (isnan(cell))
        return;
    if (fabs(cell) < 0x1p63 && cell == (double)(int64_t)cell) {
        buffer_append_signed(text, large_round_integer(cell) ?: (int64_t)cell);
        return;
    }
    char digits[32];
    snprintf(digits, sizeof digits, "%.15g", cell);
    if (strtod(digits, NULL) != cell)
        snprintf(digits, sizeof digits, "%.17g", cell);
    buffer_append_text(text, digits);
}

static void append_row(struct merged_file *self, const struct batch *batch, int64_t time_ns,
                       size_t index) {
    const struct recording *recording = self->recording;
    const struct batch_row *row = &batch->rows.items[index];
    const struct entity *entity = &recording->entities.items[row->entity];
    struct buffer *text = &self->text;
    char time[TIMESTAMP_SIZE];
    buffer_append_text(text, time_ns == TIME_UNKNOWN ? "" : timestamp_format(time_ns, time));
    buffer_append_char(text, ',');
    if (row->length_ns != TIME_UNKNOWN)
        buffer_append_signed(text, row->length_ns);
    buffer_append_char(text, ',');
    csv_text_field(text, recording->scope_names.list.items[entity->scope]);
    csv_append_text(text, entity->id);
    const double *cells = batch_cells(batch, index);
    for (size_t i = 0; i < batch->column_count; i++) {
        append_cell(text, cells[i]);
        if (fabs(cells[i]) >= 0x1p53 && !self->rounded_column && !large_round_integer(cells[i]))
            self->rounded_column = recording->columns.items[i].name;
    }
    buffer_append_char(text, '\n');
}

static bool flush(struct merged_file *self, bool is_last, struct error *err) {
    if (self->text.failed)
        return error_no_memory(err);
    if (!packer_write(self->packer, self->text.data, self->text.length, is_last))
        return staging_refuse(self->path, "", err);
    buffer_clear(&self->text);
    return true;
}

/* They stand before their entities' rows, so that a reader knows each name in time. */
static void append_new_attributes(struct merged_file *self) {
    const struct recording *recording = self->recording;
    if (self->revision == recording->revision)
        return;
    ARRAY_EACH (entity, &recording->entities) {
        if (entity->revision <= self->revision)
            continue;
        ARRAY_EACH (pair, &entity->attributes)
            recording_append_metadata(&self->text, "entity",
                                      recording->scope_names.list.items[entity->scope], entity->id,
                                      pair->key, pair->value, NULL);
    }
    self->revision = recording->revision;
}

bool merged_file_add(struct merged_file *self, const struct batch *batch, struct error *err) {
    ARRAY_EACH (interval, &batch->intervals) {
        if (!self->has_header)
            append_header(self, interval);
        self->has_header = true;
        append_new_attributes(self);
        self->end_ns = interval->time_ns;
        size_t system = batch_system_row(batch, interval);
        for (size_t i = interval->first_row; i < interval->first_row + interval->row_count; i++)
            if (i != system)
                append_row(self, batch, interval->time_ns, i);
        if (system != NOT_FOUND)
            append_row(self, batch, interval->time_ns, system);
    }
    append_new_attributes(self);
    return flush(self, false, err);
}

bool merged_file_finish(struct merged_file *self, struct error *err) {
    const struct recording *recording = self->recording;
    struct buffer *text = &self->text;
    append_new_attributes(self);
    ARRAY_EACH (mark, &recording->marks)
        recording_append_timed(text, "mark", mark->time_ns, mark->text);
    ARRAY_EACH (death, &recording->deaths)
        death_append(text, death);
    ARRAY_EACH (pair, &recording->skipped)
        recording_append_metadata(text, "skipped", pair->key, pair->value, NULL);
    if (self->end_ns == TIME_UNKNOWN)
        recording_append_metadata(text, "end", "", "merged", NULL);
    else
        recording_append_timed(text, "end", self->end_ns, "merged");
    if (self->rounded_column)
        log_warning("%s: integers from 2^53 up, as in the column %s, are exact to 15 digits only",
                    self->path, self->rounded_column);
    /* Whoever compacts segments deletes them next, so this must be on the disk by then. */
    return flush(self, true, err) && (fsync(self->fd) == 0 || staging_refuse(self->path, "", err));
}
