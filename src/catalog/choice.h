/* Which formula each metric uses, given the inputs at hand, and which inputs it then needs. The
 * evaluator, the SQL emitter and the counter planner all ask here, so they agree. */
#pragma once

#include "catalog/metrics.h"

enum input_state {
    INPUT_MISSING,
    INPUT_VARIES,   /* a column */
    INPUT_CONSTANT, /* `*value` is set; an `if` that it decides needs only the branch taken */
};

typedef enum input_state input_lookup(const char *name, double *value, void *context);

/* Fill in all but `chosen`, then call choice_make. */
struct choice {
    const struct metric_set *set; /* linked */
    input_lookup *lookup;
    void *context;
    const char *scope; /* metrics that are not valid in it get no formula; NULL allows all */
    const struct choice *system; /* answers system(NAME); NULL if this one does */
    struct chosen *chosen;
};

/* Each metric gets its first formula that has all its inputs; failing that, the first that lacks
 * them only in one branch of an `if`. False when memory ran out. */
bool choice_make(struct choice *self);
void choice_free(struct choice *self);

const struct formula *choice_formula(const struct choice *self, size_t metric); /* or NULL */
/* True if `formula`, such as a threshold, can have a value. */
bool choice_allows(const struct choice *self, const struct formula *formula);

/* Adds the names of the inputs in state `wanted` that `formula` needs: through other metrics, and
 * leaving out the branches that constants rule out. A metric without a chosen formula is followed
 * through its last one. What stands in system(...) is listed only if `with_system`. False when
 * memory ran out. */
bool choice_inputs(const struct choice *self, const struct formula *formula,
                   enum input_state wanted, bool with_system, struct names *inputs);
