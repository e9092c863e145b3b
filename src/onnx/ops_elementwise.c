/* Arithmetic, comparisons, logic and casts. */
#include <float.h>
#include <math.h>

#include "onnx/formula.h"
#include "onnx/operator.h"
#include "onnx/tensor.h"

static Value *lower_map(Call *call) {
    Function function = (Function)call->op->variant;
    Value *operands[3] = {NULL};
    for (int i = 0; i < function_info(function)->arity; i++)
        operands[i] = call_input(call, i);
    return build_map(function, operands);
}

static Value *lower_swapped(Call *call) {
    Value *first = call_input(call, 0);
    return build_binary((Function)call->op->variant, call_input(call, 1), first);
}

static Value *lower_variadic(Call *call) {
    Value *result = call_input(call, 0);
    call->is_spelt_out |= call->node->inputs.count > 2;
    for (int i = 1; i < call->node->inputs.count; i++)
        result = build_binary((Function)call->op->variant, result, call_input(call, i));
    return result;
}

static Value *lower_mean(Call *call) {
    return build_with_number(FN_DIV, lower_variadic(call), call->node->inputs.count);
}

static Value *lower_mod(Call *call) {
    Value *dividend = call_input(call, 0);
    return build_binary(call_flag(call, "fmod", false) ? FN_FMOD : FN_MOD, dividend,
                        call_input(call, 1));
}

/* The exponent may have any type; the result has the base's. */
static Value *lower_pow(Call *call) {
    Value *base = call_input(call, 0);
    Value *exponent = call_input(call, 1);
    DType common = base->type.dtype;
    if (exponent->type.dtype != common && dtype_is(common, CLASS_INTEGER))
        common = dtype_is(exponent->type.dtype, CLASS_FLOAT) ? DTYPE_F64 : DTYPE_I64;
    call->is_spelt_out |= exponent->type.dtype != base->type.dtype &&
                          (common != base->type.dtype || !exponent->is_constant);
    base = build_cast(base, common);
    return build_binary(FN_POW, base, build_cast(exponent, common));
}

static Value *lower_reciprocal(Call *call) {
    Value *x = call_float_input(call, 0);
    return divide(number_like(x, 1), x);
}

static Value *lower_is_nan(Call *call) {
    return is_nan(call_float_input(call, 0));
}

static Value *lower_is_inf(Call *call) {
    Value *x = call_float_input(call, 0);
    bool negative = call_flag(call, "detect_negative", true);
    bool positive = call_flag(call, "detect_positive", true);
    if (!negative && !positive)
        return build_broadcast(build_number(call->graph, DTYPE_BOOL, 0), &x->type.shape);
    if (negative && positive)
        x = build_unary(FN_ABS, x);
    return build_with_number(FN_EQUAL, x, positive ? INFINITY : -INFINITY);
}

static Value *lower_bitwise_not(Call *call) {
    Value *x = call_input(call, 0);
    call_require(call, dtype_is(x->type.dtype, CLASS_INTEGER), "the input must be integers");
    return subtract(build_scalar(call->graph, x->type.dtype, (Scalar){.i = -1}), x);
}

static Value *on_bits(Call *call, Function function) {
    Value *x = call_input(call, 0);
    call_require(call, dtype_is(x->type.dtype, CLASS_INTEGER), "the inputs must be integers");
    return build_binary(function, x, call_input(call, 1));
}

static Value *lower_bitwise(Call *call) {
    return on_bits(call, (Function)call->op->variant);
}

static Value *lower_bit_shift(Call *call) {
    const Attribute *direction = call_attribute(call, "direction", ATTRIBUTE_STRING);
    call_require(call, direction && direction->bytes.size > 0,
                 "the attribute 'direction' is required");
    bool is_right = call_choice(call, "direction", (const char *const[]){"LEFT", "RIGHT", NULL});
    return on_bits(call, is_right ? FN_SHIFT_RIGHT : FN_SHIFT_LEFT);
}

static Value *lower_bit_cast(Call *call) {
    DType to = tensor_element_type(call->ctx, call_required_int(call, "to"));
    Value *x = call_input(call, 0);
    call_require(call, dtype_size(to) == dtype_size(x->type.dtype),
                 "the two types must have the same width");
    return build_bit_cast(x, to);
}

static Value *lower_logic(Call *call) {
    call_require(call, call_input(call, 0)->type.dtype == DTYPE_BOOL, "the inputs must be bools");
    return lower_map(call);
}

static Value *lower_clip(Call *call) {
    Value *x = call_input(call, 0);
    if (call->opset < 11)
        return clamped(x, call_float(call, "min", -FLT_MAX), call_float(call, "max", FLT_MAX));
    Value *low = call_scalar_input(call, 1);
    Value *high = call_scalar_input(call, 2);
    call->is_spelt_out |= low && high && !(low->is_constant && high->is_constant);
    x = low ? build_binary(FN_MAX, x, low) : x;
    return high ? build_binary(FN_MIN, x, high) : x;
}

/* The attributes concern only 8-bit floats, which are refused as types. */
static Value *cast_input(Call *call, DType to) {
    call_flag(call, "saturate", true);
    call_choice(call, "round_mode", (const char *const[]){"up", "down", "nearest", NULL});
    return build_cast(call_input(call, 0), to);
}

static Value *lower_cast(Call *call) {
    return cast_input(call, tensor_element_type(call->ctx, call_required_int(call, "to")));
}

static Value *lower_cast_like(Call *call) {
    return cast_input(call, call_input(call, 1)->type.dtype);
}

static Value *lower_identity(Call *call) {
    Item item = call_item(call, 0);
    return item.sequence ? call_set_item(call, 0, item) : call_input(call, 0);
}

const Operator elementwise_operators[] = {
    {"Abs", 1, lower_map, RAISED, FN_ABS},
    {"Add", 1, lower_map, RAISED, FN_ADD},
    {"And", 1, lower_logic, RAISED, FN_AND},
    {"BitCast", 26, lower_bit_cast},
    {"BitShift", 11, lower_bit_shift},
    {"BitwiseAnd", 18, lower_bitwise, PLAIN, FN_AND},
    {"BitwiseNot", 18, lower_bitwise_not},
    {"BitwiseOr", 18, lower_bitwise, PLAIN, FN_OR},
    {"BitwiseXor", 18, lower_bitwise, PLAIN, FN_XOR},
    {"Cast", 1, lower_cast, RAISED},
    {"CastLike", 15, lower_cast_like, RAISED},
    {"Ceil", 1, lower_map, RAISED, FN_CEIL},
    {"Clip", 1, lower_clip, RAISED},
    {"Div", 1, lower_map, RAISED, FN_DIV},
    {"Equal", 1, lower_map, RAISED, FN_EQUAL},
    {"Floor", 1, lower_map, RAISED, FN_FLOOR},
    {"Greater", 1, lower_swapped, RAISED, FN_LESS},
    {"GreaterOrEqual", 12, lower_swapped, RAISED, FN_LESS_EQUAL},
    {"Identity", 1, lower_identity, RAISED},
    {"IsInf", 10, lower_is_inf},
    {"IsNaN", 9, lower_is_nan, RAISED},
    {"Less", 1, lower_map, RAISED, FN_LESS},
    {"LessOrEqual", 12, lower_map, RAISED, FN_LESS_EQUAL},
    {"Max", 1, lower_variadic, RAISED, FN_MAX},
    {"Mean", 1, lower_mean, WIDENED, FN_ADD},
    {"Min", 1, lower_variadic, RAISED, FN_MIN},
    {"Mod", 10, lower_mod, RAISED},
    {"Mul", 1, lower_map, RAISED, FN_MUL},
    {"Neg", 1, lower_map, RAISED, FN_NEG},
    {"Not", 1, lower_map, RAISED, FN_NOT},
    {"Or", 1, lower_logic, RAISED, FN_OR},
    {"Pow", 1, lower_pow, WIDENED | RAISED},
    {"Reciprocal", 1, lower_reciprocal, RAISED},
    {"Round", 11, lower_map, RAISED, FN_ROUND},
    {"Sign", 9, lower_map, RAISED, FN_SIGN},
    {"Sub", 1, lower_map, RAISED, FN_SUB},
    {"Sum", 1, lower_variadic, WIDENED | RAISED, FN_ADD},
    {"Where", 9, lower_map, RAISED, FN_SELECT},
    {"Xor", 1, lower_logic, RAISED, FN_XOR},
    {NULL},
};
