#include "postprocess/input/saved_row.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "postprocess/input/cell_time.h"

static bool blame_column(struct error *err, const char *name) {
    size_t length = strlen(err->cause);
    snprintf(err->cause + length, sizeof err->cause - length, " (column %s)", name);
    return false;
}

static bool read_number(struct saved_rows *self, size_t field, const char *name, size_t line_number,
                        double *value, struct error *err) {
    const char *text = fields_raw(&self->fields, field);
    if (!cell_number(text, &self->style, value, err))
        return blame_column(err, name);
    if (!self->style.rounded || self->said_rounded)
        return true;
    self->said_rounded = true;
    return recording_add_doubt(
               self->recording,
               "%s:%zu: numbers such as %s (column %s) seem to have been rounded by "
               "a spreadsheet; results are only as exact as they are",
               self->file, line_number, text, name) ||
           error_no_memory(err);
}

/* People add a column for their remarks. */
static bool read_cell(struct saved_rows *self, size_t column, size_t line_number, double *cell,
                      struct error *err) {
    const struct column_field *field = &self->heading->fields.items[column];
    const char *name = self->recording->columns.items[column].name;
    if (read_number(self, field->index, name, line_number, cell, err))
        return true;
    *cell = NAN;
    return field->was_added && err->number == 0 &&
           (recording_add_doubt(self->recording,
                                "%s: cells of the column %s that are not numbers count as empty",
                                self->file, name) ||
            error_no_memory(err));
}

static bool check_field_count(struct saved_rows *self, size_t line_number, struct error *err) {
    size_t wanted = self->heading->field_count;
    if (self->fields.used > wanted)
        return error_set(err, NULL, "the row has %zu fields, but only %zu columns are named",
                         self->fields.used, wanted);
    if (self->fields.count >= wanted || self->said_short)
        return true;
    self->said_short = true;
    return recording_add_doubt(self->recording,
                               "%s:%zu: the row has %zu fields of %zu; in such rows the rest count "
                               "as not measured",
                               self->file, line_number, self->fields.count, wanted) ||
           error_no_memory(err);
}

static bool read_entity(struct saved_rows *self, struct plain_row *row, struct error *err) {
    const size_t *fixed = self->heading->fixed;
    char *scope = text_trim(fields_text(&self->fields, fixed[FIELD_SCOPE]));
    for (char *at = scope; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    row->id = fields_text(&self->fields, fixed[FIELD_ID]);
    row->scope = fixed[FIELD_SCOPE] == NOT_FOUND ? SCOPE_SYSTEM : scope;
    if (fixed[FIELD_SCOPE] == NOT_FOUND && *row->id)
        return error_set(err, NULL, "there is no \"scope\" column to say what \"%s\" is", row->id);
    /* In a file with a space after each separator, ids have one too. */
    if (*fields_raw(&self->fields, fixed[FIELD_SCOPE]) == ' ')
        row->id = text_trim(fields_text(&self->fields, fixed[FIELD_ID]));
    if (!*row->scope)
        return error_set(err, NULL, "the row has no scope");
    return !scope[strspn(scope, "abcdefghijklmnopqrstuvwxyz0123456789_-")] ||
           recording_add_doubt(self->recording,
                               "%s: the scope \"%s\" looks mistyped; its rows are reported apart",
                               self->file, scope) ||
           error_no_memory(err);
}

bool saved_row_parse(struct saved_rows *self, const char *line, size_t line_number,
                     struct plain_row *row, double *cells, struct error *err) {
    const struct heading *heading = self->heading;
    const char blank[] = {heading->separator, ' ', '\t', '"', '\0'};
    row->scope = NULL;
    if (!line[strspn(line, blank)])
        return true;
    self->style.separator = heading->separator;
    if (!fields_split(&self->fields, line, heading->separator, err) ||
        !check_field_count(self, line_number, err))
        return false;
    const char *time = fields_raw(&self->fields, heading->fixed[FIELD_TIME]);
    if (!cell_time(time, row->time_ns, &row->time_ns, err))
        return blame_column(err, "time");

    /* dt_ns comes first: it is long enough to show how the file separates thousands. */
    double length;
    if (!read_number(self, heading->fixed[FIELD_LENGTH], "dt_ns", line_number, &length, err))
        return false;
    if (length < 0 || length > LONGEST_INTERVAL_NS)
        return error_set(err, NULL, "no interval is %.15g ns long (column dt_ns)", length);
    row->length_ns = isnan(length) ? TIME_UNKNOWN : llround(length);

    for (size_t i = 0; i < heading->fields.count; i++)
        if (!read_cell(self, i, line_number, &cells[i], err))
            return false;
    return read_entity(self, row, err);
}
