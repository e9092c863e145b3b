#include "interp/arithmetic.h"

#include <math.h>

static double float_mod(double a, double b) {
    double rest = fmod(a, b);
    if (rest == 0)
        return copysign(0, b);
    return (rest < 0) != (b < 0) ? rest + b : rest;
}

static double sigmoid(double x) {
    return x < 0 ? exp(x) / (1 + exp(x)) : 1 / (1 + exp(-x));
}

static double log_add_exp(double a, double b) {
    return a == b ? a + M_LN2 : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

/* A double is wide enough that rounding these again to a narrower float does no harm. */
static inline double float_function(Function function, double a, double b) {
    switch (function) {
    case FN_NEG: return -a;
    case FN_ABS: return fabs(a);
    case FN_SIGN: return isnan(a) ? a : (double)((a > 0) - (a < 0));
    case FN_FLOOR: return floor(a);
    case FN_CEIL: return ceil(a);
    case FN_ROUND: return nearbyint(a);
    case FN_SQRT: return sqrt(a);
    case FN_EXP: return exp(a);
    case FN_LOG: return log(a);
    case FN_TANH: return tanh(a);
    case FN_ERF: return erf(a);
    case FN_SIGMOID: return sigmoid(a);
    case FN_GELU: return a * erfc(-a * M_SQRT1_2) / 2;
    case FN_GELU_TANH: return a * sigmoid(2 * sqrt(M_2_PI) * (a + 0.044715 * a * a * a));
    case FN_SILU: return a * sigmoid(a);
    case FN_HARD_SWISH: return a * fmin(fmax((a + 3) / 6, 0), 1);
    case FN_SIN: return sin(a);
    case FN_COS: return cos(a);
    case FN_ASIN: return asin(a);
    case FN_ACOS: return acos(a);
    case FN_ATAN: return atan(a);
    case FN_ADD: return a + b;
    case FN_SUB: return a - b;
    case FN_MUL: return a * b;
    case FN_DIV: return a / b;
    case FN_MOD: return float_mod(a, b);
    case FN_FMOD: return fmod(a, b);
    case FN_POW: return pow(a, b);
    case FN_MIN: return a < b || isnan(a) ? a : b;
    case FN_MAX: return a > b || isnan(a) ? a : b;
    case FN_LOG_ADD_EXP: return log_add_exp(a, b);
    default: return a;
    }
}

static bool float_comparison(Function function, double a, double b) {
    return function == FN_EQUAL ? a == b : function == FN_LESS ? a < b : a <= b;
}

static bool is_less(uint64_t a, uint64_t b, bool is_signed) {
    return is_signed ? (int64_t)a < (int64_t)b : a < b;
}

static uint64_t magnitude(uint64_t a, bool is_signed) {
    return is_less(a, 0, is_signed) ? -a : a;
}

/* On magnitudes, where nothing can trap. */
static uint64_t integer_division(Function function, uint64_t a, uint64_t b, bool is_signed) {
    if (b == 0)
        return 0;
    bool is_negative = is_less(a, 0, is_signed);
    bool signs_differ = is_negative != is_less(b, 0, is_signed);
    uint64_t quotient = magnitude(a, is_signed) / magnitude(b, is_signed);
    if (signs_differ)
        quotient = -quotient;
    if (function == FN_DIV)
        return quotient;
    uint64_t rest = a - quotient * b;
    return function == FN_MOD && rest != 0 && signs_differ ? rest + b : rest;
}

static uint64_t integer_power(uint64_t base, uint64_t exponent, bool is_signed) {
    if (is_less(exponent, 0, is_signed) && magnitude(base, is_signed) != 1)
        return 0;
    uint64_t power = 1;
    for (; exponent; exponent >>= 1, base *= base)
        if (exponent & 1)
            power *= base;
    return power;
}

static uint64_t shift_right(uint64_t a, uint64_t count, bool is_signed) {
    uint64_t fill = is_less(a, 0, is_signed) ? UINT64_MAX : 0;
    return count < 64 ? ((a ^ fill) >> count) ^ fill : fill;
}

static uint64_t integer_function(Function function, uint64_t a, uint64_t b, bool is_signed) {
    switch (function) {
    case FN_NEG: return -a;
    case FN_ABS: return magnitude(a, is_signed);
    case FN_SIGN: return is_less(a, 0, is_signed) ? UINT64_MAX : a != 0;
    case FN_NOT: return !a;
    case FN_ADD: return a + b;
    case FN_SUB: return a - b;
    case FN_MUL: return a * b;
    case FN_DIV:
    case FN_MOD:
    case FN_FMOD: return integer_division(function, a, b, is_signed);
    case FN_POW: return integer_power(a, b, is_signed);
    case FN_MIN: return is_less(a, b, is_signed) ? a : b;
    case FN_MAX: return is_less(a, b, is_signed) ? b : a;
    case FN_EQUAL: return a == b;
    case FN_LESS: return is_less(a, b, is_signed);
    case FN_LESS_EQUAL: return !is_less(b, a, is_signed);
    case FN_AND: return a & b;
    case FN_OR: return a | b;
    case FN_XOR: return a ^ b;
    case FN_SHIFT_LEFT: return b < 64 ? a << b : 0;
    case FN_SHIFT_RIGHT: return shift_right(a, b, is_signed);
    default: return a;
    }
}

void apply_to_row(Function function, DType dtype, Scalar *a, const Scalar *b, int64_t count) {
    if (!dtype_is(dtype, CLASS_FLOAT)) {
        bool is_signed = dtype_is(dtype, CLASS_SIGNED);
        for (int64_t i = 0; i < count; i++)
            a[i].i =
                (int64_t)integer_function(function, (uint64_t)a[i].i, (uint64_t)b[i].i, is_signed);
    } else if (function_info(function)->gives_bool) {
        for (int64_t i = 0; i < count; i++)
            a[i].i = float_comparison(function, a[i].f, b[i].f);
    } else {
        for (int64_t i = 0; i < count; i++)
            a[i].f = float_function(function, a[i].f, b[i].f);
    }
}

Scalar apply_function(Function function, DType dtype, Scalar a, Scalar b) {
    apply_to_row(function, dtype, &a, &b, 1);
    return a;
}
