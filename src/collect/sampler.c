#include "collect/sampler.h"

#include <string.h>

#include "base/clock.h"
#include "base/text.h"
#include "collect/device_filter.h"

bool sampler_check_names(const string_list *names, struct error *err) {
    ARRAY_EACH (name, names) {
        struct nearest nearest = {.wanted = *name};
        const struct source *const *source = sources;
        for (; *source && strcmp((*source)->name, *name) != 0; source++)
            nearest_offer(&nearest, (*source)->name);
        if (*source)
            continue;
        error_set(err, "--sources", "there is no source \"%s\"", *name);
        if (nearest.best)
            return error_fix(err, "Did you mean %s? --list shows them all", nearest.best);
        return error_fix(err, "--list shows them all");
    }
    return true;
}

static bool is_wanted(const struct source *source, const struct context *context,
                      const string_list *names) {
    if (source == sources[0] || (source->requested && source->requested(context)))
        return true;
    if (names->count)
        return string_list_find(names, source->name) != NOT_FOUND;
    if (source->only_on_request)
        return source->checked_unasked && context->checking && !context->foreign_root;
    return true;
}

/* Sources that have the very same list of columns write to the same cells. */
static struct rows *rows_for(struct sampler *self, struct column_list columns, struct error *err) {
    for (const struct open_source *open = self->sources; open < self->sources + self->source_count;
         open++)
        if (open->rows && columns.count && open->source->columns.items == columns.items)
            return open->rows;
    return table_add_columns(self->table, columns, err);
}

static bool open_source(struct sampler *self, const struct source *source, struct error *err) {
    struct context *context = self->context;
    struct open_source *open = &self->sources[self->source_count++];
    *open = (struct open_source){.source = source, .first_skipped = context->skipped.count};
    open->state = source->open(context, err);
    if (!open->state) {
        if (source->essential)
            return false;
        context_skip(context, source->name, err);
    } else if (source->sample) {
        open->rows = rows_for(self, source_columns(source, open->state), err);
        if (!open->rows)
            return false;
    }
    open->end_skipped = context->skipped.count;
    return true;
}

bool sampler_open(struct sampler *self, struct context *context, const string_list *names,
                  struct error *err) {
    *self = (struct sampler){.context = context, .table = table_new()};
    if (!self->table)
        return error_no_memory(err);
    for (const struct source *const *source = sources; *source; source++) {
        bool wanted = is_wanted(*source, context, names);
        context->perf_targets |= wanted && (*source)->counts_perf_targets;
        context->reads_proc_stat |= wanted && (*source)->reads_proc_stat;
    }
    for (const struct source *const *source = sources; *source; source++)
        if (is_wanted(*source, context, names) && !open_source(self, *source, err))
            return false;
    return true;
}

bool sampler_start(struct sampler *self, struct error *err) {
    for (struct open_source *open = self->sources; open < self->sources + self->source_count;
         open++) {
        const struct source *source = open->source;
        if (!open->state || !source->start || source->start(open->state, open->rows, err))
            continue;
        if (source->essential)
            return false;
        context_skip(self->context, source->name, err);
        open->rows = NULL;
    }
    return true;
}

static void explain_impossible(struct context *context, struct rows *rows) {
    struct error why;
    for (const char *column = rows_next_impossible(rows, &why); column;
         column = rows_next_impossible(rows, &why))
        context_skip(context, column, &why);
}

void sampler_sample(struct sampler *self) {
    self->context->samples++;
    topology_refresh(&self->context->topology);
    self->context->tick_began_ns = clock_monotonic_ns();
    table_begin_tick(self->table, self->context->tick_began_ns, self->context->topology.cpus.count);
    for (struct open_source *open = self->sources; open < self->sources + self->source_count;
         open++) {
        struct error err;
        if (open->rows && !open->source->sample(open->state, open->rows, &err))
            context_skip(self->context, open->source->name, &err);
    }
    table_end_tick(self->table);
    for (size_t i = 0; self->context->last_sample && i < self->source_count; i++)
        if (self->sources[i].rows && self->sources[i].source->finish)
            self->sources[i].source->finish(self->sources[i].state);
    for (size_t i = 0; i < self->source_count; i++)
        if (self->sources[i].rows)
            explain_impossible(self->context, self->sources[i].rows);
    if (self->context->samples == 1)
        device_filter_warn_of_unmatched();
}

void sampler_close(struct sampler *self) {
    /* Backwards, since a source may use one that opened before it. */
    for (size_t i = self->source_count; i-- > 0;)
        if (self->sources[i].state && self->sources[i].source->close)
            self->sources[i].source->close(self->sources[i].state);
    table_free(self->table);
}
