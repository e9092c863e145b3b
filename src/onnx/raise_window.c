/* Convolution and pooling. */
#include "onnx/raise.h"

static bool all_are(const int64_t *values, int count, int64_t value) {
    for (int i = 0; i < count; i++)
        if (values[i] != value)
            return false;
    return true;
}

/* ONNX Runtime refuses a pool whose pads reach the kernel's size. */
static bool has_plain_pads(const Window *window, bool is_pool) {
    for (int i = 0; i < 2 * window->rank; i++) {
        const Expr *pad = (i % 2 ? window->after : window->before)[i / 2];
        if (!expr_is_const(pad) || (is_pool && pad->constant >= window->kernel[i / 2]))
            return false;
    }
    return true;
}

/* Moves the window's pads into a node of their own. */
static Value *pad_apart(Value *x, Value *fill, Window *window) {
    const Expr *zero = expr_const(x->node->graph->exprs, 0);
    Shape before = {2, {zero, zero}};
    Shape after = before;
    for (int axis = 0; axis < window->rank; axis++) {
        shape_push(&before, window->before[axis]);
        shape_push(&after, window->after[axis]);
        window->before[axis] = window->after[axis] = zero;
    }
    return build_pad(x, fill, &before, &after);
}

static Message window_attributes(Context *ctx, const Window *window) {
    int rank = window->rank;
    int64_t pads[2 * MAX_SPATIAL_RANK] = {0};
    for (int axis = 0; axis < rank; axis++) {
        pads[axis] = window->before[axis]->constant;
        pads[rank + axis] = window->after[axis]->constant;
    }
    Message attributes = {{ctx}};
    attribute_ints(&attributes, "kernel_shape", window->kernel, rank);
    attribute_ints(&attributes, "strides", window->stride, rank);
    if (!all_are(pads, 2 * rank, 0))
        attribute_ints(&attributes, "pads", pads, 2 * rank);
    if (!all_are(window->dilation, rank, 1))
        attribute_ints(&attributes, "dilations", window->dilation, rank);
    return attributes;
}

Edge *raise_conv(Raiser *raiser, const Node *node) {
    Window window = node->attrs.conv.window;
    Value *x = node->inputs[0];
    offer_sizes(raiser, x);
    if (!has_plain_pads(&window, false))
        x = pad_apart(x, number_like(x, 0), &window);
    Message attributes = window_attributes(raiser->ctx, &window);
    if (node->attrs.conv.groups != 1)
        attribute_int(&attributes, "group", node->attrs.conv.groups);
    Edge *bias = node->input_count == 3 ? edge_of(raiser, node->inputs[2]) : NULL;
    return EMIT_WITH(raiser->draft, &attributes, "Conv", edge_of(raiser, x),
                     edge_of(raiser, node->inputs[1]), bias);
}

static bool rounds_up(const Node *pool) {
    const Window *window = &pool->attrs.pool.window;
    for (int axis = 0; axis < window->rank; axis++)
        if (window_output_size(window, axis, value_dim(pool->inputs[0], axis + 2), false) !=
            value_dim(pool->results, axis + 2))
            return true;
    return false;
}

/* Joins the taps of each window. The pads hold `fill`; an overhang past them adds nothing. */
static Value *join_taps(Raiser *raiser, const Node *pool, Value *x, Scalar fill) {
    Window window = pool->attrs.pool.window;
    Reduction kind = pool->attrs.pool.kind;
    DType dtype = x->type.dtype;
    ExprPool *exprs = raiser->graph->exprs;
    Value *nothing = build_scalar(raiser->graph, dtype, reduction_identity(kind, dtype));
    x = pad_apart(x, build_scalar(raiser->graph, dtype, fill), &window);
    for (int axis = 0; axis < window.rank; axis++) {
        int64_t stride = window.stride[axis];
        Value *padded = pad_axis(x, nothing, axis + 2, expr_const(exprs, 0),
                                 expr_const(exprs, rounds_up(pool) ? stride : 0));
        for (int64_t tap = 0; tap < window.kernel[axis]; tap++) {
            const Expr *start = expr_const(exprs, tap * window.dilation[axis]);
            Value *taps = build_slice_stepped(padded, axis + 2, start,
                                              value_dim(pool->results, axis + 2), stride);
            x = tap ? build_binary(reduction_function(kind), x, taps) : taps;
            edge_of(raiser, x); /* so that a long chain is not raised by recursion */
        }
    }
    return x;
}

static Value *pool_by_slices(Raiser *raiser, const Node *pool) {
    DType dtype = pool->results->type.dtype;
    Reduction kind = pool->attrs.pool.kind;
    Value *x = widened(pool->inputs[0]);
    Value *joined = join_taps(raiser, pool, x, reduction_identity(kind, x->type.dtype));
    if (kind == REDUCE_MAX)
        return build_cast(joined, dtype);
    Shape plane = x->type.shape;
    plane.dims[0] = plane.dims[1] = expr_const(raiser->graph->exprs, 1);
    Value *counts = join_taps(raiser, pool, build_broadcast(number_like(x, 1), &plane),
                              (Scalar){.f = pool->attrs.pool.counts_pads});
    return build_cast(divide(joined, build_with_number(FN_MAX, counts, 1)), dtype);
}

/* Before opset 22, ONNX's shape inference counts a last window that starts in the pads. Where that
 * would happen, pads that hold the overhang give the right size without rounding up. Returns
 * whether the window still has to round up. */
static bool settle_rounding(const Raiser *raiser, const Node *pool, Window *window) {
    const Value *x = pool->inputs[0];
    if (!rounds_up(pool))
        return false;
    if (raiser->opset >= 22 || pool->attrs.pool.counts_pads || !shape_is_static(&x->type.shape))
        return true;
    Window grown = *window;
    bool is_miscounted = false;
    for (int axis = 0; axis < window->rank; axis++) {
        int64_t reach = (value_dim(pool->results, axis + 2)->constant - 1) * window->stride[axis] +
                        (window->kernel[axis] - 1) * window->dilation[axis] + 1;
        const Expr *end = expr_add(value_dim(x, axis + 2), window->before[axis]);
        const Expr *needed = expr_sub(expr_const(end->pool, reach), end);
        is_miscounted |= expr_proves_less(needed, window->after[axis]);
        grown.after[axis] = expr_max(needed, window->after[axis]);
    }
    if (!is_miscounted || !has_plain_pads(&grown, true))
        return true;
    *window = grown;
    return false;
}

static bool has_pool_operator(const Raiser *raiser, const Node *pool, const Window *window) {
    DType dtype = pool->results->type.dtype;
    bool is_max = pool->attrs.pool.kind == REDUCE_MAX;
    return (dtype_is(dtype, CLASS_FLOAT) || dtype_size(dtype) < 8) &&
           has_plain_pads(window, false) && (!rounds_up(pool) || raiser->opset >= 10) &&
           (all_are(window->dilation, window->rank, 1) || raiser->opset >= (is_max ? 10 : 19));
}

Edge *raise_pool(Raiser *raiser, const Node *node) {
    Window window = node->attrs.pool.window;
    Value *x = node->inputs[0];
    DType dtype = x->type.dtype;
    bool is_max = node->attrs.pool.kind == REDUCE_MAX;
    offer_sizes(raiser, x);
    if (!has_plain_pads(&window, true) && !rounds_up(node) &&
        (is_max || node->attrs.pool.counts_pads))
        x = pad_apart(
            x, build_scalar(raiser->graph, dtype, is_max ? scalar_lowest(dtype) : (Scalar){0}),
            &window);
    if (!has_pool_operator(raiser, node, &window))
        return edge_of(raiser, pool_by_slices(raiser, node));
    bool has_ceil_mode = settle_rounding(raiser, node, &window);
    Message attributes = window_attributes(raiser->ctx, &window);
    if (has_ceil_mode)
        attribute_int(&attributes, "ceil_mode", 1);
    if (!is_max && node->attrs.pool.counts_pads)
        attribute_int(&attributes, "count_include_pad", 1);
    return EMIT_WITH(raiser->draft, &attributes, is_max ? "MaxPool" : "AveragePool",
                     edge_of(raiser, x));
}
