#include "postprocess/input/recording.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { MOST_DOUBTS = 50 };

static void pair_free(struct pair *pair) {
    free(pair->key);
    free(pair->value);
    free(pair->csv);
}

static bool pair_list_add(pair_list *list, const char *key, const char *value, const char *csv) {
    struct pair pair = {
        .key = strdup(key), .value = strdup(value), .csv = csv ? strdup(csv) : NULL};
    struct pair *slot = pair.key && pair.value && !csv == !pair.csv ? ARRAY_PUSH(list) : NULL;
    if (slot)
        *slot = pair;
    else
        pair_free(&pair);
    return slot != NULL;
}

static struct pair *pair_with(const pair_list *list, const char *key) {
    ARRAY_EACH (pair, list)
        if (strcmp(pair->key, key) == 0)
            return pair;
    return NULL;
}

bool pair_list_set(pair_list *list, const char *key, const char *value) {
    struct pair *pair = pair_with(list, key);
    if (!pair)
        return pair_list_add(list, key, value, NULL);
    char *copy = strdup(value);
    if (!copy)
        return false;
    free(pair->value);
    pair->value = copy;
    return true;
}

const char *pair_list_find(const pair_list *list, const char *key) {
    const struct pair *pair = pair_with(list, key);
    return pair ? pair->value : NULL;
}

void pair_list_free(pair_list *list) {
    ARRAY_EACH (pair, list)
        pair_free(pair);
    free(list->items);
    *list = (pair_list){0};
}

bool recording_init(struct recording *self) {
    *self = (struct recording){
        .start_ns = TIME_UNKNOWN, .interval_ns = TIME_UNKNOWN, .column_names.ignore_case = true};
    struct error unused;
    return recording_entity(self, SCOPE_SYSTEM, "", &unused) != NOT_FOUND;
}

void recording_free(struct recording *self) {
    free(self->columns.items);
    names_free(&self->column_names);
    ARRAY_EACH (constant, &self->constants)
        free(constant->name);
    free(self->constants.items);
    pair_list_free(&self->facts);
    for (size_t i = 0; i < self->scope_names.list.count; i++) {
        names_free(&self->scopes[i].ids);
        free(self->scopes[i].entities.items);
    }
    names_free(&self->scope_names);
    ARRAY_EACH (entity, &self->entities)
        pair_list_free(&entity->attributes);
    free(self->entities.items);
    ARRAY_EACH (mark, &self->marks)
        free(mark->text);
    free(self->marks.items);
    pair_list_free(&self->skipped);
    string_list_free(&self->doubts);
    names_free(&self->texts);
    *self = (struct recording){0};
}

static const char *intern(struct names *names, const char *text) {
    size_t number = names_add(names, text);
    return number == NOT_FOUND ? NULL : names->list.items[number];
}

bool recording_add_column(struct recording *self, const struct column *column, struct error *err) {
    if (!column->name[0])
        return error_set(err, NULL, "a column has no name");
    if (column_name_is_reserved(column->name))
        return error_set(err, NULL, "no column of numbers may be called \"%s\"", column->name);
    if (names_find(&self->column_names, column->name) != NOT_FOUND)
        return error_set(err, NULL, "two columns are called \"%s\"", column->name);
    if (self->columns.count == MOST_COLUMNS)
        return error_set(err, NULL, "there are more than %d columns", MOST_COLUMNS);

    bool grouped = column->group && column->group[0];
    struct column copy = {.kind = column->kind,
                          .unit = intern(&self->texts, column->unit ? column->unit : ""),
                          .group = grouped ? intern(&self->texts, column->group) : NULL};
    if (!copy.unit || (grouped && !copy.group) ||
        !ARRAY_RESERVE(&self->columns, self->columns.count + 1) ||
        !(copy.name = intern(&self->column_names, column->name)))
        return error_no_memory(err);
    self->columns.items[self->columns.count++] = copy;
    return true;
}

static struct constant *constant_named(const struct recording *self, const char *name) {
    ARRAY_EACH (constant, &self->constants)
        if (strcasecmp(constant->name, name) == 0)
            return constant;
    return NULL;
}

const struct constant *recording_constant(const struct recording *self, const char *name) {
    return constant_named(self, name);
}

bool recording_set_constant(struct recording *self, const char *name, double value) {
    struct constant *constant = constant_named(self, name);
    if (!constant) {
        char *copy = strdup(name);
        if (!copy || !(constant = ARRAY_PUSH(&self->constants))) {
            free(copy);
            return false;
        }
        constant->name = copy;
    }
    constant->value = value;
    return true;
}

bool recording_add_fact(struct recording *self, const char *key, const char *value) {
    return pair_list_add(&self->facts, key, value, NULL);
}

bool recording_add_fact_as(struct recording *self, const char *key, const char *value,
                           const char *csv) {
    return pair_list_add(&self->facts, key, value, csv);
}

void recording_drop_fact(struct recording *self, const char *key) {
    size_t kept = 0;
    ARRAY_EACH (fact, &self->facts) {
        if (strcmp(fact->key, key) == 0)
            pair_free(fact);
        else
            self->facts.items[kept++] = *fact;
    }
    self->facts.count = kept;
}

const char *recording_fact(const struct recording *self, const char *key) {
    return pair_list_find(&self->facts, key);
}

bool recording_add_mark(struct recording *self, int64_t time_ns, const char *text) {
    size_t place = 0;
    for (size_t end = self->marks.count; place < end;) {
        size_t middle = (place + end) / 2;
        if (self->marks.items[middle].time_ns > time_ns)
            end = middle;
        else
            place = middle + 1;
    }
    for (size_t i = place; i > 0 && self->marks.items[i - 1].time_ns == time_ns; i--)
        if (strcmp(self->marks.items[i - 1].text, text) == 0)
            return true;
    char *copy = strdup(text);
    if (!copy || !ARRAY_PUSH(&self->marks)) {
        free(copy);
        return false;
    }
    struct mark *mark = &self->marks.items[place];
    memmove(mark + 1, mark, (self->marks.count - 1 - place) * sizeof *mark);
    *mark = (struct mark){.time_ns = time_ns, .text = copy};
    return true;
}

bool recording_add_skipped(struct recording *self, const char *name, const char *reason) {
    ARRAY_EACH (pair, &self->skipped)
        if (strcmp(pair->key, name) == 0 && strcmp(pair->value, reason) == 0)
            return true;
    return pair_list_add(&self->skipped, name, reason, NULL);
}

bool recording_add_doubt(struct recording *self, const char *format, ...) {
    char text[1024] = "there are more doubts about the data than are listed here";
    va_list arguments;
    va_start(arguments, format);
    if (self->doubts.count < MOST_DOUBTS)
        vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    return string_list_find(&self->doubts, text) != NOT_FOUND ||
           string_list_add(&self->doubts, text);
}

static bool add_entity(struct recording *self, const char *scope_name, const char *id,
                       struct error *err) {
    if (self->entities.count == MOST_ENTITIES) {
        error_set(err, NULL, "there are more than %d processes, containers and other entities",
                  MOST_ENTITIES);
        return error_fix(err, "Read fewer segments at a time");
    }
    if (self->scope_names.list.count == MOST_SCOPES &&
        names_find(&self->scope_names, scope_name) == NOT_FOUND)
        return error_set(err, NULL, "there are more than %d scopes", MOST_SCOPES);
    struct entity entity = {.scope = names_add(&self->scope_names, scope_name)};
    if (entity.scope == NOT_FOUND)
        return error_no_memory(err);
    struct scope *scope = &self->scopes[entity.scope];
    entity.number = scope->entities.count;
    if (!ARRAY_RESERVE(&scope->entities, entity.number + 1) ||
        !ARRAY_RESERVE(&self->entities, self->entities.count + 1) ||
        !(entity.id = intern(&scope->ids, id)))
        return error_no_memory(err);
    scope->entities.items[scope->entities.count++] = self->entities.count;
    self->entities.items[self->entities.count++] = entity;
    return true;
}

size_t recording_entity(struct recording *self, const char *scope, const char *id,
                        struct error *err) {
    size_t known = names_find(&self->scope_names, scope);
    size_t number = known == NOT_FOUND ? NOT_FOUND : names_find(&self->scopes[known].ids, id);
    if (number != NOT_FOUND)
        return self->scopes[known].entities.items[number];
    return add_entity(self, scope, id, err) ? self->entities.count - 1 : NOT_FOUND;
}

const struct entity *recording_entity_in(const struct recording *self, size_t scope,
                                         size_t number) {
    return &self->entities.items[self->scopes[scope].entities.items[number]];
}
