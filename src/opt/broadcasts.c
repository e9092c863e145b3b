/* Broadcasts move towards the outputs, so that the work before them is done once. */
#include "opt/rules.h"

Value *merge_broadcasts(Node *node) {
    Value *x = operand_of(node->inputs[0], OP_BROADCAST);
    return x ? build_broadcast(x, &node->attrs.shape) : NULL;
}

Value *view_of_splat(Node *node) {
    Value *x = operand_of(node->inputs[0], OP_BROADCAST);
    if (!x || !shape_is_static(&x->type.shape) || value_max_elements(x) != 1)
        return NULL;
    return build_broadcast(build_reshape(x, &(Shape){0}), &node->results->type.shape);
}

Value *transpose_before_broadcast(Node *node) {
    Value *x = operand_of(node->inputs[0], OP_BROADCAST);
    return x ? build_broadcast(build_transpose(x, &node->attrs.order), &node->results->type.shape)
             : NULL;
}

static int skip_unit_axes(const Shape *shape, int axis) {
    while (axis < shape->rank && expr_is(shape->dims[axis], 1))
        axis++;
    return axis;
}

/* For a reshape that only adds and drops axes of size 1. */
Value *reshape_before_broadcast(Node *node) {
    Value *x = operand_of(node->inputs[0], OP_BROADCAST);
    if (!x)
        return NULL;
    const Shape *from = &node->inputs[0]->type.shape;
    Shape narrow = node->attrs.shape;
    int source = skip_unit_axes(from, 0);
    for (int axis = skip_unit_axes(&narrow, 0); axis < narrow.rank;
         axis = skip_unit_axes(&narrow, axis + 1)) {
        if (source == from->rank || from->dims[source] != narrow.dims[axis])
            return NULL;
        narrow.dims[axis] = value_dim(x, source);
        source = skip_unit_axes(from, source + 1);
    }
    if (source != from->rank)
        return NULL;
    return build_broadcast(build_reshape(x, &narrow), &node->attrs.shape);
}

Value *slice_before_broadcast(Node *node) {
    Value *x = operand_of(node->inputs[0], OP_BROADCAST);
    if (!x || value_max_elements(node->results) == 0)
        return NULL;
    Attrs narrow = node->attrs;
    for (int axis = 0; axis < value_rank(x); axis++) {
        if (!expr_is(value_dim(x, axis), 1))
            continue;
        narrow.slice.starts.dims[axis] = expr_const(node->graph->exprs, 0);
        narrow.slice.steps.at[axis] = 1;
        narrow.slice.sizes.dims[axis] = value_dim(x, axis);
    }
    return build_broadcast(
        build_slice(x, &narrow.slice.starts, &narrow.slice.steps, &narrow.slice.sizes),
        &node->results->type.shape);
}

Value *map_before_broadcast(Node *node) {
    Shape common = {0};
    for (int i = 0; i < node->input_count; i++) {
        const Value *x = operand_of(node->inputs[i], OP_BROADCAST);
        if (!x)
            return NULL;
        common = broadcast_shapes(node->graph, &common, &x->type.shape);
    }
    if (shape_equal(&common, &node->results->type.shape))
        return NULL;
    Value *inputs[3] = {NULL};
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = build_broadcast(behind_broadcast(node->inputs[i]), &common);
    return build_broadcast(rebuild(node, inputs), &node->results->type.shape);
}
