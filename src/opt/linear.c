/* Work that a convolution or a matmul takes over from its neighbours, batch norms above all. */
#include <float.h>
#include <math.h>

#include "interp/interp.h"
#include "opt/rules.h"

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

/* A map of a layer with constant weights, and of a constant for each output channel. */
typedef struct ChannelMap {
    Function function;
    const Node *layer;
    Value *constant; /* of the layer's rank; every axis but the channels' has size 1 */
} ChannelMap;

/* Rounding 16-bit weights again would lose too much. */
static bool can_absorb(const Value *layer, Op op) {
    if (layer->node->op != op || layer->use_count != 1 ||
        (layer->type.dtype != DTYPE_F32 && layer->type.dtype != DTYPE_F64))
        return false;
    for (int i = 1; i < layer->node->input_count; i++)
        if (!layer->node->inputs[i]->is_constant)
            return false;
    return !layer->is_constant;
}

static bool varies_only_along(const Value *value, int channel_axis) {
    for (int axis = 0; axis < value_rank(value); axis++)
        if (axis != channel_axis && !expr_is(value_dim(value, axis), 1))
            return false;
    return true;
}

/* The layer may be on either side of `commuting`, and on the left of `inverse`. */
static bool match(const Node *map, Op op, Function commuting, Function inverse, ChannelMap *found) {
    Function function = map->attrs.map.function;
    int sides = function == commuting ? 2 : function == inverse ? 1 : 0;
    for (int side = 0; side < sides; side++) {
        Value *constant = behind_broadcast(map->inputs[1 - side]);
        int channel_axis = op == OP_CONV ? 1 : value_rank(constant) - 1;
        if (can_absorb(map->inputs[side], op) && constant->is_constant &&
            varies_only_along(constant, channel_axis)) {
            *found = (ChannelMap){function, map->inputs[side]->node, constant};
            return true;
        }
    }
    return false;
}

/* An infinite factor would turn the zeros among the weights into NaN. */
static bool is_finite_scale(const ChannelMap *map) {
    Tensor scale = interp_constant(map->constant);
    bool is_finite = true;
    for (int64_t i = 0; i < tensor_elements(&scale); i++) {
        double element = scalar_load(scale.dtype, scale.data, (size_t)i).f;
        is_finite &= fabs(map->function == FN_DIV ? 1 / element : element) <= FLT_MAX;
    }
    heap_free((void *)scale.data);
    return is_finite;
}

/* function(x, constant), with the channels along `axis` of x. */
static Value *apply_along(const ChannelMap *map, Value *x, int axis) {
    ExprPool *exprs = x->node->graph->exprs;
    Shape shape = {1, {expr_const(exprs, value_max_elements(map->constant))}};
    while (shape.rank < value_rank(x) - axis)
        shape_push(&shape, expr_const(exprs, 1));
    return build_binary(map->function, x, build_reshape(map->constant, &shape));
}

static Value *rebuild_conv(const Node *conv, Value *weights, Value *bias) {
    conv->graph->origin = conv->origin; /* profiles should name the layer, not its batch norm */
    return build_conv(conv->inputs[0], weights, bias, &conv->attrs.conv.window,
                      conv->attrs.conv.groups);
}

Value *shift_into_conv(Node *node) {
    ChannelMap map;
    if (!match(node, OP_CONV, FN_ADD, FN_SUB, &map))
        return NULL;
    Value *weights = map.layer->inputs[1];
    Value *bias = map.layer->input_count == 3
                      ? map.layer->inputs[2]
                      : build_broadcast(build_number(node->graph, weights->type.dtype, 0),
                                        &(Shape){1, {value_dim(weights, 0)}});
    return rebuild_conv(map.layer, weights, apply_along(&map, bias, 0));
}

Value *scale_into_conv(Node *node) {
    ChannelMap map;
    if (!match(node, OP_CONV, FN_MUL, FN_DIV, &map) || !is_finite_scale(&map))
        return NULL;
    Value *bias = map.layer->input_count == 3 ? apply_along(&map, map.layer->inputs[2], 0) : NULL;
    return rebuild_conv(map.layer, apply_along(&map, map.layer->inputs[1], 0), bias);
}

Value *scale_into_matmul(Node *node) {
    ChannelMap map;
    if (!match(node, OP_MATMUL, FN_MUL, FN_DIV, &map) || !is_finite_scale(&map))
        return NULL;
    Value *weights = apply_along(&map, map.layer->inputs[1], value_rank(map.layer->inputs[1]) - 1);
    node->graph->origin = map.layer->origin;
    return rebuild(map.layer, (Value *[]){map.layer->inputs[0], weights});
}
