/* A short transform is one product with a table. A long one splits by a small factor of its length.
 * One with no such factor, or with a symbolic length, is a convolution with a chirp (Bluestein's
 * method), which is done by transforms whose length is a power of two. */
#include "onnx/fourier.h"

#include "onnx/formula.h"

enum {
    LARGEST_RADIX = 64,
    LONGEST_COMPLEX_TABLE = 256,
    LONGEST_REAL_TABLE = 512,
    LONGEST_TRANSFORM = 1 << 28
};

/* int64 0, 1, 2... along one of `rank` axes. */
static Value *counter(const Value *x, const Expr *count, int axis, int rank) {
    return along_axis(build_iota(x->node->graph, count), axis, rank);
}

/* cos(2 pi (steps / period + quarters / 4)), in x's type. The angle is reduced in integers, and a
 * right angle gives exactly 0. */
static Value *cosine(const Value *x, Value *steps, const Expr *period, Value *quarters) {
    Value *right_angle = size_like(steps, period);
    Value *angle = add(times(steps, 4), multiply(quarters, right_angle));
    angle = build_binary(FN_MOD, angle, times(right_angle, 4));
    angle = build_binary(FN_MIN, angle, subtract(times(right_angle, 4), angle));
    Value *complement = build_cast(subtract(right_angle, angle), DTYPE_F64);
    Value *radians = divide(times(complement, PI / 2), size_like(complement, period));
    return build_cast(build_unary(FN_SIN, radians), x->type.dtype);
}

/* [2, steps' axes...]: the two parts of exp(2 pi i steps / period). */
static Value *phasors(const Value *x, Value *steps, const Expr *period) {
    Value *parts = counter(x, expr_const(period->pool, 2), 0, value_rank(steps) + 1);
    return cosine(x, steps, period, times(parts, -1));
}

/* [x's parts * length, parts * bins] */
static Value *table(const Value *x, const Expr *length, const Spectrum *spectrum) {
    Value *steps = multiply(counter(x, length, 1, 4), counter(x, spectrum->bins, 3, 4));
    Value *quarters =
        subtract(counter(x, value_dim(x, 1), 0, 4), counter(x, spectrum->parts, 2, 4));
    const Shape shape = {
        2, {expr_mul(value_dim(x, 1), length), expr_mul(spectrum->parts, spectrum->bins)}};
    return build_reshape(cosine(x, times(steps, spectrum->sign), length, quarters), &shape);
}

static Value *part(Value *x, int axis, int index) {
    ExprPool *exprs = x->node->graph->exprs;
    return build_slice_axis(x, axis, expr_const(exprs, index), expr_const(exprs, 1));
}

/* x[rows, 1 or 2, ...] times factors[2, ...]. */
static Value *complex_product(Value *x, Value *factors) {
    const Expr *two = value_dim(factors, 0);
    if (value_dim(x, 1) != two)
        return multiply(x, factors);
    Value *parts = build_cast(counter(x, two, 0, value_rank(factors)), x->type.dtype);
    Value *crossed = multiply(part(factors, 0, 1), plus(times(parts, 2), -1));
    Value *swapped = build_slice_stepped(x, 1, expr_addi(two, -1), two, -1);
    return add(multiply(x, part(factors, 0, 0)), multiply(swapped, crossed));
}

static Value *whole_transform(Value *x, int sign) {
    const Expr *length = value_dim(x, 2);
    return fourier_transform(x, &(Spectrum){sign, expr_const(length->pool, 2), length});
}

static Value *by_table(Value *x, const Spectrum *spectrum) {
    Value *matrix = table(x, value_dim(x, 2), spectrum);
    Value *sums = build_matmul(build_regroup(x, 1, 3, &(Shape){1, {value_dim(matrix, 0)}}), matrix);
    return build_regroup(sums, 1, 2, &(Shape){2, {spectrum->parts, spectrum->bins}});
}

/* The signal as a matrix of `radix` rows: transforms its columns, turns each element, transforms
 * its rows, and reads it by columns. */
static Value *by_splitting(Value *x, int sign, int64_t factor) {
    const Expr *rows = value_dim(x, 0);
    const Expr *length = value_dim(x, 2);
    const Expr *two = expr_const(rows->pool, 2);
    const Expr *radix = expr_const(rows->pool, factor);
    const Expr *rest = expr_div(length, radix);
    Value *matrix = build_move_axis(table(x, radix, &(Spectrum){sign, two, radix}), 0, 1);
    Value *y = build_regroup(x, 1, 3, &(Shape){2, {value_dim(matrix, 1), rest}});
    y = build_regroup(build_matmul(matrix, y), 1, 2, &(Shape){2, {two, radix}});
    Value *steps = multiply(counter(x, radix, 0, 2), counter(x, rest, 1, 2));
    y = build_move_axis(complex_product(y, phasors(x, times(steps, sign), length)), 2, 1);
    y = whole_transform(build_regroup(y, 0, 2, &(Shape){1, {expr_mul(rows, radix)}}), sign);
    y = build_move_axis(build_regroup(y, 0, 1, &(Shape){2, {rows, radix}}), 1, 3);
    return build_regroup(y, 2, 4, &(Shape){1, {length}});
}

static Value *chirp(const Value *x, Value *positions, int sign) {
    Value *steps = times(multiply(positions, positions), sign);
    return phasors(x, steps, expr_muli(value_dim(x, 2), 2));
}

static Value *by_chirp(Value *x, int sign) {
    const Expr *length = value_dim(x, 2);
    const Expr *zero = expr_const(length->pool, 0);
    const Expr *padded = expr_const(length->pool, 1);
    while (padded->constant < 2 * length->max - 1)
        padded = expr_muli(padded, 2);
    Value *lags = counter(x, padded, 0, 1);
    lags = build_binary(FN_MIN, lags, subtract(size_like(lags, padded), lags));
    Value *is_used = build_binary(FN_LESS, lags, size_like(lags, length));
    Value *filter = build_select(is_used, chirp(x, lags, -sign), number_like(x, 0));
    filter = times(whole_transform(insert_axis(filter, 0), -1), 1 / (double)padded->constant);
    Value *turns = chirp(x, counter(x, length, 0, 1), sign);
    Value *y =
        pad_axis(complex_product(x, turns), number_like(x, 0), 2, zero, expr_sub(padded, length));
    y = complex_product(whole_transform(y, -1), build_regroup(filter, 0, 1, &(Shape){0}));
    return complex_product(build_slice_axis(whole_transform(y, 1), 2, zero, length), turns);
}

/* The largest factor that is neither above the square root nor too large for a table. */
static int64_t find_radix(int64_t length) {
    int64_t radix = LARGEST_RADIX;
    while (radix > 1 && (length % radix != 0 || radix * radix > length))
        radix--;
    return radix;
}

Value *fourier_transform(Value *x, const Spectrum *spectrum) {
    const Expr *length = value_dim(x, 2);
    if (length->max > LONGEST_TRANSFORM)
        fail(x->node->graph->ctx, TSM_LIMIT, "a transform may have at most %d points",
             LONGEST_TRANSFORM);
    int64_t radix = expr_is_const(length) ? find_radix(length->constant) : 1;
    bool is_real = expr_is(value_dim(x, 1), 1) || expr_is(spectrum->parts, 1);
    if (length->max <= (is_real     ? LONGEST_REAL_TABLE
                        : radix > 1 ? LARGEST_RADIX
                                    : LONGEST_COMPLEX_TABLE))
        return by_table(x, spectrum);
    const Expr *zero = expr_const(length->pool, 0);
    Value *y = radix > 1 ? by_splitting(x, spectrum->sign, radix) : by_chirp(x, spectrum->sign);
    return build_slice_axis(build_slice_axis(y, 1, zero, spectrum->parts), 2, zero, spectrum->bins);
}
