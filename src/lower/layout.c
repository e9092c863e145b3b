#include "lower/passes.h"

/* A transpose that merges with the one before it. */
static Value *transposed(Value *x, const Ints *order) {
    if (x->node->op != OP_TRANSPOSE)
        return build_transpose(x, order);
    Ints both = permutation_compose(&x->node->attrs.order, order);
    return build_transpose(x->node->inputs[0], &both);
}

static Value *lower_window(const Node *node, const Target *target) {
    int rank = value_rank(node->inputs[0]);
    Ints channels_last = {rank, {0}};
    for (int axis = 1; axis < rank; axis++)
        channels_last.at[axis] = axis + 1 < rank ? axis + 1 : 1;
    Value *pixels = transposed(node->inputs[0], &channels_last);
    Value *result = node->op == OP_CONV
                        ? lower_conv(node, pixels, target)
                        : build_node(node->graph, OP_PIXEL_POOL, &pixels, 1, &node->attrs);
    return build_move_axis(result, rank - 1, 1);
}

static Ints reduced_axes_before(const Ints *axes, const Ints *order) {
    Ints moved = {0};
    for (int axis = 0; axis < order->count; axis++)
        for (int i = 0; i < axes->count; i++)
            if (order->at[axes->at[i]] == axis)
                moved.at[moved.count++] = axis;
    return moved;
}

/* Rewrites attributes for operands that have not been transposed by `order` yet. False if the op
 * cannot run on those. */
static bool move_attrs(const Node *node, const Ints *order, Attrs *attrs) {
    Ints inverse = permutation_inverse(order);
    int last = order->count - 1;
    switch (node->op) {
    case OP_MAP: return true;
    case OP_SOFTMAX:
    case OP_NORMALIZE: return order->at[last] == last;
    case OP_BROADCAST: attrs->shape = shape_permute(&attrs->shape, &inverse); return true;
    case OP_CONCAT: attrs->axis = order->at[attrs->axis]; return true;
    case OP_GATHER: attrs->axis = order->at[attrs->axis]; return value_rank(node->inputs[1]) == 1;
    case OP_REDUCE:
        attrs->reduce.axes = reduced_axes_before(&attrs->reduce.axes, order);
        return true;
    case OP_SLICE:
        attrs->slice.starts = shape_permute(&attrs->slice.starts, &inverse);
        attrs->slice.steps = permutation_compose(&attrs->slice.steps, &inverse);
        attrs->slice.sizes = shape_permute(&attrs->slice.sizes, &inverse);
        return true;
    case OP_PAD:
        attrs->pad.before = shape_permute(&attrs->pad.before, &inverse);
        attrs->pad.after = shape_permute(&attrs->pad.after, &inverse);
        return true;
    default: return false;
    }
}

/* A pad's fill and a gather's indices have axes of their own. */
static int count_data_operands(const Node *node) {
    return node->op == OP_PAD || node->op == OP_GATHER ? 1 : node->input_count;
}

/* The transpose that the operand with the most elements behind it comes through, or NULL. */
static const Ints *leading_transpose(const Node *node) {
    const Ints *order = NULL;
    int64_t most = 0;
    for (int i = 0; i < count_data_operands(node); i++) {
        const Value *operand = node->inputs[i];
        int64_t elements =
            operand->is_constant ? 0 : value_max_elements(value_behind_views(operand));
        bool is_transposed = operand->node->op == OP_TRANSPOSE && !operand->is_constant;
        if (elements > most || (elements == most && !order)) {
            most = elements;
            order = is_transposed ? &operand->node->attrs.order : NULL;
        }
    }
    return order;
}

static Value *sink_transpose(const Node *node) {
    const Ints *order = leading_transpose(node);
    Attrs attrs = node->attrs;
    if (!order || !move_attrs(node, order, &attrs))
        return NULL;
    Ints inverse = permutation_inverse(order);
    Value **inputs = NEW_ARRAY(node->graph->ctx, Value *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] =
            i < count_data_operands(node) ? transposed(node->inputs[i], &inverse) : node->inputs[i];
    return build_transpose(build_node(node->graph, node->op, inputs, node->input_count, &attrs),
                           order);
}

Value *choose_layout(Node *node, const Target *target) {
    if (node->op == OP_CONV || node->op == OP_POOL)
        return lower_window(node, target);
    if (node->op == OP_TRANSPOSE)
        return node->inputs[0]->node->op == OP_TRANSPOSE
                   ? transposed(node->inputs[0], &node->attrs.order)
                   : NULL;
    return sink_transpose(node);
}
