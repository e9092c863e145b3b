/* Movements that merge, cancel or turn into cheaper ones. */
#include "opt/rules.h"

/* Whether a node that keeps its operand's shape changes the elements all the same. */
static bool acts_in_place(const Node *node) {
    for (int axis = 0; node->op == OP_SLICE && axis < value_rank(node->results); axis++)
        if (node->attrs.slice.steps.at[axis] != 1 && !expr_is(value_dim(node->results, axis), 1))
            return true;
    return false;
}

Value *drop_idle_movement(Node *node) {
    return type_equal(&node->inputs[0]->type, &node->results->type) && !acts_in_place(node)
               ? node->inputs[0]
               : NULL;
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

Value *merge_pads(Node *node) {
    const Node *inner = node->inputs[0]->node;
    if (inner->op != OP_PAD || inner->inputs[1] != node->inputs[1])
        return NULL;
    Shape before = node->attrs.pad.before;
    Shape after = node->attrs.pad.after;
    for (int axis = 0; axis < before.rank; axis++) {
        before.dims[axis] = expr_add(before.dims[axis], inner->attrs.pad.before.dims[axis]);
        after.dims[axis] = expr_add(after.dims[axis], inner->attrs.pad.after.dims[axis]);
    }
    return build_pad(inner->inputs[0], node->inputs[1], &before, &after);
}
