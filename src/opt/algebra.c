/* Identities that hold for NaN, infinities and zeros of both signs, unless a comment says not. */
#include <math.h>

#include "opt/rules.h"

static bool is_float(const Value *value) {
    return dtype_is(value->type.dtype, CLASS_FLOAT);
}

/* Adding +0 is not neutral, since -0 + 0 is +0. */
static bool is_neutral(Function function, Value *operand) {
    double number;
    if (!is_splat_number(operand, &number))
        return false;
    if (function == FN_MUL || function == FN_DIV || function == FN_POW)
        return number == 1;
    if (function != FN_ADD && function != FN_SUB)
        return false;
    return number == 0 && (!is_float(operand) || (signbit(number) != 0) == (function == FN_ADD));
}

Value *drop_neutral_operand(Node *node) {
    Function function = node->attrs.map.function;
    if (node->input_count == 2 && is_neutral(function, node->inputs[1]))
        return node->inputs[0];
    if ((function == FN_ADD || function == FN_MUL) && is_neutral(function, node->inputs[0]))
        return node->inputs[1];
    return NULL;
}

Value *drop_idle_cast(Node *node) {
    return node->attrs.map.to == node->inputs[0]->type.dtype ? node->inputs[0] : NULL;
}

/* A cube rounds twice, which 16-bit floats cannot afford. The square root differs from C's pow at
 * two points, as in NumPy: it is -0 for -0, and NaN for minus infinity. */
Value *expand_power(Node *node) {
    Value *x = node->inputs[0];
    double exponent;
    if (node->attrs.map.function != FN_POW || !is_splat_number(node->inputs[1], &exponent))
        return NULL;
    if (exponent == 2)
        return build_binary(FN_MUL, x, x);
    if (exponent == 3 && (!is_float(x) || dtype_size(x->type.dtype) >= 4))
        return build_binary(FN_MUL, build_binary(FN_MUL, x, x), x);
    if (exponent == 0.5)
        return build_unary(FN_SQRT, x);
    if (exponent == -1 && is_float(x))
        return build_binary(FN_DIV, build_number(node->graph, x->type.dtype, 1), x);
    return NULL;
}

Value *divide_by_power_of_two(Node *node) {
    Value *x = node->inputs[0];
    double divisor;
    int exponent;
    if (node->attrs.map.function != FN_DIV || !is_float(x) ||
        !is_splat_number(node->inputs[1], &divisor) || fabs(frexp(divisor, &exponent)) != 0.5)
        return NULL;
    double reciprocal = scalar_convert((Scalar){.f = 1 / divisor}, DTYPE_F64, x->type.dtype).f;
    return reciprocal * divisor == 1 ? build_with_number(FN_MUL, x, reciprocal) : NULL;
}
