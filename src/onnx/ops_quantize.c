/* To and from integer codes. */
#include "onnx/formula.h"
#include "onnx/quantized.h"
#include "onnx/tensor.h"

/* A variant. These two operators of com.microsoft are ONNX's of this opset, with more types. */
enum {
    AS_OF_OPSET_13 = 13
};

/* Where a node's scales and zero points apply. */
typedef struct Granularity {
    int64_t axis, block;
    bool allows_lists;
} Granularity;

static int64_t opset_of(const Call *call) {
    return call->op->variant ? call->op->variant : call->opset;
}

static Granularity read_granularity(Call *call) {
    Granularity where = {.allows_lists = opset_of(call) >= 13};
    where.axis = where.allows_lists ? call_int(call, "axis", 1) : 0;
    where.block = opset_of(call) >= 21 ? call_int(call, "block_size", 0) : 0;
    call_require(call, where.block >= 0, "block_size must not be negative");
    return where;
}

static Value *spread(const Call *call, Value *parameter, const Value *x, Granularity where) {
    if (value_rank(parameter) == 0)
        return parameter;
    call_require(call, where.allows_lists,
                 "before opset 13, the scale and the zero point must be single numbers");
    int axis = call_axis(call, where.axis, value_rank(x));
    return where.block > 0 ? spread_over_blocks(call, parameter, x, axis, where.block)
                           : spread_along(call, parameter, x, axis);
}

/* An attribute that names a type from opset `since` on, or 0 for the fallback. */
static DType read_type(Call *call, const char *name, int since, DType fallback) {
    int64_t number = opset_of(call) >= since ? call_int(call, name, 0) : 0;
    return number ? tensor_element_type(call->ctx, number) : fallback;
}

static void require_code_type(const Call *call, DType dtype) {
    if (!dtype_is(dtype, CLASS_INTEGER) || dtype_size(dtype) > 4)
        fail(call->ctx, TSM_INVALID, "quantised values must be integers of up to 32 bits, not %s",
             dtype_name(dtype));
}

static Value *lower_quantize(Call *call) {
    Value *x = call_input(call, 0);
    Value *scale = scalar_if_single(call_input(call, 1));
    Value *zero = call_optional_input(call, 2);
    call_require(call,
                 dtype_is(x->type.dtype, CLASS_NUMBER) && dtype_is(scale->type.dtype, CLASS_NUMBER),
                 "the input and the scale must be numbers");
    Granularity where = read_granularity(call);
    if (opset_of(call) >= 19)
        call_flag(call, "saturate", true); /* only 8-bit floats could do otherwise */
    DType dtype = read_type(call, "output_dtype", 21, zero ? zero->type.dtype : DTYPE_U8);
    require_code_type(call, dtype);
    zero = spread(call, call_zero_input(call, 2, dtype), x, where);
    DType precision = read_type(call, "precision", 23, scale->type.dtype);
    precision = dtype_is(precision, CLASS_FLOAT) ? precision : DTYPE_F64;
    scale = spread(call, build_cast(scale, precision), x, where);
    return nearest_codes(divide(build_cast(x, precision), scale), zero);
}

static Value *lower_dequantize(Call *call) {
    Value *codes = call_input(call, 0);
    require_code_type(call, codes->type.dtype);
    Granularity where = read_granularity(call);
    DType dtype = read_type(call, "output_dtype", 23, call_float_input(call, 1)->type.dtype);
    call_require(call, dtype_is(dtype, CLASS_FLOAT), "output_dtype must be a float type");
    Coding coding = {spread(call, call_scale_input(call, 1), codes, where),
                     spread(call, call_zero_input(call, 2, codes->type.dtype), codes, where)};
    return build_cast(dequantize((Quantized){codes, coding}), dtype);
}

static Value *lower_dynamic_quantize(Call *call) {
    Quantized y = quantize_dynamically(build_cast(call_float_input(call, 0), DTYPE_F32));
    call_set_output(call, 1, y.coding.scale);
    call_set_output(call, 2, y.coding.zero);
    return y.codes;
}

const Operator quantize_operators[] = {
    {"DequantizeLinear", 10, lower_dequantize, KEPT | TAKES_NARROW},
    {"DynamicQuantizeLinear", 11, lower_dynamic_quantize, KEPT},
    {"QuantizeLinear", 10, lower_quantize, KEPT},
    {"com.microsoft.DequantizeLinear", 1, lower_dequantize, KEPT | TAKES_NARROW, AS_OF_OPSET_13},
    {"com.microsoft.QuantizeLinear", 1, lower_quantize, KEPT, AS_OF_OPSET_13},
    {NULL},
};
