/* Concats that can do with fewer pieces, or fewer levels. */
#include "opt/rules.h"

static bool is_nested_in(const Value *piece, const Node *concat) {
    return concat && concat->op == OP_CONCAT && piece->node->op == OP_CONCAT &&
           piece->use_count == 1 && piece->node->attrs.axis == concat->attrs.axis;
}

static Value *join(const Node *concat, const ValueList *pieces) {
    return build_concat(pieces->at, pieces->count, (int)concat->attrs.axis);
}

/* A whole tree is flattened at once, from its root: level by level would take quadratic time. */
Value *merge_concats(Node *node) {
    bool has_nested = false;
    for (int i = 0; i < node->input_count; i++)
        has_nested |= is_nested_in(node->inputs[i], node);
    if (!has_nested || is_nested_in(node->results, only_user(node->results)))
        return NULL;
    Context *ctx = node->graph->ctx;
    ValueList pieces = {0};
    ValueList pending = {0};
    VEC_PUSH(ctx, pending, node->results);
    while (pending.count) {
        Value *next = VEC_POP(pending);
        if (next->node != node && !is_nested_in(next, node)) {
            VEC_PUSH(ctx, pieces, next);
            continue;
        }
        for (int i = next->node->input_count - 1; i >= 0; i--)
            VEC_PUSH(ctx, pending, next->node->inputs[i]);
    }
    return join(node, &pieces);
}

static bool is_empty_piece(const Node *concat, int piece) {
    return expr_is(value_dim(concat->inputs[piece], (int)concat->attrs.axis), 0);
}

Value *drop_empty_pieces(Node *node) {
    int empty = 0;
    for (int i = 0; i < node->input_count; i++)
        empty += is_empty_piece(node, i);
    if (empty == 0 || empty == node->input_count)
        return NULL;
    ValueList pieces = {0};
    for (int i = 0; i < node->input_count; i++)
        if (!is_empty_piece(node, i))
            VEC_PUSH(node->graph->ctx, pieces, node->inputs[i]);
    return join(node, &pieces);
}

/* Whether a piece is a slice that goes on where the piece before it stops. */
static bool continues(const Node *concat, int piece) {
    const Node *first = concat->inputs[piece - 1]->node;
    const Node *second = concat->inputs[piece]->node;
    if (first->op != OP_SLICE || operand_of(second->results, OP_SLICE) != first->inputs[0])
        return false;
    for (int axis = 0; axis < value_rank(concat->results); axis++) {
        int64_t step = first->attrs.slice.steps.at[axis];
        const Expr *start = first->attrs.slice.starts.dims[axis];
        if (axis == concat->attrs.axis && step != 1)
            return false;
        if (axis == concat->attrs.axis)
            start = expr_add(start, value_dim(first->results, axis));
        if (second->attrs.slice.steps.at[axis] != step ||
            second->attrs.slice.starts.dims[axis] != start)
            return false;
    }
    return true;
}

Value *join_slices(Node *node) {
    bool any = false;
    for (int i = 1; i < node->input_count && !any; i++)
        any = continues(node, i);
    if (!any)
        return NULL;
    int axis = (int)node->attrs.axis;
    ValueList pieces = {0};
    for (int first = 0, next = 1; first < node->input_count; first = next++) {
        Value *piece = node->inputs[first];
        Shape sizes = piece->type.shape;
        for (; next < node->input_count && continues(node, next); next++)
            sizes.dims[axis] = expr_add(sizes.dims[axis], value_dim(node->inputs[next], axis));
        if (next > first + 1)
            piece = build_slice(piece->node->inputs[0], &piece->node->attrs.slice.starts,
                                &piece->node->attrs.slice.steps, &sizes);
        VEC_PUSH(node->graph->ctx, pieces, piece);
    }
    return join(node, &pieces);
}
