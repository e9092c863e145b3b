/* ONNX Runtime's fusions of activations, products and norms, taken apart again. */
#include <string.h>

#include "onnx/formula.h"
#include "onnx/operands.h"

static Value *with_bias(Call *call, Value *x, int index) {
    if (!call_optional_input(call, index))
        return x;
    call_require(call, value_rank(x) >= 1, "a bias needs an axis to go along");
    return add(x, call_shaped(call, index, (Shape){1, {value_dim(x, -1)}}));
}

static Value *lower_gelu(Call *call) {
    return build_unary((Function)call->op->variant, with_bias(call, call_float_input(call, 0), 1));
}

static Value *lower_quick_gelu(Call *call) {
    Value *x = call_float_input(call, 0);
    return multiply(x, build_unary(FN_SIGMOID, times(x, call_float(call, "alpha", 1.702F))));
}

static Value *lower_product_gelu(Call *call) {
    return build_unary(FN_GELU_TANH, with_bias(call, call_lower_as(call, "MatMul"), 2));
}

/* A vector has nothing to transpose. */
static Value *matmul_operand(Call *call, int index, const char *batch_flag, const char *flag) {
    Value *x = call_float_input(call, index);
    int rank = value_rank(x);
    if (call_int(call, batch_flag, 0)) {
        call_require(call, rank >= 3, "a transposed batch needs at least three axes");
        x = build_move_axis(x, 0, rank - 2);
    }
    return call_int(call, flag, 0) && rank >= 2 ? build_move_axis(x, rank - 1, rank - 2) : x;
}

static Value *lower_fused_matmul(Call *call) {
    Value *a = matmul_operand(call, 0, "transBatchA", "transA");
    Value *b = matmul_operand(call, 1, "transBatchB", "transB");
    return times(build_matmul(a, b), call_float(call, "alpha", 1));
}

static const char *activation_name(Call *call) {
    const Attribute *name = call_attribute(call, "activation", ATTRIBUTE_STRING);
    return name && name->bytes.size > 0
               ? context_strndup(call->ctx, (const char *)name->bytes.data, name->bytes.size)
               : NULL;
}

static Value *lower_fused_gemm(Call *call) {
    Value *y = call_lower_as(call, "Gemm");
    const char *name = activation_name(call);
    const Attribute *alpha = call_attribute(call, "activation_alpha", ATTRIBUTE_FLOAT);
    const Attribute *beta = call_attribute(call, "activation_beta", ATTRIBUTE_FLOAT);
    const Attribute *gamma = call_attribute(call, "activation_gamma", ATTRIBUTE_FLOAT);
    const Attribute *second = beta ? beta : gamma;
    call_require(call, alpha || !second, "activation_alpha is missing");
    float parameters[] = {alpha ? alpha->real : 0, second ? second->real : 0};
    return name ? call_activate(call, name, y, (FloatList){parameters, !!alpha + !!second}) : y;
}

static Value *lower_fused_conv(Call *call) {
    Value *y = call_lower_as(call, "Conv");
    Value *addend = call_optional_shaped(call, 3, y->type.shape);
    y = addend ? add(y, addend) : y;
    const char *name = activation_name(call);
    const Attribute *given = call_attribute(call, "activation_params", ATTRIBUTE_FLOATS);
    FloatList parameters = given ? given->floats : (FloatList){0};
    if (!name || strcmp(name, "Clip") != 0)
        return name ? call_activate(call, name, y, parameters) : y;
    if (parameters.count != 2)
        fail(call->ctx, TSM_INVALID, "Clip needs two activation_params");
    return clamped(y, parameters.at[0], parameters.at[1]);
}

/* Gives out 1 / sqrt(variance + epsilon) at `index`, and if it centres, the mean before that. */
static void set_statistics(Call *call, const Node *norm, int index, DType dtype) {
    Value *x = norm->inputs[0];
    const Ints axes = axis_range((int)norm->attrs.normalize.axis, value_rank(x));
    if (!call_wants_output(call, 1) && !call_wants_output(call, index))
        return;
    Value *mean = build_reduce(REDUCE_MEAN, x, &axes);
    if (norm->attrs.normalize.centers)
        x = subtract(x, mean);
    else
        mean = build_broadcast(number_like(x, 0), &mean->type.shape);
    Value *variance = build_reduce(REDUCE_MEAN, multiply(x, x), &axes);
    Value *deviation = root(plus(variance, norm->attrs.normalize.epsilon), 2);
    call_set_output(call, 1, build_cast(mean, dtype));
    call_set_output(call, index, build_cast(divide(number_like(x, 1), deviation), dtype));
}

static Value *lower_simplified_norm(Call *call) {
    Value *y = call_lower_as(call, "RMSNormalization");
    Value *x = widened(call_input(call, 0));
    int axis = call_axis(call, call_int(call, "axis", -1), value_rank(x));
    const Value *norm = build_normalize(x, axis, call_float(call, "epsilon", 1e-5F), false);
    bool is_double = call_int(call, "stash_type", DTYPE_F32) == DTYPE_F64;
    set_statistics(call, norm->node, 1, is_double ? DTYPE_F64 : DTYPE_F32);
    return y;
}

static Value *normalize_rows(Call *call, Value *x, bool centers) {
    call_require(call, value_rank(x) >= 1, "the input needs an axis to normalise");
    return build_normalize(x, value_rank(x) - 1, call_float(call, "epsilon", 1e-12F), centers);
}

static Value *with_scale(Call *call, Value *x, int index) {
    return multiply(x, call_shaped(call, index, (Shape){1, {value_dim(x, -1)}}));
}

static Value *lower_skip_norm(Call *call) {
    bool centers = call->op->variant;
    Value *x = call_float_input(call, 0);
    Value *skip = broadcast_onto(call_input(call, 1), &x->type.shape);
    Value *sum = add(with_bias(call, x, centers ? 4 : 3), skip);
    Value *norm = normalize_rows(call, sum, centers);
    set_statistics(call, norm->node, 2, DTYPE_F32);
    call_set_narrowed(call, 3, sum);
    Value *y = with_scale(call, norm, 2);
    return centers ? with_bias(call, y, 3) : y;
}

static Value *look_up(Call *call, int table_index, Value *ids) {
    call_float_input(call, table_index);
    Value *table = call_shaped(call, table_index, (Shape){2});
    return widened(build_gather(table, checked_below(ids, value_dim(table, 0)), 0));
}

static Value *sum_embeddings(Call *call, Value *ids) {
    Value *sum = look_up(call, 2, ids);
    const Shape shape = sum->type.shape;
    Value *positions = call_optional_integers(call, 8, (Shape){2, {NULL, value_dim(ids, 1)}});
    positions = positions ? positions : positions_along(ids, 1);
    sum = add(sum, broadcast_onto(look_up(call, 3, positions), &shape));
    Value *segments = call_optional_integers(call, 1, ids->type.shape);
    return segments ? add(sum, broadcast_onto(look_up(call, 4, segments), &shape)) : sum;
}

/* The second output counts the ones in each row of the mask. */
static Value *lower_embed_norm(Call *call) {
    Value *ids = call_integers(call, 0, (Shape){2});
    Value *sum = sum_embeddings(call, ids);
    DType dtype = call->inputs[2]->type.dtype;
    const Shape row = {1, {value_dim(sum, 2)}};
    Value *y = multiply(normalize_rows(call, sum, true), widened(call_shaped(call, 5, row)));
    y = add(y, widened(call_shaped(call, 6, row)));
    call_int(call, "mask_index_type", 0);
    Value *mask = call_optional_integers(call, 7, ids->type.shape);
    mask = mask ? mask : build_broadcast(number_like(ids, 0), &ids->type.shape);
    Value *ones = build_cast(build_with_number(FN_EQUAL, mask, 1), DTYPE_I32);
    call_set_output(
        call, 1,
        pick_along(build_reduce(REDUCE_SUM, ones, &(Ints){1, {1}}), 1, call_expr(call, 0)));
    call_set_output(call, 2, build_cast(sum, dtype));
    return build_cast(y, dtype);
}

const Operator fused_operators[] = {
    {"SimplifiedLayerNormalization", 1, lower_simplified_norm, KEPT},
    {"com.microsoft.BiasGelu", 1, lower_gelu, WIDENED | KEPT, FN_GELU},
    {"com.microsoft.EmbedLayerNormalization", 1, lower_embed_norm, KEPT},
    {"com.microsoft.FastGelu", 1, lower_gelu, WIDENED | KEPT, FN_GELU_TANH},
    {"com.microsoft.FusedConv", 1, lower_fused_conv, WIDENED | KEPT},
    {"com.microsoft.FusedGemm", 1, lower_fused_gemm, WIDENED | KEPT},
    {"com.microsoft.FusedMatMul", 1, lower_fused_matmul, WIDENED | KEPT},
    {"com.microsoft.Gelu", 1, lower_gelu, WIDENED | KEPT, FN_GELU},
    {"com.microsoft.GemmFastGelu", 1, lower_product_gelu, WIDENED | KEPT},
    {"com.microsoft.QuickGelu", 1, lower_quick_gelu, WIDENED | KEPT},
    {"com.microsoft.SkipLayerNormalization", 1, lower_skip_norm, WIDENED | KEPT, true},
    {"com.microsoft.SkipSimplifiedLayerNormalization", 1, lower_skip_norm, WIDENED | KEPT, false},
    {"com.microsoft.TransposeMatMul", 1, lower_fused_matmul, WIDENED | KEPT},
    {NULL},
};
