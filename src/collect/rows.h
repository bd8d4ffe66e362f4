/* What a source writes to. A source reports the kernel's totals; differences, resets, bounds, sums
 * and CSV are handled here, once. A cell that is not set in a tick is empty, and an entity that no
 * source names in a tick is forgotten. Only a new entity allocates memory. */
#pragma once

#include "base/error.h"
#include "format/format.h"

struct rows; /* one source's columns, for all entities */
struct row;  /* one source's cells, for one entity; good until the end of the tick */

/* NULL when memory ran out. Every row_ function takes NULL and does nothing. */
struct row *rows_get(struct rows *rows, const char *scope, const char *id);
/* Likewise, but NULL unless an earlier source shows that entity in this tick. */
struct row *rows_find(struct rows *rows, const char *scope, const char *id);
struct row *rows_system(struct rows *rows);
/* A part was missed, so this tick's sums and the next one's would be short: neither is shown. */
void rows_spoil(struct rows *rows);
/* Gives a column that had an impossible value and was not given before, with the reason; or NULL.
 */
const char *rows_next_impossible(struct rows *rows, struct error *why);

/* `column` is an index into the source's own column list.
 * A gauge takes `value` as it is. A counter takes its total, and shows the increase since the tick
 * before: it is empty if that tick gave none, or if the total fell. */
void row_set(struct row *row, size_t column, uint64_t value);
/* For a total that starts again from zero when it reaches `period`. */
void row_set_wrapping(struct row *row, size_t column, uint64_t total, uint64_t period);
/* For a total that may dip a little without having been reset: a dip is an increase of zero. */
void row_set_unsteady(struct row *row, size_t column, uint64_t total);
void row_set_signed(struct row *row, size_t column, int64_t gauge);
/* Adds to this interval's cell as it is, with no difference taken. */
void row_add(struct row *row, size_t column, uint64_t amount);
/* Puts a value in place of this interval's cell. */
void row_replace(struct row *row, size_t column, uint64_t value);
/* Empties this interval's cell. A counter's total is still the next tick's baseline. */
void row_clear(struct row *row, size_t column);
/* Says that a cell which row_add fills has no value in this interval, so that its sums have none.
 */
void row_lack(struct row *row, size_t column);

/* This interval's cell, if it has a value. */
bool row_get(const struct row *row, size_t column, uint64_t *value);
/* The same for the entity's cell in any source's column. It searches, so it is slow. */
bool row_get_named(const struct row *row, const char *name, uint64_t *value);
/* How far `total` is below that of the tick before, or 0. Ask before setting it. */
uint64_t row_fall(const struct row *row, size_t column, uint64_t total);
static inline bool row_would_fall(const struct row *row, size_t column, uint64_t total) {
    return row_fall(row, column, total) > 0;
}
/* Empties the cells that are outside their bounds (format/known_columns.h). That happens to every
 * row anyway: call it to compute something from the cells first. */
void row_check(struct row *row);

/* Call these two before setting cells. */
void row_restart(struct row *row);   /* it is another entity under the old name: no baseline */
void row_from_zero(struct row *row); /* it began in this interval: every baseline is zero */

/* Adds the cells to another row of the same source. A sum is whole or empty: a counter that lacks
 * its increase empties it, and so does a device that came or went. A sum of CPUs is of those that
 * were online at both ends of the interval. */
void row_sum_into(struct row *row, struct row *total);
/* For a source that samples at a slower pace: in this tick, the entity's line has this dt_ns. */
void row_set_length(struct row *row, int64_t length_ns);
/* Keeps this source's cells out of this interval. They are still differenced, and can be summed. */
void row_hide(struct row *row);
/* A fact about the entity, for an `entity` line, which is written when it is new or has changed.
 * Reports show an entity by the key "name" where it has one. */
void row_describe(struct row *row, const char *key, const char *value);
