/* Type rules of the ops that move elements without changing them. */
#include "ir/infer.h"

static _Noreturn void fail_shape(const Node *node, const char *action) {
    Context *ctx = node->graph->ctx;
    node_fail(node, TSM_INVALID, "cannot %s %s to %s", action,
              shape_string(ctx, &node->inputs[0]->type.shape),
              shape_string(ctx, &node->attrs.shape));
}

void infer_reshape(const Node *node, Type *result) {
    ExprPool *exprs = node->graph->exprs;
    const Shape *from = &node->inputs[0]->type.shape;
    const Shape *to = &node->attrs.shape;
    if (shape_product(exprs, from, 0, from->rank) != shape_product(exprs, to, 0, to->rank))
        fail_shape(node, "reshape");
    *result = (Type){node->inputs[0]->type.dtype, *to};
}

void infer_transpose(const Node *node, Type *result) {
    const Type *x = &node->inputs[0]->type;
    const Ints *order = &node->attrs.order;
    const char *rule = "the permutation must name each axis once";
    require(node, order->count == x->shape.rank, rule);
    bool named[MAX_RANK] = {false};
    for (int i = 0; i < order->count; i++) {
        require_axis(node, order->at[i]);
        require(node, !named[order->at[i]], rule);
        named[order->at[i]] = true;
    }
    *result = (Type){x->dtype, shape_permute(&x->shape, order)};
}

static bool is_outside(const Expr *index, const Expr *size) {
    return index->max < 0 || expr_sub(index, size)->min >= 0;
}

void infer_slice(const Node *node, Type *result) {
    const Type *x = &node->inputs[0]->type;
    const Shape *starts = &node->attrs.slice.starts;
    const Shape *sizes = &node->attrs.slice.sizes;
    const Ints *steps = &node->attrs.slice.steps;
    int rank = x->shape.rank;
    require(node, starts->rank == rank && sizes->rank == rank && steps->count == rank,
            "a slice needs a start, step and size for each axis");
    for (int axis = 0; axis < rank; axis++) {
        require(node, steps->at[axis] != 0, "a step cannot be 0");
        if (sizes->dims[axis]->max <= 0)
            continue;
        const Expr *first = starts->dims[axis];
        const Expr *last =
            expr_add(first, expr_muli(expr_addi(sizes->dims[axis], -1), steps->at[axis]));
        require(node,
                !is_outside(first, x->shape.dims[axis]) && !is_outside(last, x->shape.dims[axis]),
                "the slice lies outside the tensor");
    }
    *result = (Type){x->dtype, *sizes};
}

void infer_broadcast(const Node *node, Type *result) {
    const Shape *from = &node->inputs[0]->type.shape;
    const Shape *to = &node->attrs.shape;
    if (from->rank != to->rank)
        fail_shape(node, "broadcast");
    for (int axis = 0; axis < to->rank; axis++)
        if (from->dims[axis] != to->dims[axis] && !expr_is(from->dims[axis], 1))
            fail_shape(node, "broadcast");
    *result = (Type){node->inputs[0]->type.dtype, *to};
}

void infer_pad(const Node *node, Type *result) {
    const Shape *before = &node->attrs.pad.before;
    const Shape *after = &node->attrs.pad.after;
    *result = node->inputs[0]->type;
    require(node, node->inputs[1]->type.dtype == result->dtype && value_rank(node->inputs[1]) == 0,
            "the fill must be one element of the tensor's type");
    require(node, before->rank == result->shape.rank && after->rank == result->shape.rank,
            "each axis needs two pads");
    for (int axis = 0; axis < before->rank; axis++) {
        require(node, before->dims[axis]->max >= 0 && after->dims[axis]->max >= 0,
                "a pad cannot be negative");
        result->shape.dims[axis] =
            expr_add(result->shape.dims[axis], expr_add(before->dims[axis], after->dims[axis]));
    }
}

void infer_concat(const Node *node, Type *result) {
    int64_t axis = node->attrs.axis;
    require_axis(node, axis);
    *result = node->inputs[0]->type;
    for (int i = 1; i < node->input_count; i++) {
        Type piece = node->inputs[i]->type;
        const Expr *length = piece.shape.dims[axis];
        piece.shape.dims[axis] = result->shape.dims[axis];
        require(node, type_equal(&piece, result), "the pieces may differ only along the axis");
        result->shape.dims[axis] = expr_add(result->shape.dims[axis], length);
    }
}

void infer_gather(const Node *node, Type *result) {
    const Type *x = &node->inputs[0]->type;
    const Type *indices = &node->inputs[1]->type;
    require_axis(node, node->attrs.axis);
    require(node, indices->dtype == DTYPE_I32 || indices->dtype == DTYPE_I64,
            "indices must be int32 or int64");
    require(node,
            x->shape.dims[node->attrs.axis]->max > 0 || shape_max_elements(&indices->shape) == 0,
            "an empty axis has nothing to gather");
    *result = (Type){.dtype = x->dtype};
    for (int axis = 0; axis < x->shape.rank; axis++) {
        if (axis != node->attrs.axis)
            shape_push(&result->shape, x->shape.dims[axis]);
        else
            for (int i = 0; i < indices->shape.rank; i++)
                shape_push(&result->shape, indices->shape.dims[i]);
    }
}

void infer_update(const Node *node, Type *result) {
    infer_slice(node, result);
    require(node, type_equal(result, &node->inputs[1]->type), "the values must fill the slice");
    *result = node->inputs[0]->type;
}

void infer_scatter(const Node *node, Type *result) {
    const Value *indices = node->inputs[1];
    *result = node->inputs[0]->type;
    require(node,
            indices->type.dtype == DTYPE_I64 && value_rank(indices) >= 1 &&
                expr_is_const(value_dim(indices, -1)) &&
                value_dim(indices, -1)->constant <= result->shape.rank,
            "indices must be int64, with at most one for each axis along their last");
    int depth = (int)value_dim(indices, -1)->constant;
    Type values = {result->dtype, indices->type.shape};
    values.shape.rank--;
    bool has_places = shape_max_elements(&values.shape) > 0;
    for (int axis = 0; axis < result->shape.rank; axis++) {
        if (axis >= depth)
            shape_push(&values.shape, result->shape.dims[axis]);
        else
            require(node, !has_places || result->shape.dims[axis]->max > 0,
                    "an empty axis has no place to scatter to");
    }
    require(node, type_equal(&values, &node->inputs[2]->type), "the values do not fit the indices");
    Reduction kind = node->attrs.scatter.kind;
    require(node,
            !node->attrs.scatter.combines ||
                (kind < REDUCE_MEAN &&
                 dtype_is(result->dtype, function_info(reduction_function(kind))->takes)),
            "these elements cannot be combined that way");
}
