#include "catalog/formula.h"

#include <math.h>
#include <stdlib.h>

void formula_free(struct formula *self) {
    free(self->text);
    free(self->nodes);
    *self = (struct formula){0};
}

size_t formula_operand_count(enum formula_op op) {
    if (op < FORMULA_NEGATE)
        return 0;
    if (op < FORMULA_ADD)
        return 1;
    return op == FORMULA_IF ? 3 : 2;
}

double formula_apply(enum formula_op op, const double operands[3]) {
    double a = operands[0], b = formula_operand_count(op) == 2 ? operands[1] : 0;
    if (isnan(a) || isnan(b))
        return NAN;
    switch (op) {
    case FORMULA_NEGATE:
        return -a;
    case FORMULA_NOT:
        return a == 0;
    case FORMULA_ABS:
        return fabs(a);
    case FORMULA_ADD:
        return a + b;
    case FORMULA_SUBTRACT:
        return a - b;
    case FORMULA_MULTIPLY:
        return a * b;
    case FORMULA_DIVIDE:
        return b == 0 ? NAN : a / b;
    case FORMULA_MIN:
        return a < b ? a : b;
    case FORMULA_MAX:
        return a > b ? a : b;
    case FORMULA_LESS:
        return a < b;
    case FORMULA_LESS_EQUAL:
        return a <= b;
    case FORMULA_GREATER:
        return a > b;
    case FORMULA_GREATER_EQUAL:
        return a >= b;
    case FORMULA_EQUAL:
        return a == b;
    case FORMULA_NOT_EQUAL:
        return a != b;
    case FORMULA_AND:
        return a != 0 && b != 0;
    case FORMULA_OR:
        return a != 0 || b != 0;
    case FORMULA_IF:
        return operands[a != 0 ? 1 : 2];
    default:
        return NAN;
    }
}

static double evaluate_node(const struct formula *self, size_t index, formula_leaf *value_of,
                            void *context) {
    const struct formula_node *node = &self->nodes[index];
    size_t count = formula_operand_count(node->op);
    if (count == 0)
        return node->op == FORMULA_NUMBER ? node->number : value_of(node, context);
    double operands[3] = {0};
    for (size_t i = 0; i < count; i++)
        operands[i] = evaluate_node(self, node->operands[i], value_of, context);
    return formula_apply(node->op, operands);
}

double formula_evaluate(const struct formula *self, formula_leaf *value_of, void *context) {
    return self->count ? evaluate_node(self, self->count - 1, value_of, context) : NAN;
}
