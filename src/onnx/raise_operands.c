/* Leaves out the broadcasts that an operator does by itself. */
#include "onnx/raise.h"

typedef struct Operand {
    Value *value;
    Shape shape;
} Operand;

static Shape without_leading_ones(const Shape *shape, int least_rank) {
    Shape trimmed = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (trimmed.rank > 0 || !expr_is(shape->dims[axis], 1) || axis >= shape->rank - least_rank)
            shape_push(&trimmed, shape->dims[axis]);
    return trimmed;
}

/* Whether NumPy's rules would do what the value's node does. */
static bool is_implied(const Value *value, int rank, int whole_rank) {
    Op op = value->node->op;
    const Value *x = op == OP_BROADCAST || op == OP_RESHAPE ? value->node->inputs[0] : NULL;
    if (!x || value_rank(x) > rank || value_rank(x) < whole_rank)
        return false;
    for (int axis = 1; axis <= whole_rank; axis++)
        if (value_dim(x, -axis) != value_dim(value, -axis))
            return false;
    Shape from = without_leading_ones(&x->type.shape, 0);
    Shape to = without_leading_ones(&value->type.shape, 0);
    return op == OP_BROADCAST || shape_equal(&from, &to);
}

/* Runtimes fuse a bias or a scale only if it has no axes to spare. */
static Operand narrowed(Raiser *raiser, Value *value, int whole_rank) {
    for (int rank = value_rank(value); is_implied(value, rank, whole_rank);)
        value = value->node->inputs[0];
    const Shape *shape = &value->type.shape;
    return (Operand){value, can_store_reshaped(raiser, value)
                                ? without_leading_ones(shape, whole_rank)
                                : *shape};
}

Shape implicit_shape(Raiser *raiser, Value *value) {
    return narrowed(raiser, value, 0).shape;
}

Edge *implicit_operand(Raiser *raiser, Value *value) {
    Operand operand = narrowed(raiser, value, 0);
    return edge_as(raiser, operand.value, &operand.shape);
}

static bool reach_leading_axes(const Operand *operands, int count, const Value *full,
                               int whole_rank) {
    for (int back = whole_rank + 1; back <= value_rank(full); back++) {
        bool is_reached = false;
        for (int i = 0; i < count; i++) {
            const Shape *shape = &operands[i].shape;
            is_reached |=
                back <= shape->rank && shape->dims[shape->rank - back] == value_dim(full, -back);
        }
        if (!is_reached)
            return false;
    }
    return true;
}

/* Gives one operand its rank back, a constant if there is one, and failing that all its elements.
 */
static void restore_axes(Raiser *raiser, Value *const *values, Operand *operands, int count,
                         int whole_rank) {
    int chosen = 0;
    for (int i = 0; i < count; i++)
        if (can_store_reshaped(raiser, operands[i].value))
            chosen = i;
    Shape *shape = &operands[chosen].shape;
    Shape longer = {0};
    while (longer.rank + shape->rank < value_rank(values[0]))
        shape_push(&longer, expr_const(raiser->graph->exprs, 1));
    for (int axis = 0; axis < shape->rank; axis++)
        shape_push(&longer, shape->dims[axis]);
    *shape = longer;
    if (!reach_leading_axes(operands, count, values[0], whole_rank)) {
        operands[chosen] = narrowed(raiser, values[chosen], whole_rank);
        operands[0] = (Operand){values[0], values[0]->type.shape};
    }
}

void implicit_operands(Raiser *raiser, Value *const *values, int count, int whole_rank,
                       Edge **edges) {
    Operand operands[MAX_ARITY] = {0};
    for (int i = 0; i < count; i++)
        operands[i] = narrowed(raiser, values[i], whole_rank);
    if (!reach_leading_axes(operands, count, values[0], whole_rank))
        restore_axes(raiser, values, operands, count, whole_rank);
    for (int i = 0; i < count; i++)
        edges[i] = edge_as(raiser, operands[i].value, &operands[i].shape);
}
