/* ONNX Runtime's operators that dequantise, apply one of ONNX's, and quantise again. */
#include <string.h>

#include "onnx/operands.h"
#include "onnx/quantized.h"

/* "Add" for QLinearAdd. */
static const char *inner_name(const Call *call) {
    return call->node->id.name + strlen("QLinear");
}

static Value *real_input(Call *call, int index) {
    return dequantize(call_quantized_input(call, index));
}

/* Without a zero point, the output has the type of the codes in input `like`. */
static Value *quantized_output(Call *call, Value *y, int scale, int like) {
    return quantize(y, call_tensor_coding(call, scale, call_codes_input(call, like)->type.dtype));
}

static Value *lower_unary(Call *call) {
    Value *x = real_input(call, 0);
    return quantized_output(call, call_lower_on(call, inner_name(call), &x, 1), 3, 0);
}

static Value *lower_binary(Call *call) {
    Value *a = real_input(call, 0);
    Value *inputs[] = {a, real_input(call, 3)};
    return quantized_output(call, call_lower_on(call, inner_name(call), inputs, 2), 6, 0);
}

static Value *lower_pool(Call *call) {
    if (!call_flag(call, "channels_last", false))
        return lower_unary(call);
    Value *x = channels_to_front(call, real_input(call, 0));
    return quantized_output(call, channels_to_back(call_lower_on(call, inner_name(call), &x, 1)), 3,
                            0);
}

static Value *lower_softmax(Call *call) {
    Call softmax = *call;
    softmax.opset = call_required_int(call, "opset");
    if (!call_attribute(call, "axis", ATTRIBUTE_INT))
        softmax.opset = 13; /* the default is the last axis, whatever the opset */
    return lower_unary(&softmax);
}

static Value *lower_concat(Call *call) {
    ValueList pieces = {0};
    for (int index = 2; index == 2 || index < call->node->inputs.count; index += 3) {
        Value *piece = real_input(call, index);
        VEC_PUSH(call->ctx, pieces, piece);
    }
    return quantized_output(call, call_lower_on(call, "Concat", pieces.at, pieces.count), 0, 2);
}

static Value *lower_where(Call *call) {
    Value *condition = call_input(call, 0);
    Value *x = real_input(call, 1);
    return quantized_output(call, build_select(condition, x, real_input(call, 4)), 7, 1);
}

/* Five tensors, from input 2 on, have their scales from input 8 on and their zero points from 13.
 */
static Value *lower_embed_norm(Call *call) {
    Value *inputs[8] = {call_input(call, 0),
                        call_optional_input(call, 1), [7] = call_optional_input(call, 7)};
    for (int index = 2; index < 7; index++) {
        if (index == 4 && !inputs[1])
            continue;
        Value *codes = call_codes_input(call, index);
        call_scalar_input(call, index + 6);
        call_scalar_input(call, index + 11);
        Coding coding = {call_scale_input(call, index + 6),
                         call_zero_input(call, index + 11, codes->type.dtype)};
        inputs[index] = dequantize((Quantized){codes, coding});
    }
    return call_lower_on(call, "com.microsoft.EmbedLayerNormalization", inputs, COUNT_OF(inputs));
}

static Value *lower_nhwc_max_pool(Call *call) {
    call_require(call, !call_wants_output(call, 1), "it has only one output");
    Value *x = channels_to_front(call, call_input(call, 0));
    return channels_to_back(call_lower_on(call, "MaxPool", &x, 1));
}

const Operator qlinear_operators[] = {
    {"com.microsoft.NhwcMaxPool", 1, lower_nhwc_max_pool, KEPT},
    {"com.microsoft.QEmbedLayerNormalization", 1, lower_embed_norm, KEPT},
    {"com.microsoft.QLinearAdd", 1, lower_binary, KEPT},
    {"com.microsoft.QLinearAveragePool", 1, lower_pool, KEPT},
    {"com.microsoft.QLinearConcat", 1, lower_concat, KEPT},
    {"com.microsoft.QLinearGlobalAveragePool", 1, lower_pool, KEPT},
    {"com.microsoft.QLinearLeakyRelu", 1, lower_unary, KEPT},
    {"com.microsoft.QLinearMul", 1, lower_binary, KEPT},
    {"com.microsoft.QLinearSigmoid", 1, lower_unary, KEPT},
    {"com.microsoft.QLinearSoftmax", 1, lower_softmax, KEPT},
    {"com.microsoft.QLinearWhere", 1, lower_where, KEPT},
    {NULL},
};
