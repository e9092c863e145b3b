/* Layers that read one operand become one wider layer, and slices of its result.
 *
 * A slice ends an epilogue. So wide layers merge only if the same maps follow each, which then
 * follow the merged one. Narrow ones always do: apart, they would leave most lanes empty. */
#include "opt/layers.h"

enum {
    MOST_SIBLINGS = 64,
    NARROW_CHANNELS = 16,
    LONGEST_TAIL = 3,
    MOST_VIEWS = 4
};

typedef struct Branch {
    Node *layer;
    Value *weights, *bias; /* the bias may be NULL */
    const Expr *channels;
    int tail_length;
    const Node *tail[LONGEST_TAIL];
    Value *end;
} Branch;

static const Expr *channels_of(const Node *layer) {
    return value_dim(layer->results, channel_axis(layer));
}

static bool is_narrow(const Node *layer) {
    return channels_of(layer)->max <= NARROW_CHANNELS;
}

/* Whether the node treats every element of its first operand alike. */
static bool is_uniform_map(const Node *node) {
    Scalar element;
    return node && node->op == OP_MAP && node->attrs.map.function != FN_COPY &&
           (node->input_count == 1 ||
            (node->input_count == 2 && is_splat(node->inputs[1], &element)));
}

static bool would_take_epilogue(const Value *value) {
    for (int depth = 0; depth < MOST_VIEWS; depth++) {
        if (value->use_count != 1 ||
            (value->uses->user->op != OP_RESHAPE && value->uses->user->op != OP_TRANSPOSE))
            break;
        value = value->uses->user->results;
    }
    FOR_EACH_USE (use, value)
        if (use->user->op == OP_MAP || use->user->op == OP_CONCAT)
            return true;
    return false;
}

static bool as_branch(Node *layer, Branch *branch) {
    bool is_plain =
        layer->op == OP_CONV ? layer->attrs.conv.groups == 1 : value_rank(layer->inputs[1]) == 2;
    if (!is_plain || !is_layer(layer->results, layer->op) || layer->results->use_count == 0 ||
        value_max_elements(layer->results) == 0 || !has_own_weights(layer))
        return false;
    *branch = (Branch){layer, layer->inputs[1], layer->input_count == 3 ? layer->inputs[2] : NULL,
                       channels_of(layer), .end = layer->results};
    const Node *next = only_user(branch->end);
    ChannelMap bias;
    if (layer->op == OP_MATMUL && next && next->op == OP_MAP &&
        as_shift(next->results, channel_axis(layer), &bias) && bias.function == FN_ADD) {
        branch->bias = bias.constant;
        branch->end = next->results;
    }
    if (is_narrow(layer))
        return true;
    while (branch->tail_length < LONGEST_TAIL && is_uniform_map(only_user(branch->end))) {
        branch->tail[branch->tail_length++] = only_user(branch->end);
        branch->end = only_user(branch->end)->results;
    }
    return !would_take_epilogue(branch->end);
}

static bool is_same_map(const Node *a, const Node *b) {
    Scalar left = {0};
    Scalar right = {0};
    return a->attrs.map.function == b->attrs.map.function && a->attrs.map.to == b->attrs.map.to &&
           (a->input_count == 1 ||
            (is_splat(a->inputs[1], &left) && is_splat(b->inputs[1], &right) && left.i == right.i));
}

static bool is_same_window(const Window *a, const Window *b) {
    for (int axis = 0; axis < a->rank; axis++)
        if (a->kernel[axis] != b->kernel[axis] || a->stride[axis] != b->stride[axis] ||
            a->dilation[axis] != b->dilation[axis] || a->before[axis] != b->before[axis] ||
            a->after[axis] != b->after[axis])
            return false;
    return true;
}

static bool are_alike(const Branch *a, const Branch *b) {
    if (a->layer->region != b->layer->region || is_narrow(a->layer) != is_narrow(b->layer) ||
        a->tail_length != b->tail_length ||
        (a->layer->op == OP_CONV &&
         !is_same_window(&a->layer->attrs.conv.window, &b->layer->attrs.conv.window)))
        return false;
    for (int i = 0; i < a->tail_length; i++)
        if (!is_same_map(a->tail[i], b->tail[i]))
            return false;
    return true;
}

/* NULL if no branch has a bias. */
static Value *joined_bias(const Branch *branches, int count) {
    const Node *first = branches[0].layer;
    bool has_any = false;
    for (int i = 0; i < count; i++)
        has_any |= branches[i].bias != NULL;
    Value *biases[MOST_SIBLINGS];
    for (int i = 0; i < count && has_any; i++) {
        Value *bias = branches[i].bias;
        if (!bias)
            bias = build_number(first->graph, first->results->type.dtype, -0.0);
        const Shape list = {1, {expr_const(first->graph->exprs, value_max_elements(bias))}};
        biases[i] =
            build_broadcast(build_reshape(bias, &list), &(Shape){1, {branches[i].channels}});
    }
    return has_any ? build_concat(biases, count, 0) : NULL;
}

static Value *merged_layer(const Branch *branches, int count) {
    const Node *first = branches[0].layer;
    Value **pieces = NEW_ARRAY(first->graph->ctx, Value *, count);
    for (int i = 0; i < count; i++)
        pieces[i] = branches[i].weights;
    Value *weights = build_concat(pieces, count, first->op == OP_CONV ? 0 : 1);
    Value *bias = joined_bias(branches, count);
    Value *merged = first->op == OP_CONV ? rebuild_conv(first, first->inputs[0], weights, bias)
                                         : rebuild_matmul(first, first->inputs[0], weights);
    if (first->op == OP_MATMUL && bias)
        merged = build_binary(FN_ADD, merged, bias);
    for (int i = 0; i < branches[0].tail_length; i++) {
        const Node *map = branches[0].tail[i];
        Value *number = map->input_count == 2 ? behind_broadcast(map->inputs[1]) : NULL;
        merged = rebuild(
            map, (Value *[]){merged, number ? build_broadcast(number, &merged->type.shape) : NULL});
    }
    return merged;
}

/* The rule looks at the last node of a branch, which is the one that it replaces. */
static bool find_own_branch(Node *last, Op op, Branch *branch) {
    Node *node = last;
    for (int depth = 0; depth <= LONGEST_TAIL && node->op == OP_MAP; depth++)
        node = node->inputs[node->input_count == 2 && node->inputs[0]->is_constant]->node;
    return node->op == op && node->inputs[0]->use_count > 1 && as_branch(node, branch) &&
           branch->end == last->results;
}

static Value *merge_siblings(Node *node, Op op) {
    Branch own;
    if (!find_own_branch(node, op, &own))
        return NULL;
    Branch branches[MOST_SIBLINGS];
    branches[0] = own;
    int count = 1;
    int seen = 0;
    FOR_EACH_USE (use, own.layer->inputs[0]) {
        if (++seen == MOST_SIBLINGS)
            break;
        Branch other;
        if (use->user != own.layer && use->user->op == op && as_branch(use->user, &other) &&
            are_alike(&own, &other))
            branches[count++] = other;
    }
    if (count == 1)
        return NULL;
    node->graph->region = own.layer->region;
    Value *merged = merged_layer(branches, count);
    int axis = channel_axis(own.layer);
    const Expr *start = channels_of(own.layer);
    for (int i = 1; i < count; i++) {
        const Expr *size = branches[i].channels;
        graph_replace(branches[i].end, build_slice_axis(merged, axis, start, size));
        graph_remove_if_dead(branches[i].end->node);
        start = expr_add(start, size);
    }
    return build_slice_axis(merged, axis, expr_const(start->pool, 0), channels_of(own.layer));
}

Value *merge_sibling_matmuls(Node *node) {
    return merge_siblings(node, OP_MATMUL);
}

Value *merge_sibling_convs(Node *node) {
    return merge_siblings(node, OP_CONV);
}
