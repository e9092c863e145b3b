/* Transposes sink towards the outputs, where they meet and cancel. Whether or not one does, the
 * ops that it passes then work in the order in which their operands lie in memory. */
#include "opt/rules.h"

/* NULL unless the value is a transpose done at run time. */
static const Ints *order_of(const Value *value) {
    return value->node->op == OP_TRANSPOSE && !value->is_constant ? &value->node->attrs.order
                                                                  : NULL;
}

static bool is_undone_by(const Value *value, const Ints *order) {
    if (!order_of(value))
        return false;
    Ints both = permutation_compose(order_of(value), order);
    return permutation_is_identity(&both);
}

/* Whether the value can be had transposed without a new transpose of its size at run time. */
static bool transposes_freely(const Value *value, const Ints *order) {
    return value->is_constant || value->node->op == OP_BROADCAST || is_undone_by(value, order);
}

static Value *transposed(Value *value, const Ints *order) {
    if (is_undone_by(value, order))
        return value->node->inputs[0];
    Shape shape = shape_permute(&value->type.shape, order);
    return build_broadcast(build_transpose(behind_broadcast(value), order), &shape);
}

static Value **transposed_inputs(const Node *node, const Ints *order) {
    Value **inputs = NEW_ARRAY(node->graph->ctx, Value *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = transposed(node->inputs[i], order);
    return inputs;
}

/* The transpose that all the operands can give up, or NULL. */
static const Ints *shared_order(const Node *node) {
    const Ints *order = NULL;
    for (int i = 0; i < node->input_count && !order; i++)
        order = order_of(node->inputs[i]);
    if (!order)
        return NULL;
    Ints inverse = permutation_inverse(order);
    for (int i = 0; i < node->input_count; i++)
        if (!transposes_freely(node->inputs[i], &inverse))
            return NULL;
    return order;
}

Value *sink_transpose_through_map(Node *node) {
    const Ints *order = shared_order(node);
    if (!order)
        return NULL;
    Ints inverse = permutation_inverse(order);
    return build_transpose(rebuild(node, transposed_inputs(node, &inverse)), order);
}

Value *sink_transpose_through_concat(Node *node) {
    const Ints *order = shared_order(node);
    if (!order)
        return NULL;
    Ints inverse = permutation_inverse(order);
    Value *joined = build_concat(transposed_inputs(node, &inverse), node->input_count,
                                 (int)order->at[node->attrs.axis]);
    return build_transpose(joined, order);
}

Value *sink_transpose_through_reduce(Node *node) {
    const Ints *order = order_of(node->inputs[0]);
    if (!order)
        return NULL;
    bool is_reduced[MAX_RANK] = {false};
    for (int i = 0; i < node->attrs.reduce.axes.count; i++)
        is_reduced[order->at[node->attrs.reduce.axes.at[i]]] = true;
    Ints axes = {0};
    for (int axis = 0; axis < order->count; axis++)
        if (is_reduced[axis])
            axes.at[axes.count++] = axis;
    Value *x = node->inputs[0]->node->inputs[0];
    return build_transpose(build_reduce(node->attrs.reduce.kind, x, &axes), order);
}

Value *sink_transpose_through_slice(Node *node) {
    const Ints *order = order_of(node->inputs[0]);
    if (!order)
        return NULL;
    Ints inverse = permutation_inverse(order);
    Shape starts = shape_permute(&node->attrs.slice.starts, &inverse);
    Ints steps = permutation_compose(&node->attrs.slice.steps, &inverse);
    Shape sizes = shape_permute(&node->attrs.slice.sizes, &inverse);
    Value *x = node->inputs[0]->node->inputs[0];
    return build_transpose(build_slice(x, &starts, &steps, &sizes), order);
}

Value *sink_transpose_through_pad(Node *node) {
    const Ints *order = order_of(node->inputs[0]);
    if (!order)
        return NULL;
    Ints inverse = permutation_inverse(order);
    Shape before = shape_permute(&node->attrs.pad.before, &inverse);
    Shape after = shape_permute(&node->attrs.pad.after, &inverse);
    Value *x = node->inputs[0]->node->inputs[0];
    return build_transpose(build_pad(x, node->inputs[1], &before, &after), order);
}

/* A transpose that could not sink, for one operand in another layout, is met from below: two
 * transposes become one, on that operand. */
Value *cancel_transposes_around_map(Node *node) {
    const Value *x = node->inputs[0];
    const Node *map = x->node;
    if (map->op != OP_MAP || value_is_map(x, FN_COPY) || x->use_count != 1)
        return NULL;
    bool cancels = false;
    int new_transposes = 0;
    for (int i = 0; i < map->input_count; i++) {
        cancels |= is_undone_by(map->inputs[i], &node->attrs.order);
        new_transposes += !transposes_freely(map->inputs[i], &node->attrs.order);
    }
    if (!cancels || new_transposes > 1)
        return NULL;
    node->graph->origin = map->origin;
    return rebuild(map, transposed_inputs(map, &node->attrs.order));
}
