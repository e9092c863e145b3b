/* Work that a layer takes over from the node before it. */
#include <float.h>

#include "opt/layers.h"

/* A larger shift could be there to cancel a large input, whose digits the products would lose. */
static const double LARGEST_SHIFT = 16;

Value *pad_into_conv(Node *node) {
    const Node *pad = node->inputs[0]->node;
    double fill;
    if (pad->op != OP_PAD || !is_splat_number(pad->inputs[1], &fill) || fill != 0)
        return NULL;
    Window window = node->attrs.conv.window;
    for (int axis = 0; axis < window.rank + 2; axis++) {
        const Expr *before = pad->attrs.pad.before.dims[axis];
        const Expr *after = pad->attrs.pad.after.dims[axis];
        if (axis >= 2) {
            window.before[axis - 2] = expr_add(window.before[axis - 2], before);
            window.after[axis - 2] = expr_add(window.after[axis - 2], after);
        } else if (!expr_is(before, 0) || !expr_is(after, 0)) {
            return NULL;
        }
    }
    return build_conv(pad->inputs[0], node->inputs[1],
                      node->input_count == 3 ? node->inputs[2] : NULL, &window,
                      node->attrs.conv.groups);
}

/* A matmul's bias, and a norm's scale and shift, are part of that op in every runtime. */
static bool belongs_to_producer(const ChannelMap *map, int axis) {
    ChannelMap scale;
    const Value *x = as_scale(map->x, axis, &scale) ? scale.x : map->x;
    return map->x->node->op == OP_MATMUL || x->node->op == OP_NORMALIZE;
}

static bool takes_over_input(const Node *node) {
    return is_layer(node->results, node->op) && node->inputs[0]->use_count == 1 &&
           (node->op == OP_CONV || value_rank(node->inputs[1]) == 2);
}

static Value *scaled_filters(const Node *conv, const ChannelMap *scale) {
    Value *weights = conv->inputs[1];
    ExprPool *exprs = conv->graph->exprs;
    int64_t groups = conv->attrs.conv.groups;
    if (groups == 1 || value_max_elements(scale->constant) == 1)
        return apply_along(scale, weights, 1);
    const Expr *one = expr_const(exprs, 1);
    Shape grouped = {4,
                     {expr_const(exprs, groups), expr_divi(value_dim(weights, 0), groups),
                      value_dim(weights, 1),
                      shape_product(exprs, &weights->type.shape, 2, value_rank(weights))}};
    Value *factors =
        build_reshape(scale->constant, &(Shape){4, {grouped.dims[0], one, grouped.dims[2], one}});
    return build_reshape(build_binary(scale->function, build_reshape(weights, &grouped), factors),
                         &weights->type.shape);
}

Value *input_scale_into_layer(Node *node) {
    ChannelMap scale;
    int axis = channel_axis(node);
    if (!takes_over_input(node) || !as_scale(node->inputs[0], axis, &scale) ||
        scale.x->node->op == OP_NORMALIZE || !has_own_weights(node) || !is_within(&scale, FLT_MAX))
        return NULL;
    if (node->op == OP_MATMUL)
        return rebuild_matmul(node, scale.x, apply_along(&scale, node->inputs[1], 0));
    return rebuild_conv(node, scale.x, scaled_filters(node, &scale),
                        node->input_count == 3 ? node->inputs[2] : NULL);
}

static bool has_padding(const Window *window) {
    for (int axis = 0; axis < window->rank; axis++)
        if (!expr_is(window->before[axis], 0) || !expr_is(window->after[axis], 0))
            return true;
    return false;
}

/* What the layer, without its bias, makes of an input that is the shift everywhere. */
static Value *response_to(const Node *layer, const ChannelMap *shift) {
    Value *weights = layer->inputs[1];
    Shape patch = shift->constant->type.shape;
    patch.dims[channel_axis(layer)] = value_dim(shift->x, channel_axis(layer));
    if (layer->op == OP_MATMUL)
        return rebuild_matmul(layer, build_broadcast(shift->constant, &patch), weights);
    const Window *window = &layer->attrs.conv.window;
    for (int axis = 0; axis < window->rank; axis++)
        patch.dims[axis + 2] = expr_const(layer->graph->exprs,
                                          (window->kernel[axis] - 1) * window->dilation[axis] + 1);
    Value *response = rebuild_conv(layer, build_broadcast(shift->constant, &patch), weights, NULL);
    return build_reshape(response, &(Shape){1, {value_dim(weights, 0)}});
}

Value *input_shift_into_layer(Node *node) {
    ChannelMap shift;
    int axis = channel_axis(node);
    if (!takes_over_input(node) || !as_shift(node->inputs[0], axis, &shift) ||
        belongs_to_producer(&shift, axis) || !expr_is_const(value_dim(shift.x, axis)) ||
        (node->op == OP_CONV && has_padding(&node->attrs.conv.window)) ||
        !is_within(&shift, LARGEST_SHIFT))
        return NULL;
    Value *response = response_to(node, &shift);
    if (node->op == OP_MATMUL)
        return build_binary(shift.function, rebuild_matmul(node, shift.x, node->inputs[1]),
                            response);
    return rebuild_conv(node, shift.x, node->inputs[1],
                        build_binary(shift.function, bias_of(node), response));
}
