/* Composites that exporters spell out. */
#include "opt/rules.h"

/* x, if the value is the mean of x along the last axis alone. */
static Value *last_axis_mean_of(const Value *value) {
    const Node *node = value->node;
    if (node->op != OP_REDUCE || node->attrs.reduce.kind != REDUCE_MEAN ||
        node->attrs.reduce.axes.count != 1 ||
        node->attrs.reduce.axes.at[0] != value_rank(value) - 1)
        return NULL;
    return node->inputs[0];
}

/* x, if the value is x - mean(x). */
static Value *centered_of(const Value *value) {
    if (!value_is_map(value, FN_SUB))
        return NULL;
    Value *x = value->node->inputs[0];
    return last_axis_mean_of(behind_broadcast(value->node->inputs[1])) == x ? x : NULL;
}

static bool is_mean_square(const Value *value, const Value *x) {
    const Value *square = last_axis_mean_of(value);
    return square && value_is_map(square, FN_MUL) && square->node->inputs[0] == x &&
           square->node->inputs[1] == x;
}

/* Whether the value is sqrt(mean(x * x) + epsilon). */
static bool is_deviation(const Value *value, const Value *x, double *epsilon) {
    if (!value_is_map(value, FN_SQRT) || !value_is_map(value->node->inputs[0], FN_ADD))
        return false;
    Value *const *terms = value->node->inputs[0]->node->inputs;
    return (is_mean_square(terms[0], x) && is_splat_number(terms[1], epsilon)) ||
           (is_mean_square(terms[1], x) && is_splat_number(terms[0], epsilon));
}

/* Only the form that has a kernel, so that this may also run on a lowered graph. */
Value *recognize_layer_norm(Node *node) {
    if (node->attrs.map.function != FN_DIV || node->results->type.dtype != DTYPE_F32)
        return NULL;
    Value *x = centered_of(node->inputs[0]);
    double epsilon;
    if (!x || !is_deviation(behind_broadcast(node->inputs[1]), node->inputs[0], &epsilon))
        return NULL;
    return build_normalize(x, value_rank(x) - 1, epsilon, true);
}
