/* Matrix products, attention and sliding windows. */
#include "ir/decompose.h"
#include "ir/permute.h"
#include "onnx/raise.h"

static bool suits_gemm(const Node *matmul) {
    DType dtype = matmul->results->type.dtype;
    return value_rank(matmul->results) == 2 && (dtype == DTYPE_F32 || dtype == DTYPE_F64);
}

static bool is_transposed(const Value *matrix) {
    return matrix->node->op == OP_TRANSPOSE && matrix->node->attrs.order.at[0] == 1;
}

static Edge *emit_gemm(Raiser *raiser, const Node *matmul, Edge *bias) {
    Message attributes = {{raiser->ctx}};
    Edge *matrices[2];
    for (int i = 0; i < 2; i++) {
        const Value *matrix = matmul->inputs[i];
        if (is_transposed(matrix)) {
            attribute_int(&attributes, i ? "transB" : "transA", 1);
            matrix = matrix->node->inputs[0];
        }
        matrices[i] = edge_of(raiser, matrix);
    }
    return EMIT_WITH(raiser->draft, &attributes, "Gemm", matrices[0], matrices[1], bias);
}

Edge *raise_biased_matmul(Raiser *raiser, const Node *node) {
    for (int side = 0; side < 2; side++) {
        const Node *matmul = absorbable(raiser, node->inputs[side], OP_MATMUL);
        if (matmul && suits_gemm(matmul) && value_dim(matmul->inputs[0], 1)->min > 0)
            return emit_gemm(raiser, matmul, implicit_operand(raiser, node->inputs[1 - side], 0));
    }
    return NULL;
}

Edge *raise_matmul(Raiser *raiser, const Node *node) {
    DType dtype = node->results->type.dtype;
    if (suits_gemm(node) && (is_transposed(node->inputs[0]) || is_transposed(node->inputs[1])))
        return emit_gemm(raiser, node,
                         raiser->opset < 11 ? emit_number(raiser->draft, dtype, 0) : NULL);
    Edge *operands[2];
    implicit_operands(raiser, node->inputs, 2, 2, operands);
    return EMIT(raiser->draft, "MatMul", operands[0], operands[1]);
}

static Shape without_axis(const Shape *shape, int dropped) {
    Shape rest = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (axis != dropped)
            shape_push(&rest, shape->dims[axis]);
    return rest;
}

/* The vector that an operand is made of, if `unit_axis` was added to it; otherwise NULL. */
static const Value *vector_behind(Value *matrices, int unit_axis, int long_axis) {
    const Value *x = without_broadcast(matrices);
    if (!expr_is(value_dim(matrices, unit_axis), 1) || x->node->op != OP_RESHAPE ||
        value_dim(x, long_axis) != value_dim(matrices, long_axis))
        return NULL;
    while (x->node->op == OP_RESHAPE && value_rank(x) != 1)
        x = x->node->inputs[0];
    return value_rank(x) == 1 && value_dim(x, 0) == value_dim(matrices, long_axis) ? x : NULL;
}

Edge *raise_vector_product(Raiser *raiser, const Node *node) {
    const Node *matmul = absorbable(raiser, node->inputs[0], OP_MATMUL);
    if (!matmul)
        return NULL;
    int rank = value_rank(matmul->results);
    const Value *row = vector_behind(matmul->inputs[0], -2, -1);
    const Value *column = vector_behind(matmul->inputs[1], -1, -2);
    if (value_rank(matmul->inputs[1]) != rank)
        row = NULL; /* nothing else would have the batch axes */
    if (row && column && (rank > 2 || node->attrs.shape.rank > 0))
        row = NULL;
    Shape shape = without_axis(&matmul->results->type.shape, column ? rank - 1 : -1);
    shape = without_axis(&shape, row ? rank - 2 : -1);
    if ((!row && !column) || !shape_equal(&shape, &node->attrs.shape))
        return NULL;
    return EMIT(raiser->draft, "MatMul", edge_of(raiser, row ? row : matmul->inputs[0]),
                edge_of(raiser, column ? column : matmul->inputs[1]));
}

/* What the operator gives for a row that is wholly masked differs between runtimes. */
static bool suits_attention_operator(const Raiser *raiser, const Node *node) {
    const Value *queries = node->inputs[0];
    return queries->type.dtype == DTYPE_F32 &&
           schema_allows(raiser->draft, "Attention", DTYPE_F32) && value_rank(queries) == 4 &&
           node->attrs.attention.scale > 0 && !node->attrs.attention.zeroes_nan &&
           node->inputs[1]->node->op != OP_BROADCAST && node->inputs[2]->node->op != OP_BROADCAST;
}

Edge *raise_attention(Raiser *raiser, const Node *node) {
    if (!suits_attention_operator(raiser, node))
        return edge_of(raiser, decompose_attention(raiser->graph, node, node->inputs));
    Edge *keys = edge_of(raiser, build_merged_transpose(node->inputs[1], &(Ints){4, {0, 1, 3, 2}}));
    Edge *mask = node->input_count == 4 ? implicit_operand(raiser, node->inputs[3], 2) : NULL;
    Message attributes = {{raiser->ctx}};
    attribute_float(&attributes, "scale", node->attrs.attention.scale);
    return EMIT_WITH(raiser->draft, &attributes, "Attention", edge_of(raiser, node->inputs[0]),
                     keys, edge_of(raiser, node->inputs[2]), mask);
}

/* ---- Windows ---- */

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
    if (!has_plain_pads(&window, false) || (rounds_up(node) && raiser->opset < 10) ||
        (!all_are(window.dilation, window.rank, 1) && raiser->opset < (is_max ? 10 : 19)))
        return emit_lack(raiser->draft, dtype, "pool with such a window");
    Message attributes = window_attributes(raiser->ctx, &window);
    if (rounds_up(node))
        attribute_int(&attributes, "ceil_mode", 1);
    if (!is_max && node->attrs.pool.counts_pads)
        attribute_int(&attributes, "count_include_pad", 1);
    return EMIT_WITH(raiser->draft, &attributes, is_max ? "MaxPool" : "AveragePool",
                     edge_of(raiser, x));
}
