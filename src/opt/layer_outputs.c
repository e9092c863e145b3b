/* Work that a layer takes over from the nodes after it, batch norms above all. */
#include <float.h>

#include "opt/layers.h"

/* Larger numbers may be there to overflow, or to round. */
static const double MILD_FACTOR = 1024;

static bool is_sole_layer(const Value *value, Op op) {
    return value->use_count == 1 && is_layer(value, op);
}

/* An infinite factor would turn the zeros among the weights into NaN. */
static bool can_scale(const Node *layer, const ChannelMap *scale) {
    return has_own_weights(layer) && is_within(scale, FLT_MAX);
}

Value *shift_into_conv(Node *node) {
    ChannelMap shift;
    if (!as_shift(node->results, 1, &shift) || !is_sole_layer(shift.x, OP_CONV))
        return NULL;
    const Node *conv = shift.x->node;
    return rebuild_conv(conv, conv->inputs[0], conv->inputs[1],
                        apply_along(&shift, bias_of(conv), 0));
}

Value *scale_into_conv(Node *node) {
    ChannelMap scale;
    if (!as_scale(node->results, 1, &scale) || !is_sole_layer(scale.x, OP_CONV) ||
        !can_scale(scale.x->node, &scale))
        return NULL;
    const Node *conv = scale.x->node;
    Value *bias = conv->input_count == 3 ? apply_along(&scale, conv->inputs[2], 0) : NULL;
    return rebuild_conv(conv, conv->inputs[0], apply_along(&scale, conv->inputs[1], 0), bias);
}

static bool as_biased_matmul(const Value *value, ChannelMap *bias) {
    return value->use_count == 1 && as_shift(value, value_rank(value) - 1, bias) &&
           is_sole_layer(bias->x, OP_MATMUL);
}

Value *scale_into_matmul(Node *node) {
    ChannelMap scale;
    ChannelMap bias;
    if (!as_scale(node->results, value_rank(node->results) - 1, &scale))
        return NULL;
    bool has_bias = as_biased_matmul(scale.x, &bias);
    const Node *matmul = (has_bias ? bias.x : scale.x)->node;
    if (!is_sole_layer(matmul->results, OP_MATMUL) || !can_scale(matmul, &scale))
        return NULL;
    Value *weights = apply_along(&scale, matmul->inputs[1], value_rank(matmul->inputs[1]) - 1);
    Value *product = rebuild_matmul(matmul, matmul->inputs[0], weights);
    if (!has_bias)
        return product;
    return build_binary(bias.function, product,
                        build_binary(scale.function, bias.constant, scale.constant));
}

Value *merge_into_bias(Node *node) {
    ChannelMap shift;
    ChannelMap bias;
    if (!as_shift(node->results, value_rank(node->results) - 1, &shift) ||
        !as_biased_matmul(shift.x, &bias))
        return NULL;
    Function sum = shift.function == bias.function ? FN_ADD : FN_SUB;
    return build_binary(bias.function, bias.x, build_binary(sum, bias.constant, shift.constant));
}

/* After a sum of many terms, the sign of a zero means nothing. */
Value *drop_zero_bias(Node *node) {
    ChannelMap shift;
    if (!as_shift(node->results, -1, &shift) || !is_splat_of(shift.constant, 0))
        return NULL;
    Op op = shift.x->node->op;
    return op == OP_MATMUL || op == OP_CONV || op == OP_NORMALIZE ? shift.x : NULL;
}

/* The axes of a reshape's result that are made of one axis of its operand, if it has such. */
static bool find_run(const Node *reshape, int axis, int *begin, int *end) {
    ExprPool *exprs = reshape->graph->exprs;
    const Shape *from = &reshape->inputs[0]->type.shape;
    const Shape *to = &reshape->attrs.shape;
    for (*begin = 0; *begin <= to->rank; ++*begin) {
        if (shape_product(exprs, to, 0, *begin) != shape_product(exprs, from, 0, axis))
            continue;
        for (*end = *begin; *end <= to->rank; ++*end)
            if (shape_product(exprs, to, *begin, *end) == from->dims[axis])
                return true;
    }
    return false;
}

/* The constant of a map after a reshape, as a constant along one axis before it; or NULL. */
static Value *constant_before_reshape(Value *constant, const Node *reshape, int axis) {
    const Expr *one = expr_const(reshape->graph->exprs, 1);
    int begin = 0;
    int end = 0;
    bool varies = value_max_elements(constant) != 1;
    if (varies && !find_run(reshape, axis, &begin, &end))
        return NULL;
    Shape spread = reshape->attrs.shape;
    for (int i = 0; i < spread.rank; i++) {
        if (i >= begin && i < end)
            continue;
        if (value_dim(constant, i) != one)
            return NULL;
        spread.dims[i] = one;
    }
    Shape along = reshape->inputs[0]->type.shape;
    for (int i = 0; i < along.rank; i++)
        along.dims[i] = i == axis && varies ? along.dims[i] : one;
    return shape_is_static(&spread) ? build_reshape(build_broadcast(constant, &spread), &along)
                                    : NULL;
}

/* Brings a scale or a shift next to the layer that can take it. */
Value *channel_map_before_reshape(Node *node) {
    Function function = node->attrs.map.function;
    int sides = function == FN_ADD || function == FN_MUL   ? 2
                : function == FN_SUB || function == FN_DIV ? 1
                                                           : 0;
    for (int side = 0; side < sides; side++) {
        const Value *view = node->inputs[side];
        Value *x = view->use_count == 1 ? operand_of(view, OP_RESHAPE) : NULL;
        Value *constant = behind_broadcast(node->inputs[1 - side]);
        ChannelMap bias;
        if (!x || !constant->is_constant ||
            !(is_sole_layer(x, OP_CONV) || is_sole_layer(x, OP_MATMUL) ||
              as_biased_matmul(x, &bias)))
            continue;
        int axis = x->node->op == OP_CONV ? 1 : value_rank(x) - 1;
        constant = constant_before_reshape(constant, view->node, axis);
        if (constant)
            return build_reshape(build_binary(function, x, constant), &view->type.shape);
    }
    return NULL;
}

/* Exporters flatten the rows for a Gemm, and then restore them. */
Value *matmul_of_flattened_rows(Node *node) {
    ChannelMap bias;
    Value *x = node->inputs[0];
    bool has_bias = as_biased_matmul(x, &bias);
    const Node *matmul = (has_bias ? bias.x : x)->node;
    if (!is_sole_layer(matmul->results, OP_MATMUL) || value_rank(matmul->inputs[1]) != 2 ||
        value_rank(node->results) < 2 || value_dim(node->results, -1) != value_dim(x, -1))
        return NULL;
    Value *rows = operand_of(matmul->inputs[0], OP_RESHAPE);
    Shape shape = node->attrs.shape;
    shape.dims[shape.rank - 1] = value_dim(matmul->inputs[0], -1);
    if (!rows || !shape_equal(&rows->type.shape, &shape))
        return NULL;
    Value *product = rebuild_matmul(matmul, rows, matmul->inputs[1]);
    return has_bias ? apply_along(&bias, product, shape.rank - 1) : product;
}

/* A scale and a shift after a scale and a shift, as of two batch norms in a row. */
Value *merge_channel_maps(Node *node) {
    const Value *y = node->results;
    for (int axis = 0; axis < value_rank(y) && is_wide_float(y); axis++) {
        ChannelMap last_shift, last_scale, shift, scale;
        if (!as_shift(y, axis, &last_shift) || last_shift.x->use_count != 1 ||
            !as_scale(last_shift.x, axis, &last_scale) || last_scale.x->use_count != 1 ||
            !as_shift(last_scale.x, axis, &shift) || shift.x->use_count != 1 ||
            !as_scale(shift.x, axis, &scale) || scale.function != FN_MUL ||
            !is_within(&last_scale, MILD_FACTOR) || !is_within(&scale, MILD_FACTOR) ||
            !is_within(&shift, MILD_FACTOR))
            continue;
        Value *factor = build_binary(last_scale.function, scale.constant, last_scale.constant);
        Value *term = build_binary(last_scale.function, shift.constant, last_scale.constant);
        term = build_binary(shift.function == last_shift.function ? FN_ADD : FN_SUB, term,
                            last_shift.constant);
        return build_binary(shift.function, build_binary(FN_MUL, scale.x, factor), term);
    }
    return NULL;
}
