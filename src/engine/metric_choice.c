#include "engine/metric_choice.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/text.h"
#include "catalog/data_file.h"
#include "engine/scores.h"
#include "import/tables/load.h"

static bool has_cpu_with_other_metrics(const struct recording *recording, const char *first,
                                       const struct cpu_id *cpu) {
    ARRAY_EACH (fact, &recording->facts) {
        if (!text_equals_any_case(fact->key, "cpu_id") || strcmp(fact->value, first) == 0)
            continue;
        struct cpu_id other;
        struct error unimportant;
        if (!cpu_id_parse(fact->value, &other, &unimportant) ||
            !data_file_builtins_agree("metrics", cpu, &other))
            return true;
    }
    return false;
}

/* One CPU's formulas would give wrong numbers from another's counts. */
static bool forget_cpu_if_changed(struct recording *recording, const char *first,
                                  struct cpu_id *cpu, struct error *err) {
    if (!has_cpu_with_other_metrics(recording, first, cpu))
        return true;
    *cpu = (struct cpu_id){0};
    return recording_add_warning(recording,
                                 "the host's CPU changed, so no CPU's own metrics are used. "
                                 "For those, read each part alone, with --from and --to") ||
           error_no_memory(err);
}

static bool find_cpu(const struct metric_choice *self, struct recording *recording,
                     struct cpu_id *cpu, struct error *err) {
    const char *text = self->cpu_id ?: recording_fact(recording, "cpu_id");
    if (!text)
        return true;
    if (cpu_id_parse(text, cpu, err))
        return self->cpu_id || forget_cpu_if_changed(recording, text, cpu, err);
    *cpu = (struct cpu_id){0};
    if (self->cpu_id) {
        snprintf(err->place, sizeof err->place, "--cpu-id");
        return false;
    }
    return recording_add_warning(recording,
                                 "its cpu_id is not understood (%s), so no CPU's own metrics are "
                                 "used. Give --cpu-id",
                                 err->cause) ||
           error_no_memory(err);
}

bool metric_choice_add_constant(const struct metric_choice *self, struct recording *recording,
                                struct error *err) {
    const struct constant *constant = &self->constant;
    return !constant->name || recording_set_constant(recording, constant->name, constant->value) ||
           error_no_memory(err);
}

static bool uses_builtin(const struct metric_choice *self) {
    return self->files.count == 0 || string_list_find(&self->files, BUILTIN_PATH) != NOT_FOUND;
}

bool metric_choice_load(const struct metric_choice *self, struct recording *recording,
                        struct metric_set *metrics, struct error *err) {
    struct cpu_id cpu = {0};
    return metric_choice_add_constant(self, recording, err) &&
           find_cpu(self, recording, &cpu, err) &&
           (!uses_builtin(self) || scores_add_metrics(recording, metrics, err)) &&
           metric_set_load(metrics, &self->files, &cpu, err);
}

static bool want_matches(const char *pattern, const struct metric_set *metrics, bool *wanted,
                         struct error *err) {
    struct nearest nearest = {.wanted = pattern};
    bool found = false;
    for (size_t i = 0; i < metrics->list.count; i++) {
        const struct metric *metric = &metrics->list.items[i];
        if (!metric->hidden)
            nearest_offer(&nearest, metric->name);
        if (metric_matches(metric, pattern))
            wanted[i] = found = true;
    }
    if (found)
        return true;
    error_set(err, "--metrics", "there is no metric \"%s\"", pattern);
    return nearest.best ? error_fix(err, "Did you mean %s?", nearest.best)
                        : error_fix(err, "--list shows them");
}

bool *metrics_wanted(const struct metric_set *metrics, const string_list *names,
                     struct error *err) {
    bool *wanted = allocate((metrics->list.count + 1) * sizeof *wanted, err);
    if (!wanted)
        return NULL;
    for (size_t i = 0; names->count == 0 && i < metrics->list.count; i++)
        wanted[i] = !metrics->list.items[i].hidden;
    ARRAY_EACH (pattern, names)
        if (!want_matches(*pattern, metrics, wanted, err)) {
            free(wanted);
            return NULL;
        }
    return wanted;
}
