/* Random maps and reductions, and the tracking of their noise. */
#include <math.h>

#include "base/integer.h"
#include "support/random_steps.h"

static bool is_float(Item x) {
    return dtype_is(x.value->type.dtype, CLASS_FLOAT);
}

Item rounded(Item x, double noise) {
    if (is_float(x) && (x.noise > 0 || ldexp(x.bound, x.grid) > 0x1p24))
        x.noise += noise + 0.1;
    return x;
}

Item either(Item a, Item b, Value *value) {
    return (Item){value, fmax(a.bound, b.bound), fmax(a.noise, b.noise),
                  (int)max_i64(a.grid, b.grid)};
}

/* Typical elements are well below their bound, and errors add like random numbers. */
Item combine(Function function, Item a, Item b) {
    Item result = either(a, b, build_binary(function, a.value, b.value));
    if (function == FN_MIN || function == FN_MAX)
        return result;
    result.bound = function == FN_MUL ? a.bound * b.bound : a.bound + b.bound;
    result.noise = function == FN_MUL ? hypot(a.noise * b.bound, b.noise * a.bound) / 2
                                      : hypot(a.noise, b.noise);
    if (function == FN_MUL)
        result.grid = (int)min_i64(a.grid + b.grid, 100);
    return rounded(result, fmin(result.bound / 2, 8));
}

/* `value` is a multiple of an eighth. */
static Item number(Item like, double value) {
    return (Item){build_number(like.value->node->graph, like.value->type.dtype, value), fabs(value),
                  .grid = 3};
}

/* A function with this bound, whose slope is at most `gain`. */
static Item smooth(Item x, Value *value, double bound, double gain) {
    return (Item){value, bound, x.noise * gain + 3 * fmax(bound, 1)};
}

static Item clamp(Item x, double low, double high) {
    x = combine(FN_MIN, combine(FN_MAX, x, number(x, low)), number(x, high));
    x.bound = fmax(-low, high);
    return x;
}

static Item as_float(Generator *gen, Item x) {
    DType dtype = x.value->type.dtype;
    if (dtype == DTYPE_F32 || (dtype == DTYPE_F64 && one_in(gen, 2)))
        return x;
    if (is_float(x))
        return rounded(moved(x, build_cast(x.value, DTYPE_F32)), 1);
    Value *small = dtype == DTYPE_BOOL ? x.value : build_with_number(FN_FMOD, x.value, 5);
    return (Item){build_cast(small, DTYPE_F32), .bound = 4};
}

static Item tame(Generator *gen, Item x) {
    if (x.bound <= 4)
        return x;
    return one_in(gen, 3) ? smooth(x, build_unary(FN_TANH, x.value), 1, 1) : clamp(x, -3, 3);
}

Item tame_float(Generator *gen, Item x) {
    return tame(gen, as_float(gen, x));
}

static Item float_partner(Generator *gen, Item x) {
    return tame(gen, pick_partner(gen, x, x.value->type.dtype, false));
}

Item step_arithmetic(Generator *gen) {
    static const Function functions[] = {FN_ADD, FN_ADD, FN_SUB, FN_MUL, FN_MUL, FN_MIN, FN_MAX};
    static const double numbers[] = {0, 1, -1, 0.5, 2};
    Item a = tame_float(gen, pick_any(gen));
    Item b = one_in(gen, 6) ? number(a, ONE_OF(gen, numbers)) : float_partner(gen, a);
    Function function = ONE_OF(gen, functions);
    return one_in(gen, 2) ? combine(function, a, b) : combine(function, b, a);
}

Item activate(Generator *gen, Item x) {
    static const Function gated[] = {FN_GELU, FN_GELU_TANH, FN_SILU, FN_HARD_SWISH};
    switch (draw(gen, 0, 6)) {
    case 6: return (Item){build_unary(ONE_OF(gen, gated), x.value), x.bound, 1.5 * x.noise + 6};
    case 0: return clamp(x, 0, 6);
    case 1: return smooth(x, build_unary(FN_TANH, x.value), 1, 1);
    case 2: {
        Value *silu = build_binary(FN_MUL, x.value, build_unary(FN_SIGMOID, x.value));
        return (Item){silu, x.bound, 1.1 * x.noise + 6};
    }
    case 3: {
        Value *erf = build_unary(FN_ERF, build_with_number(FN_DIV, x.value, sqrt(2)));
        Value *twice = build_binary(FN_MUL, x.value, build_with_number(FN_ADD, erf, 1));
        return (Item){build_with_number(FN_MUL, twice, 0.5), x.bound, 1.2 * x.noise + 6};
    }
    case 4: { /* a leaky ReLU is continuous, so its comparison may see noise */
        Item leak = combine(FN_MUL, x, number(x, 0.125));
        Value *is_negative = build_with_number(FN_LESS, x.value, 0);
        return either(x, leak, build_select(is_negative, leak.value, x.value));
    }
    default: return combine(FN_MAX, x, number(x, 0));
    }
}

Item step_activation(Generator *gen) {
    return activate(gen, tame_float(gen, pick_any(gen)));
}

/* From 1 up, where roots, logarithms and quotients are gentle. */
static Item at_least_one(Item x) {
    return combine(FN_ADD, moved(x, build_unary(FN_ABS, x.value)), number(x, 1));
}

static Item power(Generator *gen, Item x) {
    static const double exponents[] = {1, 2, 3, 0.5, -1, 1.5, 0};
    Item base = at_least_one(clamp(x, -0.5, 0.5));
    if (one_in(gen, 4)) {
        Item exponent = clamp(float_partner(gen, x), -2, 2);
        Value *value = build_binary(FN_POW, base.value, exponent.value);
        return smooth(either(base, exponent, NULL), value, 2.25, 4);
    }
    return smooth(base, build_with_number(FN_POW, base.value, ONE_OF(gen, exponents)), 3.5, 5);
}

Item step_smooth(Generator *gen) {
    static const Function bounded[] = {FN_TANH, FN_ERF, FN_SIGMOID, FN_SIN, FN_COS};
    static const Function inverses[] = {FN_ASIN, FN_ACOS, FN_ATAN};
    static const double divisors[] = {1, 2, -4, 3};
    Item x = tame_float(gen, pick_any(gen));
    switch (draw(gen, 0, 8)) {
    case 0: return moved(x, build_unary(one_in(gen, 2) ? FN_NEG : FN_ABS, x.value));
    case 1: return smooth(x, build_unary(FN_EXP, clamp(x, -4, 1).value), 3, 3);
    case 2:
        x = at_least_one(x);
        return smooth(x, build_unary(one_in(gen, 2) ? FN_SQRT : FN_LOG, x.value), 3, 1);
    case 3: {
        Item divisor = at_least_one(float_partner(gen, x));
        Value *quotient = build_binary(FN_DIV, x.value, divisor.value);
        return smooth(either(x, divisor, NULL), quotient, x.bound, 3);
    }
    case 4: return smooth(x, build_with_number(FN_DIV, x.value, ONE_OF(gen, divisors)), x.bound, 1);
    case 5: return power(gen, x);
    case 6:
        return smooth(x, build_unary(ONE_OF(gen, inverses), clamp(x, -0.5, 0.5).value), 2.1, 1.2);
    default: return smooth(x, build_unary(ONE_OF(gen, bounded), x.value), 1, 1.2);
    }
}

Item step_jump(Generator *gen) {
    static const Function roundings[] = {FN_FLOOR, FN_CEIL, FN_ROUND, FN_SIGN};
    static const double divisors[] = {0.75, -0.75, 1, -1.5};
    Item x = pick_exact(gen);
    if (!is_float(x))
        x = as_float(gen, x);
    if (dtype_size(x.value->type.dtype) < 4 || !one_in(gen, 3))
        return (Item){build_unary(ONE_OF(gen, roundings), x.value), x.bound + 1};
    Function modulo = one_in(gen, 2) ? FN_MOD : FN_FMOD;
    Value *rest = build_with_number(modulo, x.value, ONE_OF(gen, divisors));
    return rounded((Item){rest, 1.5, .grid = (int)max_i64(x.grid, 2)}, 1);
}

/* They may wrap and divide by zero: all of that is defined. */
Item step_integer(Generator *gen) {
    static const Function functions[] = {FN_NEG, FN_ABS, FN_SIGN, FN_ADD, FN_SUB, FN_MUL,
                                         FN_DIV, FN_MOD, FN_FMOD, FN_POW, FN_MIN, FN_MAX};
    Item x = pick_exact(gen);
    if (!dtype_is(x.value->type.dtype, CLASS_INTEGER))
        x = (Item){build_cast(x.value, random_dtype(gen, CLASS_INTEGER))};
    Function function = ONE_OF(gen, functions);
    if (function_info(function)->arity == 1)
        return (Item){build_unary(function, x.value)};
    return (Item){
        build_binary(function, x.value, pick_partner(gen, x, x.value->type.dtype, true).value)};
}

Item step_logic(Generator *gen) {
    static const Function comparisons[] = {FN_EQUAL, FN_LESS, FN_LESS_EQUAL};
    static const Function connectives[] = {FN_AND, FN_OR, FN_XOR, FN_EQUAL, FN_MIN, FN_MAX};
    Item x = pick_exact(gen);
    Value *truth = x.value;
    if (truth->type.dtype != DTYPE_BOOL) {
        Item other = pick_partner(gen, x, truth->type.dtype, true);
        truth = build_binary(ONE_OF(gen, comparisons), truth, other.value);
    }
    if (one_in(gen, 2)) {
        Item other = pick_partner(gen, x, DTYPE_BOOL, true);
        truth = build_binary(ONE_OF(gen, connectives), truth, other.value);
    }
    if (one_in(gen, 4))
        truth = build_unary(FN_NOT, truth);
    if (one_in(gen, 3))
        return (Item){truth};
    Item a = pick_partner(gen, x, one_in(gen, 2) ? DTYPE_F32 : x.value->type.dtype, false);
    Item b = pick_partner(gen, x, a.value->type.dtype, false);
    return either(a, b, build_select(truth, a.value, b.value));
}

Item step_cast(Generator *gen) {
    Item x = pick_exact(gen);
    DType to = random_dtype(gen, CLASS_ANY);
    if (!dtype_is(to, CLASS_FLOAT))
        return (Item){build_cast(x.value, to)};
    if (!is_float(x))
        x = as_float(gen, x);
    x = x.bound > 1000 ? clamp(x, -4, 4) : x;
    x.bound *= 1.01; /* rounding may go up, but stays on the grid */
    return moved(x, build_cast(x.value, to));
}

static Item reduce_integers(Item x, Reduction kind, const Ints *axes) {
    Value *value = x.value;
    if (value->type.dtype == DTYPE_BOOL && kind != REDUCE_MIN)
        kind = REDUCE_MAX;
    if (kind == REDUCE_MEAN) /* whose sum must not overflow */
        value = build_cast(build_with_number(FN_FMOD, value, 100), DTYPE_I32);
    return (Item){build_reduce(kind, value, axes)};
}

static Item reduce_floats(Item x, Reduction kind, const Ints *axes, double count) {
    if (kind == REDUCE_PRODUCT)
        x = clamp(x, -1, 1);
    Item result = moved(x, build_reduce(kind, x.value, axes));
    if (count == 0 && kind != REDUCE_SUM) {
        result.noise = INFINITY; /* so is the value, or NaN: it goes no further */
    } else if (kind == REDUCE_SUM) {
        result.bound *= count;
        result.noise *= count; /* equal elements err alike */
        result = rounded(result, count * x.bound);
    } else if (kind == REDUCE_PRODUCT) {
        result.noise = (x.noise + 1) * count;
    } else if (kind == REDUCE_MEAN) {
        result.noise += x.bound * (1 + sqrt(count) / 2) + 1;
    }
    return result;
}

Item step_reduce(Generator *gen) {
    Item x = pick_ranked(gen, 1, MAX_ITEM_RANK);
    Reduction kind = (Reduction)draw(gen, 0, REDUCE_MEAN);
    int certain = draw(gen, 0, value_rank(x.value) - 1);
    Ints axes = {0};
    int64_t count = 1;
    for (int axis = 0; axis < value_rank(x.value); axis++) {
        /* Long sums of noisy floats drift too far. */
        bool is_short = count * item_size(x, axis) * item_size(x, certain) <= 300;
        if (axis == certain || (one_in(gen, 3) && (is_short || x.noise == 0))) {
            axes.at[axes.count++] = axis;
            count *= item_size(x, axis);
        }
    }
    if (!is_float(x))
        return reduce_integers(x, kind, &axes);
    if (kind == REDUCE_SUM && x.noise * (double)count > 1000)
        kind = REDUCE_MEAN;
    if (kind == REDUCE_PRODUCT && (x.noise + 1) * (double)count > 300)
        kind = REDUCE_MAX;
    return reduce_floats(tame_float(gen, x), kind, &axes, (double)count);
}
