/* The rewrite rules, and what they share. */
#ifndef OPT_RULES_H
#define OPT_RULES_H

#include "ir/build.h"

/* Returns a value that equals the node's result, or NULL. A rule only adds nodes, and none unless
 * it applies. It looks a bounded distance from its node, which keeps the optimiser linear. */
typedef Value *Rewrite(Node *node);

Rewrite fold_constant, constant_to_splat;
Rewrite drop_idle_movement, merge_reshapes, merge_transposes, transpose_to_reshape, gather_to_slice;
Rewrite merge_broadcasts, view_of_splat, transpose_before_broadcast, reshape_before_broadcast,
    map_before_broadcast;
Rewrite drop_neutral_operand, drop_idle_cast, expand_power, divide_by_power_of_two;
Rewrite pad_into_conv, shift_into_conv, scale_into_conv, scale_into_matmul;
Rewrite recognize_layer_norm;
Rewrite sink_transpose, cancel_transposes_around_map;

/* The operand of the value's node if that is an `op`, or else NULL. */
static inline Value *operand_of(const Value *value, Op op) {
    return value->node->op == op ? value->node->inputs[0] : NULL;
}

static inline Value *behind_broadcast(Value *value) {
    return value->node->op == OP_BROADCAST ? value->node->inputs[0] : value;
}

/* value_is_splat for the one form that the rules give every splat, in constant time. */
static inline bool is_splat(Value *value, Scalar *element) {
    return behind_broadcast(value)->node->op == OP_CONSTANT && value_is_splat(value, element);
}

static inline bool is_splat_number(Value *value, double *number) {
    Scalar element;
    if (!is_splat(value, &element))
        return false;
    *number = scalar_convert(element, value->type.dtype, DTYPE_F64).f;
    return true;
}

/* The same op on other operands. */
static inline Value *rebuild(const Node *node, Value *const *inputs) {
    return build_node(node->graph, node->op, inputs, node->input_count, &node->attrs);
}

#endif
