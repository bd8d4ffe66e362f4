#include "collect/rows.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "collect/table_private.h"

static uint64_t tick_of(const struct row *row) { return row->rows->table->tick; }

struct row *rows_get(struct rows *rows, const char *scope, const char *id) {
    struct table_entity *entity = table_entity(rows->table, scope, id);
    struct row *row = entity ? entity->rows[rows->number] : NULL;
    if (entity && !row)
        row = calloc(1, sizeof *row + rows->column_count * sizeof(struct cell));
    if (!row) {
        rows_spoil(rows);
        return NULL;
    }
    entity->rows[rows->number] = row;
    entity->named_tick = rows->table->tick;
    row->first_tick = row->first_tick ?: rows->table->tick;
    row->rows = rows;
    row->entity = entity;
    row->named_tick = rows->table->tick;
    return row;
}

struct row *rows_find(struct rows *rows, const char *scope, const char *id) {
    const struct table_entity *entity = table_find(rows->table, scope, id);
    for (size_t source = 0; entity && source < rows->number; source++) {
        const struct row *row = entity->rows[source];
        if (row && row->named_tick == tick_of(row) && row->hidden_tick != tick_of(row))
            return rows_get(rows, scope, id);
    }
    return NULL;
}

void rows_spoil(struct rows *rows) { rows->spoiled_tick = rows->table->tick + 1; }

struct row *rows_system(struct rows *rows) {
    return rows_get(rows, SCOPE_SYSTEM, "");
}

static void set_value(struct row *row, size_t column, uint64_t value) {
    struct cell *cell = &row->cells[column];
    cell->value = value;
    cell->value_tick = tick_of(row);
    cell->negative = false;
}

/* Stores the total. If the tick before gave one too, returns true and that one. */
static bool swap_total(struct row *row, size_t column, uint64_t total, uint64_t *before) {
    if (!row)
        return false;
    struct cell *cell = &row->cells[column];
    bool known = cell->total_tick + 1 == tick_of(row);
    *before = cell->total;
    cell->total = total;
    cell->total_tick = tick_of(row);
    return known;
}

static const struct column *column_of(const struct rows *rows, size_t column) {
    return &rows->table->columns.items[rows->first_column + column];
}

static void note_fall(const struct row *row, size_t column, uint64_t fall) {
    ARRAY_EACH (check, &row->rows->checks)
        if (check->column == column && isnan(check->impossible))
            check->impossible = -(double)fall;
}

void row_set(struct row *row, size_t column, uint64_t value) {
    if (!row)
        return;
    uint64_t before;
    if (column_of(row->rows, column)->kind == COLUMN_GAUGE)
        set_value(row, column, value);
    else if (!swap_total(row, column, value, &before))
        return;
    else if (value >= before)
        set_value(row, column, value - before);
    else
        note_fall(row, column, before - value);
}

void row_set_wrapping(struct row *row, size_t column, uint64_t total, uint64_t period) {
    uint64_t before;
    if (!swap_total(row, column, total, &before))
        return;
    /* A fall of under half the period is a reset or a glitch: as a wrap it would be enormous. */
    if (total >= before)
        set_value(row, column, total - before);
    else if (before <= period && before - total > period / 2)
        set_value(row, column, period - before + total);
    else
        note_fall(row, column, before - total);
}

void row_set_unsteady(struct row *row, size_t column, uint64_t total) {
    uint64_t before;
    if (swap_total(row, column, total, &before))
        set_value(row, column, total > before ? total - before : 0);
}

void row_set_signed(struct row *row, size_t column, int64_t gauge) {
    if (!row)
        return;
    set_value(row, column, gauge < 0 ? -(uint64_t)gauge : (uint64_t)gauge);
    row->cells[column].negative = gauge < 0;
}

void row_add(struct row *row, size_t column, uint64_t amount) {
    uint64_t so_far = 0;
    row_get(row, column, &so_far);
    if (row)
        set_value(row, column, so_far + amount);
}

void row_replace(struct row *row, size_t column, uint64_t value) {
    if (row)
        set_value(row, column, value);
}

void row_clear(struct row *row, size_t column) {
    if (row)
        row->cells[column].value_tick = 0;
}

void row_lack(struct row *row, size_t column) {
    if (row)
        row->cells[column].total_tick = tick_of(row);
}

bool row_get(const struct row *row, size_t column, uint64_t *value) {
    if (!row || row->cells[column].value_tick != tick_of(row))
        return false;
    *value = row->cells[column].value;
    return true;
}

bool row_get_named(const struct row *row, const char *name, uint64_t *value) {
    if (!row)
        return false;
    const struct interval_table *table = row->rows->table;
    ARRAY_EACH (each, &table->sources) {
        const struct rows *rows = *each;
        for (size_t i = 0; i < rows->column_count; i++)
            if (strcmp(table->columns.items[rows->first_column + i].name, name) == 0)
                return row_get(row->entity->rows[rows->number], i, value);
    }
    return false;
}

uint64_t row_fall(const struct row *row, size_t column, uint64_t total) {
    if (!row || row->cells[column].total_tick + 1 != tick_of(row))
        return 0;
    return row->cells[column].total > total ? row->cells[column].total - total : 0;
}

static bool is_cpu(const struct row *row) { return strcmp(row->entity->scope, SCOPE_CPU) == 0; }

void row_check(struct row *row) {
    if (!row || !row->rows->checks.count || row->checked_tick == tick_of(row))
        return;
    struct rows *rows = row->rows;
    uint64_t tick = tick_of(row);
    row->checked_tick = tick;
    double *values = rows->checked_cells;
    for (size_t i = 0; i < rows->column_count; i++) {
        const struct cell *cell = &row->cells[i];
        double size = cell->value_tick == tick ? (double)cell->value : NAN;
        values[i] = cell->negative ? -size : size;
    }
    struct bounded_row bounded = {.cells = values,
                                  .length_ns = (double)rows->table->length_ns,
                                  .cpus = is_cpu(row) ? 1 : (double)rows->table->cpus};
    if (bounds_hold(&rows->checks, bounded))
        return;
    bounds_apply(&rows->checks, bounded);
    for (size_t i = 0; i < rows->column_count; i++)
        if (isnan(values[i]))
            row_clear(row, i);
}

const char *rows_next_impossible(struct rows *rows, struct error *why) {
    ARRAY_EACH (check, &rows->checks) {
        if (check->was_reported || isnan(check->impossible))
            continue;
        check->was_reported = true;
        const struct column *column = column_of(rows, check->column);
        if (check->impossible < 0 && column->kind == COLUMN_COUNTER)
            error_set(why, NULL, "the kernel's count fell; such cells are empty");
        else
            error_set(why, NULL, "the kernel gave %.15g, which is %s; such cells are empty",
                      check->impossible, bound_check_reason(check));
        return column->name;
    }
    return NULL;
}

void row_restart(struct row *row) {
    for (size_t i = 0; row && i < row->rows->column_count; i++)
        row->cells[i].total_tick = 0;
}

void row_from_zero(struct row *row) {
    for (size_t i = 0; row && i < row->rows->column_count; i++) {
        row->cells[i].total = 0;
        row->cells[i].total_tick = tick_of(row) - 1;
    }
}

static void empty_sum(struct row *total, size_t column) {
    total->cells[column].partial_tick = (uint32_t)tick_of(total);
    row_clear(total, column);
}

/* Of an empty cell: false if the row never has that column, or has nothing to add yet. */
static bool lacks_part(const struct row *row, const struct cell *cell) {
    if (row->first_tick == tick_of(row))
        return cell->total > 0 && !is_cpu(row);
    return cell->total_tick || cell->value;
}

void row_sum_into(struct row *row, struct row *total) {
    if (!row || !total)
        return;
    row_check(row);
    uint64_t tick = tick_of(row);
    row->summed_tick = tick;
    for (size_t i = 0; i < row->rows->column_count; i++) {
        const struct cell *cell = &row->cells[i];
        if (total->cells[i].partial_tick == (uint32_t)tick)
            continue;
        if (cell->value_tick == tick)
            row_add(total, i, cell->value);
        else if (lacks_part(row, cell))
            empty_sum(total, i);
    }
}

void row_end_tick(struct row *row) {
    const struct rows *rows = row->rows;
    if (row->named_tick == tick_of(row)) {
        row_check(row);
        return;
    }
    struct row *system = rows->table->system ? rows->table->system->rows[rows->number] : NULL;
    if (!system || row->summed_tick + 1 != tick_of(row) || is_cpu(row))
        return;
    /* What it counted before it went is unknown. */
    for (size_t i = 0; i < rows->column_count; i++)
        if (row->cells[i].total > 0)
            empty_sum(system, i);
}

void row_set_length(struct row *row, int64_t length_ns) {
    if (!row)
        return;
    row->entity->own_length_ns = length_ns;
    row->entity->own_length_tick = tick_of(row);
}

void row_hide(struct row *row) {
    if (row)
        row->hidden_tick = tick_of(row);
}

static struct fact *fact_named(struct table_entity *entity, const char *key) {
    ARRAY_EACH (fact, &entity->facts)
        if (strcmp(fact->key, key) == 0)
            return fact;
    return NULL;
}

void row_describe(struct row *row, const char *key, const char *value) {
    if (!row)
        return;
    struct fact *fact = fact_named(row->entity, key);
    if (fact && strcmp(fact->value, value) == 0)
        return;
    struct fact fresh = {.key = strdup(key), .value = strdup(value)};
    bool is_copied = fresh.key && fresh.value;
    if (is_copied && !fact)
        fact = ARRAY_PUSH(&row->entity->facts);
    if (is_copied && fact) {
        struct fact old = *fact;
        *fact = fresh;
        fresh = old;
    }
    free(fresh.key);
    free(fresh.value);
}
