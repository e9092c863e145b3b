/* Reshapes, transposes and broadcasts, in forms that need few symbolic sizes at run time. */
#include "onnx/raise.h"

static const Expr *constant(const Raiser *raiser, int64_t value) {
    return expr_const(raiser->graph->exprs, value);
}

/* Whether `longer` is `shorter` with axes of size 1 added, which are then stored in `axes`. */
static bool adds_unit_axes(const Shape *shorter, const Shape *longer, Ints *axes) {
    int next = 0;
    *axes = (Ints){0};
    for (int axis = 0; axis < longer->rank; axis++) {
        if (next < shorter->rank && shorter->dims[next] == longer->dims[axis])
            next++;
        else if (expr_is(longer->dims[axis], 1))
            axes->at[axes->count++] = axis;
        else
            return false;
    }
    return next == shorter->rank;
}

static Edge *emit_with_axes(Raiser *raiser, const char *op, Edge *x, const Ints *axes) {
    if (raiser->opset >= 13)
        return EMIT(raiser->draft, op, x, draft_ints(raiser->draft, axes->at, axes->count));
    Message attributes = {{raiser->ctx}};
    attribute_ints(&attributes, "axes", axes->at, axes->count);
    return EMIT_WITH(raiser->draft, &attributes, op, x);
}

static Edge *raise_flatten(Raiser *raiser, const Value *x, const Shape *to) {
    ExprPool *exprs = raiser->graph->exprs;
    if (to->rank != 2 || !schema_allows(raiser->draft, "Flatten", x->type.dtype))
        return NULL;
    for (int axis = 1; axis < value_rank(x); axis++) {
        if (shape_product(exprs, &x->type.shape, 0, axis) != to->dims[0] ||
            shape_product(exprs, &x->type.shape, axis, value_rank(x)) != to->dims[1])
            continue;
        Message attributes = {{raiser->ctx}};
        attribute_int(&attributes, "axis", axis);
        return EMIT_WITH(raiser->draft, &attributes, "Flatten", edge_of(raiser, x));
    }
    return NULL;
}

static bool is_own_size(const Value *x, const Shape *to, int axis) {
    return axis < value_rank(x) && value_dim(x, axis) == to->dims[axis];
}

/* The axis that is best given as -1, or -1. No other size may be 0 then. */
static int axis_to_infer(const Value *x, const Shape *to) {
    int best = -1;
    for (int axis = 0; axis < to->rank; axis++) {
        const Expr *size = to->dims[axis];
        if (size->min < 1) {
            for (int other = axis + 1; other < to->rank; other++)
                if (to->dims[other]->min < 1)
                    return -1;
            return is_own_size(x, to, axis) ? -1 : axis;
        }
        if (!expr_is_const(size) && !is_own_size(x, to, axis) &&
            (best < 0 || size->parts > to->dims[best]->parts))
            best = axis;
    }
    return best;
}

/* Before opset 14, no size in the list can mean 0. So the tensor passes through a larger one. */
static Value *reshape_never_empty(const Raiser *raiser, Value *x, const Shape *to) {
    ExprPool *exprs = raiser->graph->exprs;
    Shape larger = {0};
    for (int axis = 0; axis < to->rank; axis++)
        shape_push(&larger, expr_max(to->dims[axis], constant(raiser, 1)));
    const Expr *count = shape_product(exprs, to, 0, to->rank);
    const Expr *missing = expr_sub(shape_product(exprs, &larger, 0, larger.rank), count);
    x = build_reshape(x, &(Shape){1, {count}});
    x = build_reshape(pad_axis(x, number_like(x, 0), 0, constant(raiser, 0), missing), &larger);
    for (int axis = 0; axis < to->rank; axis++)
        x = build_slice_axis(x, axis, constant(raiser, 0), to->dims[axis]);
    return x;
}

static Edge *emit_reshape(Raiser *raiser, Value *x, const Shape *to) {
    int inferred = axis_to_infer(x, to);
    Shape list = *to;
    bool needs_zero = false;
    bool may_be_empty = false;
    for (int axis = 0; axis < to->rank; axis++) {
        const Expr *size = to->dims[axis];
        if (axis == inferred)
            list.dims[axis] = constant(raiser, -1);
        else if (is_own_size(x, to, axis))
            list.dims[axis] = expr_is_const(size) ? size : constant(raiser, 0);
        else
            needs_zero |= size->min < 1;
        may_be_empty |= size->min < 1;
    }
    if (needs_zero && raiser->opset < 14)
        return edge_of(raiser, reshape_never_empty(raiser, x, to));
    if (needs_zero || (!shape_is_static(&list) && !may_be_empty && sizes_are_at_hand(raiser, to)))
        list = *to;
    Message attributes = {{raiser->ctx}};
    if (needs_zero)
        attribute_int(&attributes, "allowzero", 1);
    Edge *sizes = sizes_edge(raiser, list.dims, list.rank);
    return EMIT_WITH(raiser->draft, &attributes, "Reshape", edge_of(raiser, x), sizes);
}

Edge *raise_reshape(Raiser *raiser, const Node *node) {
    static Raising *const patterns[] = {raise_dropped_axes, raise_indexing, raise_vector_product};
    Value *x = node->inputs[0];
    const Shape *to = &node->attrs.shape;
    if (shape_equal(&x->type.shape, to) || (can_store_reshaped(raiser, x) && shape_is_static(to)))
        return edge_as(raiser, x, to);
    Edge *edge = NULL;
    for (int i = 0; i < COUNT_OF(patterns) && !edge; i++)
        edge = patterns[i](raiser, node);
    if (edge)
        return edge;
    Ints axes;
    if (adds_unit_axes(&x->type.shape, to, &axes))
        return emit_with_axes(raiser, "Unsqueeze", edge_of(raiser, x), &axes);
    offer_sizes(raiser, x);
    edge = raise_flatten(raiser, x, to);
    if (!edge && adds_unit_axes(to, &x->type.shape, &axes))
        return emit_with_axes(raiser, "Squeeze", edge_of(raiser, x), &axes);
    edge = edge ? edge : emit_reshape(raiser, x, to);
    offer_sizes(raiser, node->results);
    return edge;
}

Edge *raise_transpose(Raiser *raiser, const Node *node) {
    Edge *x = edge_of(raiser, node->inputs[0]);
    if (permutation_is_identity(&node->attrs.order))
        return x;
    Message attributes = {{raiser->ctx}};
    attribute_ints(&attributes, "perm", node->attrs.order.at, node->attrs.order.count);
    return EMIT_WITH(raiser->draft, &attributes, "Transpose", x);
}

Edge *raise_broadcast(Raiser *raiser, const Node *node) {
    Draft *draft = raiser->draft;
    const Shape *to = &node->attrs.shape;
    Value *x = without_broadcast(node->inputs[0]);
    DType dtype = x->type.dtype;
    Scalar element;
    if (shape_equal(&x->type.shape, to))
        return edge_of(raiser, x);
    if (value_is_splat(x, &element) && schema_allows(draft, "ConstantOfShape", dtype)) {
        Message attributes = {{raiser->ctx}};
        attribute_element(&attributes, "value", dtype, element);
        Edge *sizes = sizes_edge(raiser, to->dims, to->rank);
        return draft_node(draft, "ConstantOfShape", dtype, &sizes, 1, &attributes);
    }
    bool has_expand = raiser->opset >= 8;
    Shape from = has_expand ? implicit_shape(raiser, x) : x->type.shape;
    Shape repeats = *to;
    for (int back = 1; back <= from.rank; back++)
        if (from.dims[from.rank - back] == to->dims[to->rank - back])
            repeats.dims[to->rank - back] = constant(raiser, 1);
    if (has_expand && !shape_is_static(&repeats) && sizes_are_at_hand(raiser, to))
        repeats = *to;
    Edge *sizes = sizes_edge(raiser, repeats.dims, repeats.rank);
    return has_expand ? EMIT(draft, "Expand", implicit_operand(raiser, x), sizes)
                      : EMIT(draft, "Tile", edge_of(raiser, x), sizes);
}
