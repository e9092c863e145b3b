/* Attention runs as its two products and a softmax. */
#include "ir/control.h"
#include "ir/index.h"
#include "lower/passes.h"

static Value *with_rows(Value *x, const Expr *rows) {
    return build_slice_axis(x, value_rank(x) - 2, expr_const(rows->pool, 0), rows);
}

/* On `rows`, which equal the node's whenever the branch runs. */
static Node *attend_in_branch(const Node *node, Value *has_few, bool when, const Expr *rows) {
    Node *branch = branch_begin(has_few, when);
    Value *inputs[] = {with_rows(node->inputs[0], rows), node->inputs[1], node->inputs[2],
                       node->input_count == 4 ? with_rows(node->inputs[3], rows) : NULL};
    Value *result = op_info(node->op)->decompose(node->graph, node, inputs);
    result = with_rows(result, value_dim(node->results, -2));
    return branch_end(branch, &result, 1);
}

/* One head of an operand, as a matrix. */
static Value *head_of(Value *x, const Shape *head) {
    for (int axis = 0; axis < head->rank; axis++)
        x = build_slice_axis(x, axis, head->dims[axis], expr_const(x->node->graph->exprs, 1));
    return build_regroup(x, 0, head->rank, &(Shape){0});
}

/* A head at a time, so that its scores stay in the cache from the first product to the second. */
static Value *attend_by_heads(const Node *node, const Expr *heads) {
    Graph *graph = node->graph;
    const Type *type = &node->results->type;
    const Expr *zero = expr_const(graph->exprs, 0);
    const Shape stacked = {3, {heads, value_dim(node->results, -2), value_dim(node->results, -1)}};
    Value *results = build_broadcast(build_number(graph, type->dtype, 0), &stacked);
    Loop loop = loop_begin(graph, heads, &results, 1, false);
    Shape head = {0};
    index_unflatten(&head, loop.turn, &type->shape, 0, type->shape.rank - 2);
    Value *inputs[4] = {NULL};
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = head_of(node->inputs[i], &head);
    Value *result = op_info(node->op)->decompose(graph, node, inputs);
    result = build_regroup(result, 0, 0, &(Shape){1, {expr_const(graph->exprs, 1)}});
    results = build_update(loop.carried.at[0], result, &(Shape){3, {loop.turn, zero, zero}},
                           &(Ints){3, {1, 1, 1}});
    return build_reshape(loop_end(&loop, &results)[0], &type->shape);
}

/* A decoder meets a prompt once, and then a few queries at a time against its whole cache. Packing
 * the cache would cost far more than those, so they get products of their own. */
static Value *attend_at_once(const Node *node) {
    const Expr *rows = value_dim(node->results, -2);
    if (rows->min > FEW_ROWS || rows->max <= FEW_ROWS || rows == value_dim(node->inputs[1], -1))
        return op_info(node->op)->decompose(node->graph, node, node->inputs);
    Value *has_few = build_with_number(FN_LESS_EQUAL, build_size(node->graph, rows), FEW_ROWS);
    Node *few =
        attend_in_branch(node, has_few, true, expr_min(rows, expr_const(rows->pool, FEW_ROWS)));
    return build_join(few, attend_in_branch(node, has_few, false, rows))[0];
}

Value *expand_attention(Node *node, const Target *target) {
    if (node->op != OP_ATTENTION)
        return NULL;
    const Expr *rows = value_dim(node->results, -2), *keys = value_dim(node->inputs[1], -1);
    const Shape *shape = &node->results->type.shape;
    const Expr *heads = shape_product(node->graph->exprs, shape, 0, shape->rank - 2);
    const Expr *scores = expr_mul(rows, keys);
    int64_t many = target->l2_bytes / 4 / (int64_t)sizeof(float);
    if (heads->min <= 1 || scores->max < many)
        return attend_at_once(node);
    if (rows->min > FEW_ROWS && scores->min >= many)
        return attend_by_heads(node, heads);
    if (rows != keys)
        return attend_at_once(node);
    Value *is_small = build_with_number(FN_LESS, build_size(node->graph, scores), (double)many);
    Node *branch = branch_begin(is_small, true);
    Value *result = attend_at_once(node);
    Node *small = branch_end(branch, &result, 1);
    branch = branch_begin(is_small, false);
    result = attend_by_heads(node, heads);
    return build_join(small, branch_end(branch, &result, 1))[0];
}
