/* Transcendental functions. The composed ones use forms that neither cancel nor overflow early. */
#include <math.h>

#include "onnx/formula.h"
#include "onnx/operator.h"

/* From here on, x * x + 1 equals x * x in every float type. */
static const double LARGE = 0x1p28;

static Value *lower_function(Call *call) {
    return build_unary((Function)call->op->variant, call_float_input(call, 0));
}

/* Before opset 13 it also takes integers. */
static Value *lower_erf(Call *call) {
    Value *x = call_input(call, 0);
    call->is_spelt_out |= !dtype_is(x->type.dtype, CLASS_FLOAT);
    return build_unary(FN_ERF, as_float(x));
}

static Value *lower_tan(Call *call) {
    Value *x = call_float_input(call, 0);
    Value *sine = build_unary(FN_SIN, x);
    return divide(sine, build_unary(FN_COS, x));
}

static Value *lower_expm1(Call *call) {
    Value *x = call_float_input(call, 0);
    Value *sum = plus(build_unary(FN_EXP, x), 1);
    return multiply(build_unary(FN_TANH, times(x, 0.5)), sum);
}

static Value *lower_log1p(Call *call) {
    return log_one_plus(call_float_input(call, 0));
}

static Value *hyperbolic_cosine(Value *x) {
    Value *half_power = build_unary(FN_EXP, times(build_unary(FN_ABS, x), 0.5));
    Value *rising = multiply(times(half_power, 0.5), half_power);
    return add(rising, divide(number_like(x, 0.25), rising));
}

static Value *lower_cosh(Call *call) {
    return hyperbolic_cosine(call_float_input(call, 0));
}

static Value *lower_sinh(Call *call) {
    Value *x = call_float_input(call, 0);
    Value *cosine = hyperbolic_cosine(x);
    return multiply(build_unary(FN_TANH, x), cosine);
}

/* Both inverse functions tend to log(2 * x). */
static Value *with_large_limit(Value *x, Value *moderate) {
    Value *limit = plus(build_unary(FN_LOG, x), M_LN2);
    return build_select(is_above(x, LARGE), limit, moderate);
}

static Value *lower_asinh(Call *call) {
    Value *x = call_float_input(call, 0);
    Value *size = build_unary(FN_ABS, x);
    Value *square = multiply(x, x);
    Value *excess = divide(square, plus(root(plus(square, 1), 2), 1));
    Value *magnitude = with_large_limit(size, log_one_plus(add(size, excess)));
    return multiply(build_unary(FN_SIGN, x), magnitude);
}

static Value *lower_acosh(Call *call) {
    Value *x = call_float_input(call, 0);
    Value *excess = plus(x, -1);
    Value *lower_root = root(excess, 2);
    Value *sine = multiply(lower_root, root(plus(x, 1), 2));
    return with_large_limit(x, log_one_plus(add(excess, sine)));
}

static Value *lower_atanh(Call *call) {
    Value *x = call_float_input(call, 0);
    Value *size = build_unary(FN_ABS, x);
    Value *ratio = divide(size, subtract(number_like(x, 1), size));
    Value *magnitude = times(log_one_plus(times(ratio, 2)), 0.5);
    return multiply(build_unary(FN_SIGN, x), magnitude);
}

const Operator math_operators[] = {
    {"Acos", 7, lower_function, RAISED, FN_ACOS},
    {"Acosh", 9, lower_acosh, WIDENED},
    {"Asin", 7, lower_function, RAISED, FN_ASIN},
    {"Asinh", 9, lower_asinh, WIDENED},
    {"Atan", 7, lower_function, RAISED, FN_ATAN},
    {"Atanh", 9, lower_atanh, WIDENED},
    {"Cos", 7, lower_function, RAISED, FN_COS},
    {"Cosh", 9, lower_cosh, WIDENED},
    {"Erf", 9, lower_erf, WIDENED | RAISED},
    {"Exp", 1, lower_function, RAISED, FN_EXP},
    {"Expm1", 29, lower_expm1, WIDENED},
    {"Log", 1, lower_function, RAISED, FN_LOG},
    {"Log1p", 29, lower_log1p, WIDENED},
    {"Sigmoid", 1, lower_function, RAISED, FN_SIGMOID},
    {"Sin", 7, lower_function, RAISED, FN_SIN},
    {"Sinh", 9, lower_sinh, WIDENED},
    {"Sqrt", 1, lower_function, RAISED, FN_SQRT},
    {"Tan", 7, lower_tan, WIDENED},
    {"Tanh", 1, lower_function, RAISED, FN_TANH},
    {NULL},
};
