/* Transposes sink towards the outputs, where they meet and cancel. Whether or not one does, the
 * ops that it passes then work in the order in which their operands lie in memory. */
#include "ir/permute.h"
#include "opt/rules.h"

/* NULL unless the value is a transpose done at run time. */
static const Ints *order_of(const Value *value) {
    return value->node->op == OP_TRANSPOSE && !value->is_constant ? &value->node->attrs.order
                                                                  : NULL;
}

static bool is_undone_by(const Value *value, const Ints *order) {
    if (!order_of(value))
        return false;
    Ints both = permutation_compose(order_of(value), order);
    return permutation_is_identity(&both);
}

/* Whether the value can be had transposed without a new transpose of its size at run time. */
static bool transposes_freely(const Value *value, const Ints *order) {
    return value->is_constant || value->node->op == OP_BROADCAST || is_undone_by(value, order);
}

Value *sink_transpose(Node *node) {
    const Ints *order = NULL;
    for (int i = 0; i < count_aligned_operands(node) && !order; i++)
        order = order_of(node->inputs[i]);
    if (!order)
        return NULL;
    Ints inverse = permutation_inverse(order);
    for (int i = 0; i < count_aligned_operands(node); i++)
        if (!transposes_freely(node->inputs[i], &inverse))
            return NULL;
    return build_under_transpose(node, order);
}

/* A transpose that could not sink, for one operand in another layout, is met from below: two
 * transposes become one, on that operand. */
Value *cancel_transposes_around_map(Node *node) {
    const Value *x = node->inputs[0];
    const Node *map = x->node;
    if (map->op != OP_MAP || value_is_map(x, FN_COPY) || x->use_count != 1)
        return NULL;
    bool cancels = false;
    int new_transposes = 0;
    for (int i = 0; i < map->input_count; i++) {
        cancels |= is_undone_by(map->inputs[i], &node->attrs.order);
        new_transposes += !transposes_freely(map->inputs[i], &node->attrs.order);
    }
    if (!cancels || new_transposes > 1)
        return NULL;
    node->graph->origin = map->origin;
    Value *inputs[3] = {NULL};
    for (int i = 0; i < map->input_count; i++)
        inputs[i] = build_merged_transpose(map->inputs[i], &node->attrs.order);
    return rebuild(map, inputs);
}

static Ints matrix_swap(int rank) {
    Ints order = permutation_identity(rank);
    order.at[rank - 2] = rank - 1;
    order.at[rank - 1] = rank - 2;
    return order;
}

/* The transpose of a b is that of b times that of a. This takes whichever of the two forms has
 * fewer transposes at run time, but leaves constant weights on the right, where they are packed. */
Value *transposes_into_matmul(Node *node) {
    const Value *product = node->op == OP_MATMUL ? node->results : node->inputs[0];
    if (product->node->op != OP_MATMUL || product->is_constant)
        return NULL;
    Value *const *operands = product->node->inputs;
    Ints swap = matrix_swap(value_rank(product));
    bool is_transposed = node->op == OP_TRANSPOSE;
    if (value_rank(operands[1]) != swap.count || operands[1]->is_constant ||
        (is_transposed && (product->use_count != 1 || !is_undone_by(node->results, &swap))))
        return NULL;
    int gain = is_transposed ? 1 : -1;
    for (int i = 0; i < 2; i++)
        gain += is_undone_by(operands[i], &swap) ? 1 : operands[i]->is_constant ? 0 : -1;
    if (gain <= 0)
        return NULL;
    node->graph->origin = product->node->origin;
    Value *swapped =
        rebuild(product->node, (Value *[]){build_merged_transpose(operands[1], &swap),
                                           build_merged_transpose(operands[0], &swap)});
    return is_transposed ? swapped : build_transpose(swapped, &swap);
}

/* One matrix on the right treats all rows alike, in whatever order they come. */
Value *transpose_past_matmul(Node *node) {
    const Ints *order = order_of(node->inputs[0]);
    if (!order || value_rank(node->inputs[1]) != 2 ||
        order->at[order->count - 1] != order->count - 1)
        return NULL;
    Value *rows = node->inputs[0]->node->inputs[0];
    return build_transpose(rebuild(node, (Value *[]){rows, node->inputs[1]}), order);
}
