/* A lookup in a table that maps compute from far smaller constants, as of a quantised embedding. */
#include "lower/passes.h"

enum {
    DEEPEST_MAP = 6
};

static bool is_own_map(const Value *value, int depth) {
    return value->node->op == OP_MAP && value->use_count == 1 && depth < DEEPEST_MAP;
}

static Value *unrepeated(Value *value) {
    return value->node->op == OP_BROADCAST ? value->node->inputs[0] : value;
}

/* Of the sources that vary along the axis. */
static double source_bytes(Value *value, int axis, int depth) {
    if (!is_own_map(value, depth)) {
        const Value *source = unrepeated(value);
        return expr_is(value_dim(source, axis), 1) ? 0 : (double)type_max_bytes(&source->type);
    }
    double bytes = 0;
    for (int i = 0; i < value->node->input_count; i++)
        bytes += source_bytes(value->node->inputs[i], axis, depth + 1);
    return bytes;
}

static Value *gather_sources(const Node *gather, Value *value, int depth) {
    const Node *node = value->node;
    if (is_own_map(value, depth)) {
        Value *inputs[MAX_ARITY] = {NULL};
        for (int i = 0; i < node->input_count; i++)
            inputs[i] = gather_sources(gather, node->inputs[i], depth + 1);
        return build_node(node->graph, OP_MAP, inputs, node->input_count, &node->attrs);
    }
    int axis = (int)gather->attrs.axis;
    Value *source = unrepeated(value);
    Shape ones = {0};
    while (ones.rank < value_rank(gather->inputs[1]))
        shape_push(&ones, expr_const(node->graph->exprs, 1));
    source = expr_is(value_dim(source, axis), 1) ? build_regroup(source, axis, axis + 1, &ones)
                                                 : build_gather(source, gather->inputs[1], axis);
    return build_broadcast(source, &gather->results->type.shape);
}

Value *look_up_sources(Node *node, const Target *target) {
    (void)target;
    Value *table = node->op == OP_GATHER ? node->inputs[0] : NULL;
    if (!table || !table->is_constant || !is_own_map(table, 0) ||
        value_max_elements(node->results) > value_max_elements(table))
        return NULL;
    double bytes = source_bytes(table, (int)node->attrs.axis, 0);
    bool shrinks = bytes > 0 && 2 * bytes < (double)type_max_bytes(&table->type);
    return shrinks ? gather_sources(node, table, 0) : NULL;
}
