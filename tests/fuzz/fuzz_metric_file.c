/* Metric files in every format, formulas included, and then all that walks them. */
#include <string.h>

#include "base/decode.h"
#include "catalog/choice.h"

static enum input_state look_up(const char *name, double *value, void *context) {
    (void)context;
    *value = 2;
    return (enum input_state)(strlen(name) % 3);
}

static double one(const struct formula_node *node, void *context) {
    (void)node;
    (void)context;
    return 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t length) {
    struct error err;
    struct buffer text = {0};
    struct metric_set set = {0};
    struct choice choice = {.set = &set, .lookup = look_up};
    struct names inputs = {0};
    struct cpu_id cpu = cpu_id_from_midr(0x410fd493);
    bool ok = decode_text("f", (const char *)bytes, length, &text, &err) &&
              metric_set_add_text(&set, "f", buffer_text(&text), &cpu, &err) &&
              metric_set_link(&set, &err) && choice_make(&choice);
    for (size_t i = 0; ok && i < set.list.count; i++) {
        const struct formula *formula = set.list.items[i].formulas.items;
        formula_evaluate(formula, one, NULL);
        metric_set_tma_level(&set, i);
        choice_inputs(&choice, formula, INPUT_VARIES, true, &inputs);
    }
    names_free(&inputs);
    choice_free(&choice);
    metric_set_free(&set);
    buffer_free(&text);
    return 0;
}
