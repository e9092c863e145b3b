#include "onnx/sampling.h"

#include "onnx/formula.h"

static const double USUAL_CUBIC_COEFFICIENT = -0.75;
/* Beyond every pixel, and safe to add for each axis. */
static const double NOWHERE = 0x1p50;

Value *filter_weights(Value *distances, Filter filter, double cubic_coefficient) {
    Value *d = build_unary(FN_ABS, distances);
    if (filter == FILTER_LINEAR)
        return build_with_number(FN_MAX, subtract(number_like(d, 1), d), 0);
    /* As products, so that whole distances weigh exactly 0. */
    double a = cubic_coefficient;
    Value *inner = plus(multiply(d, plus(times(d, a + 2), -1)), -1);
    Value *rest = build_with_number(FN_MIN, plus(d, -2), 0);
    Value *outer = times(multiply(rest, rest), a);
    return multiply(plus(d, -1), build_select(is_below(d, 1), inner, outer));
}

Taps taps_at(Value *positions) {
    return (Taps){insert_axis(positions, value_rank(positions))};
}

Taps taps_around(Value *coordinates, Filter filter) {
    if (filter == FILTER_NEAREST)
        return taps_at(build_unary(FN_ROUND, coordinates));
    Graph *graph = coordinates->node->graph;
    int radius = filter == FILTER_CUBIC ? 2 : 1;
    Value *offsets = plus(build_iota(graph, expr_const(graph->exprs, 2 * radius)), 1 - radius);
    coordinates = insert_axis(coordinates, value_rank(coordinates));
    Value *positions =
        add(build_unary(FN_FLOOR, coordinates), build_cast(offsets, coordinates->type.dtype));
    return (Taps){positions, filter_weights(subtract(positions, coordinates), filter,
                                            USUAL_CUBIC_COEFFICIENT)};
}

Value *clamped_near(Value *x, const Expr *size, double low, double high) {
    return build_binary(FN_MIN, build_with_number(FN_MAX, x, low), plus(size_like(x, size), high));
}

Taps taps_over_zeros(Value *coordinates, Filter filter, const Expr *size) {
    /* An infinite coordinate would weigh NaN. */
    Taps taps = taps_around(clamped_near(coordinates, size, -3, 2), filter);
    taps.is_inside =
        build_binary(FN_EQUAL, taps.positions, clamped_near(taps.positions, size, -0.5, -0.5));
    return taps;
}

/* The function of each of a's taps with each of b's. Either may be NULL. */
static Value *combined(Function function, Value *a, Value *b) {
    if (!a || !b)
        return a ? a : b;
    const Shape all = {1, {expr_mul(value_dim(a, -1), value_dim(b, -1))}};
    Value *pairs =
        build_binary(function, insert_axis(a, value_rank(a)), insert_axis(b, value_rank(b) - 1));
    return build_regroup(pairs, value_rank(pairs) - 2, value_rank(pairs), &all);
}

static Value *pixel_offsets(const Taps *taps, const Expr *stride) {
    Value *offsets = build_cast(taps->positions, DTYPE_I64);
    offsets = multiply(offsets, size_like(offsets, stride));
    return taps->is_inside ? build_select(taps->is_inside, offsets, number_like(offsets, NOWHERE))
                           : offsets;
}

/* Whole pixels are gathered, so that vectors run along the channels. A tap outside reads a pixel of
 * zeros after the last: a weight of 0 would let a NaN through. */
Value *sample_image(Value *image, const Taps *taps, Reduction kind) {
    ExprPool *exprs = image->node->graph->exprs;
    int rank = value_rank(image) - 1;
    Value *indices = pixel_offsets(&taps[0], shape_product(exprs, &image->type.shape, 1, rank));
    Value *weights = taps[0].weights;
    for (int axis = 1; axis < rank; axis++) {
        const Expr *stride = shape_product(exprs, &image->type.shape, axis + 1, rank);
        indices = combined(FN_ADD, indices, pixel_offsets(&taps[axis], stride));
        weights = combined(FN_MUL, weights, taps[axis].weights);
    }
    const Expr *count = shape_product(exprs, &image->type.shape, 0, rank);
    Value *pixels = pad_axis(build_regroup(image, 0, rank, &(Shape){1, {count}}),
                             number_like(image, 0), 0, expr_const(exprs, 0), expr_const(exprs, 1));
    Value *terms =
        build_gather(pixels, build_binary(FN_MIN, indices, size_like(indices, count)), 0);
    int tap_axis = value_rank(indices) - 1;
    if (weights) {
        terms = multiply(terms, insert_axis(weights, value_rank(weights)));
        terms = build_reduce(kind, terms, &(Ints){1, {tap_axis}});
    }
    return build_regroup(terms, tap_axis, tap_axis + 1, &(Shape){0});
}
