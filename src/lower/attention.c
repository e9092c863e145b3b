/* Attention runs as its two products and a softmax. */
#include "ir/control.h"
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

/* A decoder meets a prompt once, and then a few queries at a time against its whole cache. Packing
 * the cache would cost far more than those, so they get products of their own. */
Value *expand_attention(Node *node, const Target *target) {
    (void)target;
    if (node->op != OP_ATTENTION)
        return NULL;
    const Expr *rows = value_dim(node->results, -2);
    if (rows->min > FEW_ROWS || rows->max <= FEW_ROWS || rows == value_dim(node->inputs[1], -1))
        return op_info(node->op)->decompose(node->graph, node, node->inputs);
    Value *has_few = build_with_number(FN_LESS_EQUAL, build_size(node->graph, rows), FEW_ROWS);
    Node *few =
        attend_in_branch(node, has_few, true, expr_min(rows, expr_const(rows->pool, FEW_ROWS)));
    return build_join(few, attend_in_branch(node, has_few, false, rows))[0];
}
