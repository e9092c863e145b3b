/* Identities that hold for NaN, infinities and zeros of both signs, unless a comment says not. */
#include <math.h>

#include "opt/rules.h"

static bool is_splat_equal_to(Value *operand, Scalar expected) {
    Scalar element;
    return is_splat(operand, &element) &&
           (is_float(operand) ? element.f == expected.f : element.i == expected.i);
}

static bool has_every_bit(Value *x) {
    return is_splat_equal_to(x, scalar_convert((Scalar){.i = -1}, DTYPE_I64, x->type.dtype));
}

/* Adding +0 is not neutral, since -0 + 0 is +0. */
static bool is_neutral(Function function, Value *operand) {
    double number;
    if (!is_splat_number(operand, &number))
        return false;
    switch (function) {
    case FN_MUL:
    case FN_DIV:
    case FN_POW: return number == 1;
    case FN_ADD:
    case FN_SUB:
        return number == 0 &&
               (!is_float(operand) || (signbit(number) != 0) == (function == FN_ADD));
    case FN_AND: return has_every_bit(operand);
    case FN_MIN: return is_splat_equal_to(operand, scalar_highest(operand->type.dtype));
    case FN_MAX: return is_splat_equal_to(operand, scalar_lowest(operand->type.dtype));
    case FN_SHIFT_LEFT:
    case FN_SHIFT_RIGHT:
    case FN_OR:
    case FN_XOR: return number == 0;
    default: return false;
    }
}

Value *drop_neutral_operand(Node *node) {
    Function function = node->attrs.map.function;
    if (node->input_count == 2 && is_neutral(function, node->inputs[1]))
        return node->inputs[0];
    if (function_commutes(function) && is_neutral(function, node->inputs[0]))
        return node->inputs[1];
    return NULL;
}

/* Not for floats, where 0 times infinity is NaN. */
Value *absorbing_operand(Node *node) {
    Function function = node->attrs.map.function;
    for (int i = 0; i < node->input_count && !is_float(node->results); i++) {
        Value *operand = node->inputs[i];
        if (((function == FN_MUL || function == FN_AND) && is_splat_of(operand, 0)) ||
            (function == FN_OR && has_every_bit(operand)))
            return operand;
    }
    return NULL;
}

Value *equal_operands(Node *node) {
    Function function = node->attrs.map.function;
    Value *x = node->inputs[0];
    if (node->input_count != 2 || node->inputs[1] != x)
        return NULL;
    if (function == FN_MIN || function == FN_MAX || function == FN_AND || function == FN_OR)
        return x;
    bool is_true = function == FN_EQUAL || function == FN_LESS_EQUAL;
    if (is_float(x) ||
        !(is_true || function == FN_LESS || function == FN_SUB || function == FN_XOR))
        return NULL;
    const Type *type = &node->results->type;
    return build_broadcast(build_number(node->graph, type->dtype, is_true), &type->shape);
}

static bool rounds(Function function) {
    return function == FN_FLOOR || function == FN_CEIL || function == FN_ROUND;
}

Value *repeated_function(Node *node) {
    Value *x = node->inputs[0];
    if (x->node->op != OP_MAP)
        return NULL;
    Function outer = node->attrs.map.function;
    Function inner = x->node->attrs.map.function;
    if (outer == inner && (outer == FN_NEG || outer == FN_NOT))
        return x->node->inputs[0];
    if ((outer == inner && (outer == FN_ABS || outer == FN_SIGN)) ||
        (rounds(outer) && rounds(inner)))
        return x;
    if (outer == FN_ABS && inner == FN_NEG && !dtype_is(x->type.dtype, CLASS_UNSIGNED))
        return build_unary(FN_ABS, x->node->inputs[0]);
    return NULL;
}

/* As of a Relu before a Clip. */
Value *merge_bounds(Node *node) {
    Function function = node->attrs.map.function;
    const Value *inner = node->inputs[0];
    Scalar bound;
    if ((function != FN_MIN && function != FN_MAX) || !value_is_map(inner, function) ||
        !is_splat(node->inputs[1], &bound) || !is_splat(inner->node->inputs[1], &bound))
        return NULL;
    return build_binary(function, inner->node->inputs[0],
                        build_binary(function, behind_broadcast(inner->node->inputs[1]),
                                     behind_broadcast(node->inputs[1])));
}

Value *absorb_negation(Node *node) {
    Function function = node->attrs.map.function;
    int sides = function == FN_ADD ? 2 : function == FN_SUB ? 1 : 0;
    for (int i = 0; i < sides; i++)
        if (value_is_map(node->inputs[1 - i], FN_NEG))
            return build_binary(function == FN_ADD ? FN_SUB : FN_ADD, node->inputs[i],
                                node->inputs[1 - i]->node->inputs[0]);
    return NULL;
}

Value *simplify_select(Node *node) {
    Value *const *inputs = node->inputs;
    Scalar condition;
    if (node->attrs.map.function != FN_SELECT)
        return NULL;
    if (is_splat(inputs[0], &condition))
        return inputs[condition.i ? 1 : 2];
    if (inputs[1] == inputs[2])
        return inputs[1];
    if (value_is_map(inputs[0], FN_NOT))
        return build_select(inputs[0]->node->inputs[0], inputs[2], inputs[1]);
    return NULL;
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
