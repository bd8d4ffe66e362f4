#include "engine/merge/description.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

bool scope_comes_and_goes(const char *scope) {
    static const char *const fixed[] = {SCOPE_SYSTEM, SCOPE_SOCKET, SCOPE_NODE, SCOPE_CORE,
                                        SCOPE_CPU};
    for (size_t i = 0; i < COUNT_OF(fixed); i++)
        if (strcmp(scope, fixed[i]) == 0)
            return false;
    return true;
}

static bool take_first(struct recording *merged, const struct recording *part) {
    merged->format = part->format;
    merged->start_ns = part->start_ns;
    merged->interval_ns = part->interval_ns;
    ARRAY_EACH (fact, &part->facts)
        if (!recording_add_fact_as(merged, fact->key, fact->value, fact->csv))
            return false;
    return true;
}

static bool differs(const struct recording *merged, const struct recording *part, const char *key) {
    const char *first = recording_fact(merged, key), *other = recording_fact(part, key);
    return first && other && strcmp(first, other) != 0;
}

static bool add_cpu_ids(struct recording *merged, const struct recording *part) {
    ARRAY_EACH (fact, &part->facts) {
        bool is_new = text_equals_any_case(fact->key, "cpu_id");
        ARRAY_EACH (known, &merged->facts)
            is_new = is_new && strcmp(known->value, fact->value) != 0;
        if (is_new && !recording_add_fact(merged, fact->key, fact->value))
            return false;
    }
    return true;
}

static bool take_later(struct recording *merged, const struct recording *part) {
    if (part->interval_ns != TIME_UNKNOWN &&
        (merged->interval_ns == TIME_UNKNOWN || part->interval_ns < merged->interval_ns))
        merged->interval_ns = part->interval_ns;
    if (differs(merged, part, "boot_id"))
        recording_drop_fact(merged, "boot_id");
    return add_cpu_ids(merged, part) &&
           (recording_fact(merged, "host") ||
            recording_add_warning(merged,
                                  "files that name no host are taken to be of the same one"));
}

static bool add_column(struct recording *merged, const struct column *column, bool is_described,
                       const char *file, struct error *err) {
    size_t known = names_find(&merged->column_names, column->name);
    if (known == NOT_FOUND) {
        if (recording_add_column(merged, column, err))
            return true;
        snprintf(err->place, sizeof err->place, "%s", file);
        return false;
    }
    const struct column *first = &merged->columns.items[known];
    if (first->histogram.family && column->histogram.family &&
        first->histogram.upper_ns != column->histogram.upper_ns) {
        error_set(err, file, "its column %s is another bucket than in an earlier file",
                  column->name);
        return error_fix(err, "Read the two apart, or with --compare");
    }
    if (!is_described || (first->kind == column->kind && (!*first->unit || !*column->unit ||
                                                          strcmp(first->unit, column->unit) == 0)))
        return true;
    error_set(err, file, "its column %s is a %s in \"%s\", but an earlier file's is a %s in \"%s\"",
              column->name, column_kind_name(column->kind), column->unit,
              column_kind_name(first->kind), first->unit);
    return error_fix(err, "Read the two apart, or with --compare");
}

static bool add_constant(struct recording *merged, const struct constant *constant,
                         const char *file, struct error *err) {
    const struct constant *first = recording_constant(merged, constant->name);
    if (!first)
        return recording_set_constant(merged, constant->name, constant->value) ||
               error_no_memory(err);
    return first->value == constant->value ||
           add_column(merged, &(struct column){.name = constant->name, .kind = COLUMN_GAUGE}, false,
                      file, err);
}

bool description_add_header(struct recording *merged, const struct recording *part,
                            const char *file, struct error *err) {
    bool taken = merged->format ? take_later(merged, part) : take_first(merged, part);
    if (!taken)
        return error_no_memory(err);
    merged->imported |= part->imported;
    merged->was_saved_again |= part->was_saved_again;
    merged->kinds_lost |= part->kinds_lost;
    ARRAY_EACH (column, &part->columns)
        if (!add_column(merged, column, !merged->kinds_lost, file, err))
            return false;
    ARRAY_EACH (constant, &part->constants)
        if (!add_constant(merged, constant, file, err))
            return false;
    return true;
}

size_t description_add_entity(struct recording *merged, const struct recording *part, size_t own,
                              struct error *err) {
    const struct entity *entity = &part->entities.items[own];
    size_t index =
        recording_entity(merged, part->scope_names.list.items[entity->scope], entity->id, err);
    if (index == NOT_FOUND)
        return NOT_FOUND;
    ARRAY_EACH (pair, &entity->attributes)
        if (!recording_describe(merged, index, pair->key, pair->value)) {
            error_no_memory(err);
            return NOT_FOUND;
        }
    return index;
}

/* CPUs are described for the topology's sake, with rows or without. */
static bool is_worth_describing(const struct recording *merged, const struct recording *part,
                                const struct entity *entity, bool of_all) {
    const char *scope = part->scope_names.list.items[entity->scope];
    return entity->attributes.count > 0 &&
           (of_all || !scope_comes_and_goes(scope) ||
            recording_find_entity(merged, scope, entity->id) != NOT_FOUND);
}

bool description_add_remarks(struct recording *merged, const struct recording *part,
                             bool of_all_entities, struct error *err) {
    for (size_t i = 0; i < part->entities.count; i++)
        if (is_worth_describing(merged, part, &part->entities.items[i], of_all_entities) &&
            description_add_entity(merged, part, i, err) == NOT_FOUND)
            return false;
    bool added = true;
    ARRAY_EACH (mark, &part->marks)
        added &= recording_add_mark(merged, mark->time_ns, mark->text);
    ARRAY_EACH (death, &part->deaths)
        added &= recording_add_death(merged, death);
    ARRAY_EACH (pair, &part->skipped)
        added &= recording_add_skipped(merged, pair->key, pair->value);
    ARRAY_EACH (warning, &part->warnings)
        added &= recording_add_warning(merged, "%s", *warning);
    return added || error_no_memory(err);
}

/* A file that placed its events in other groups still has NAME for the merged NAME@GROUP. */
static size_t column_of_event(const struct column *merged, const struct recording *part) {
    const char *at = strrchr(merged->name, '@');
    char event[256];
    if (!at || !merged->group || strcmp(at + 1, merged->group) != 0)
        return NOT_FOUND;
    snprintf(event, sizeof event, "%.*s", (int)(at - merged->name), merged->name);
    return names_find(&part->column_names, event);
}

struct column_origin description_origin(const struct column *merged, const struct recording *part) {
    size_t column = names_find(&part->column_names, merged->name);
    if (column == NOT_FOUND)
        column = column_of_event(merged, part);
    const struct constant *constant =
        column == NOT_FOUND ? recording_constant(part, merged->name) : NULL;
    return (struct column_origin){.column = column, .fill = constant ? constant->value : NAN};
}
