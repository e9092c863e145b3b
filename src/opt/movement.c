/* Movements that merge, cancel or turn into cheaper ones. */
#include "opt/rules.h"

Value *drop_idle_movement(Node *node) {
    return type_equal(&node->inputs[0]->type, &node->results->type) ? node->inputs[0] : NULL;
}

Value *merge_reshapes(Node *node) {
    Value *x = operand_of(node->inputs[0], OP_RESHAPE);
    return x ? build_reshape(x, &node->attrs.shape) : NULL;
}

Value *merge_transposes(Node *node) {
    Value *x = operand_of(node->inputs[0], OP_TRANSPOSE);
    if (!x)
        return NULL;
    Ints order = permutation_compose(&node->inputs[0]->node->attrs.order, &node->attrs.order);
    return build_transpose(x, &order);
}

/* Moving axes of size 1 moves no data. */
Value *transpose_to_reshape(Node *node) {
    const Ints *order = &node->attrs.order;
    int64_t previous = -1;
    for (int axis = 0; axis < order->count; axis++) {
        if (expr_is(value_dim(node->results, axis), 1))
            continue;
        if (order->at[axis] < previous)
            return NULL;
        previous = order->at[axis];
    }
    return build_reshape(node->inputs[0], &node->results->type.shape);
}

/* An index that could be out of range stays a gather, which reports it. */
Value *gather_to_slice(Node *node) {
    int axis = (int)node->attrs.axis;
    const Expr *size = value_dim(node->inputs[0], axis);
    Scalar index;
    if (node->inputs[1]->node->op != OP_CONSTANT || !is_splat(node->inputs[1], &index) ||
        size->min <= 0 || index.i >= size->min || index.i < -size->min)
        return NULL;
    const Expr *start = index.i < 0 ? expr_addi(size, index.i) : expr_const(size->pool, index.i);
    Value *slice = build_slice_axis(node->inputs[0], axis, start, expr_const(size->pool, 1));
    return build_reshape(slice, &node->results->type.shape);
}
