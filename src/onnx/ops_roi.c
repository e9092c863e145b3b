/* Operators that pool the parts of an image that boxes enclose. */
#include "ir/control.h"
#include "ir/dynamic.h"
#include "onnx/formula.h"
#include "onnx/operands.h"
#include "onnx/sampling.h"
#include "onnx/stack.h"
#include "onnx/window.h"

/* Wherever there are two of something, the height's comes before the width's. */
typedef struct Pooling {
    Call *call;
    Value *image;  /* [N, H, W, C] */
    Value *boxes;  /* [count, 4]: x1, y1, x2, y2 in the image's pixels */
    Value *owners; /* [count]: each box's place in the batch */
    int64_t bins[2];
    Reduction kind;
    bool widens_boxes; /* to one pixel at least */
} Pooling;

/* The taps of one box along an axis: [bins, taps], inside the image. */
typedef Taps BoxTaps(const Pooling *pooling, Value *box, int axis);

/* One corner's coordinate: [boxes..., 1]. */
static Value *corner(Value *boxes, int axis, bool is_far) {
    ExprPool *exprs = boxes->node->graph->exprs;
    return build_slice_axis(boxes, value_rank(boxes) - 1, expr_const(exprs, 2 * is_far + 1 - axis),
                            expr_const(exprs, 1));
}

static Value *numbers_below(const Value *like, const Expr *count) {
    return build_cast(build_iota(like->node->graph, count), like->type.dtype);
}

static Value *bin_numbers(const Pooling *pooling, int axis) {
    return numbers_below(pooling->boxes, call_expr(pooling->call, pooling->bins[axis]));
}

/* A float of one element as a size, which is clamped to between 1 and `most`. */
static const Expr *measure_count(Value *count, const Expr *most) {
    count = build_with_number(FN_MAX, build_cast(build_reshape(count, &(Shape){0}), DTYPE_I64), 1);
    return build_measure(build_binary(FN_MIN, count, size_like(count, most)), most, NULL);
}

/* Replaces the axis by its bins. */
static Value *pool_axis(Value *x, int axis, Value *positions, const Taps *taps, Reduction kind) {
    Value *terms = build_gather(x, positions, axis);
    if (taps->weights)
        terms = multiply(terms, along_axis(taps->weights, axis, value_rank(terms)));
    terms = build_select(along_axis(taps->is_inside, axis, value_rank(terms)), terms,
                         number_like(terms, 0));
    return build_regroup(build_reduce(kind, terms, &(Ints){1, {axis + 1}}), axis + 1, axis + 2,
                         &(Shape){0});
}

/* The height first, on just the columns that the width will read. */
static Value *pool_box(const Pooling *pooling, Value *owner, const Taps taps[2]) {
    Value *image = pooling->image;
    const Expr *height = value_dim(image, 1);
    const Expr *width = value_dim(image, 2);
    Value *rows =
        add(build_cast(taps[0].positions, DTYPE_I64), multiply(owner, size_like(owner, height)));
    Value *columns = build_cast(taps[1].positions, DTYPE_I64);
    const Ints all = axis_range(0, 2);
    Value *first = build_reshape(build_reduce(REDUCE_MIN, columns, &all), &(Shape){0});
    columns = subtract(columns, first);
    const Expr *span = measure_count(plus(build_reduce(REDUCE_MAX, columns, &all), 1), width);
    image = build_slice_axis(image, 2, build_measure(first, width, NULL), span);
    image = build_regroup(image, 0, 2, &(Shape){1, {expr_mul(value_dim(image, 0), height)}});
    image = pool_axis(image, 0, rows, &taps[0], pooling->kind);
    return pool_axis(image, 1, columns, &taps[1], pooling->kind);
}

/* A loop, so that each box takes work in proportion to its own size. */
static Value *pool_each_box(const Pooling *pooling, BoxTaps *box_taps) {
    const Call *call = pooling->call;
    const Expr *count = value_dim(pooling->boxes, 0);
    if (count->max == 0)
        return build_broadcast(
            number_like(pooling->image, 0),
            &(Shape){4,
                     {count, call_expr(call, pooling->bins[0]), call_expr(call, pooling->bins[1]),
                      value_dim(pooling->image, 3)}});
    Loop loop = loop_begin(call->graph, count, NULL, 0, false);
    Value *box = pick_along(pooling->boxes, 0, loop.turn);
    Taps taps[2];
    for (int axis = 0; axis < 2; axis++)
        taps[axis] = box_taps(pooling, box, axis);
    Value *pooled = pool_box(pooling, pick_along(pooling->owners, 0, loop.turn), taps);
    ValueList next = {0};
    Stack stack = stack_row(&loop, &next, pooled, count, loop.turn);
    return stack_result(&stack, loop_end(&loop, next.at), count);
}

/* The bins of RoiAlign along one axis. */
typedef struct Bins {
    Value *starts; /* [boxes..., bins, 1] */
    Value *length; /* [boxes..., 1, 1] */
    const Expr *image_size;
} Bins;

static Bins aligned_bins(const Pooling *pooling, Value *boxes, int axis) {
    Value *start = corner(boxes, axis, false);
    Value *extent = subtract(corner(boxes, axis, true), start);
    if (pooling->widens_boxes)
        extent = build_with_number(FN_MAX, extent, 1);
    Value *length = build_with_number(FN_DIV, extent, (double)pooling->bins[axis]);
    Value *starts = add(start, multiply(bin_numbers(pooling, axis), length));
    return (Bins){insert_axis(starts, value_rank(starts)), insert_axis(length, value_rank(length)),
                  value_dim(pooling->image, axis + 1)};
}

static Value *merge_last_axes(Value *x) {
    const Shape merged = {1, {expr_mul(value_dim(x, -2), value_dim(x, -1))}};
    return build_regroup(x, value_rank(x) - 2, value_rank(x), &merged);
}

/* [boxes..., bins, 2 * samples], for the given samples out of `total` in each bin. */
static Taps sample_taps(const Pooling *pooling, const Bins *bins, Value *samples, Value *total) {
    const Expr *size = bins->image_size;
    Value *coordinates =
        add(bins->starts, divide(multiply(plus(samples, 0.5), bins->length), total));
    Value *is_inside = build_binary(FN_EQUAL, coordinates, clamped_near(coordinates, size, -1, 0));
    Taps taps = taps_around(clamped_near(coordinates, size, 0, -1), FILTER_LINEAR);
    is_inside =
        build_broadcast(insert_axis(is_inside, value_rank(is_inside)), &taps.positions->type.shape);
    if (pooling->kind == REDUCE_SUM)
        taps.weights = divide(taps.weights, insert_axis(total, value_rank(total)));
    return (Taps){merge_last_axes(clamped_near(taps.positions, size, 0, -1)),
                  merge_last_axes(taps.weights), merge_last_axes(is_inside)};
}

/* Samples are over half a pixel apart. So however large the box, a bounded run of each bin's
 * samples holds all that are inside the image, and a neighbour outside if there is one. */
static Taps adaptive_taps(const Pooling *pooling, Value *box, int axis) {
    Bins bins = aligned_bins(pooling, box, axis);
    Value *total = build_unary(FN_CEIL, bins.length);
    const Expr *count = measure_count(total, expr_addi(expr_muli(bins.image_size, 2), 8));
    Value *outside =
        divide(multiply(subtract(number_like(box, -1), bins.starts), total), bins.length);
    Value *skipped = build_binary(FN_MIN, plus(build_unary(FN_FLOOR, outside), -2),
                                  subtract(total, size_like(total, count)));
    Value *samples = add(build_with_number(FN_MAX, skipped, 0), numbers_below(box, count));
    Taps taps = sample_taps(pooling, &bins, samples, total);
    taps.is_inside = build_binary(FN_AND, taps.is_inside, is_above(total, 0));
    return taps;
}

static Value *align_all_boxes(const Pooling *pooling, int64_t ratio) {
    Taps taps[3] = {taps_at(along_axis(pooling->owners, 0, 3))};
    Value *samples = numbers_below(pooling->boxes, call_expr(pooling->call, ratio));
    for (int axis = 0; axis < 2; axis++) {
        Bins bins = aligned_bins(pooling, pooling->boxes, axis);
        Taps own = sample_taps(pooling, &bins, samples, number_like(samples, (double)ratio));
        taps[axis + 1] =
            (Taps){insert_axis(own.positions, 2 - axis), insert_axis(own.weights, 2 - axis),
                   insert_axis(own.is_inside, 2 - axis)};
    }
    return sample_image(pooling->image, taps, pooling->kind);
}

static Pooling read_pooling(Call *call, int columns) {
    Value *x = call_float_input(call, 0);
    Value *boxes = call_float_input(call, 1);
    call_require(call, value_rank(x) == 4, "the input must have four axes");
    if (value_rank(boxes) != 2 || !expr_is(value_dim(boxes, 1), columns))
        fail(call->ctx, TSM_INVALID, "the boxes must be a matrix of %d columns", columns);
    for (int axis = 2; axis < 4; axis++)
        call_require(call, build_require(call->graph, expr_addi(value_dim(x, axis), -1)),
                     "the image is empty");
    boxes = build_slice_axis(boxes, 1, call_expr(call, columns - 4), call_expr(call, 4));
    return (Pooling){call, build_move_axis(x, 1, 3),
                     times(boxes, call_float(call, "spatial_scale", 1))};
}

static Value *lower_roi_align(Call *call) {
    static const char *const mappings[] = {"half_pixel", "output_half_pixel", NULL};
    Pooling pooling = read_pooling(call, 4);
    Value *owners = call_integers(call, 2, (Shape){1, {value_dim(pooling.boxes, 0)}});
    pooling.owners = checked_below(owners, value_dim(pooling.image, 0));
    pooling.kind = call_choice(call, "mode", (const char *const[]){"avg", "max", NULL})
                       ? REDUCE_MAX
                       : REDUCE_SUM;
    pooling.bins[0] = call_int(call, "output_height", 1);
    pooling.bins[1] = call_int(call, "output_width", 1);
    int64_t ratio = call_int(call, "sampling_ratio", 0);
    call_require(call, pooling.bins[0] >= 1 && pooling.bins[1] >= 1 && ratio >= 0,
                 "the output's sizes must be positive, and sampling_ratio not negative");
    pooling.widens_boxes =
        call->opset < 16 || call_choice(call, "coordinate_transformation_mode", mappings);
    if (!pooling.widens_boxes)
        pooling.boxes = plus(pooling.boxes, -0.5);
    Value *y = ratio ? align_all_boxes(&pooling, ratio) : pool_each_box(&pooling, adaptive_taps);
    return build_move_axis(y, 3, 1);
}

/* Halves go away from zero. */
static Value *rounded_outwards(Value *x) {
    Value *magnitude = build_unary(FN_FLOOR, plus(build_unary(FN_ABS, x), 0.5));
    return multiply(build_unary(FN_SIGN, x), magnitude);
}

/* Every pixel that a bin touches. Shorter bins repeat their last. */
static Taps pixel_taps(const Pooling *pooling, Value *box, int axis) {
    const Expr *size = value_dim(pooling->image, axis + 1);
    Value *start = corner(box, axis, false);
    Value *extent = build_with_number(FN_MAX, plus(subtract(corner(box, axis, true), start), 1), 1);
    Value *length = build_with_number(FN_DIV, extent, (double)pooling->bins[axis]);
    Value *bins = insert_axis(bin_numbers(pooling, axis), 1);
    Value *begin = add(start, build_unary(FN_FLOOR, multiply(bins, length)));
    Value *end = add(start, build_unary(FN_CEIL, multiply(plus(bins, 1), length)));
    begin = clamped_near(begin, size, 0, 0);
    end = clamped_near(end, size, 0, 0);
    const Expr *count =
        measure_count(build_reduce(REDUCE_MAX, subtract(end, begin), &(Ints){1, {0}}), size);
    Value *positions = build_binary(FN_MIN, add(begin, numbers_below(box, count)), plus(end, -1));
    return (Taps){build_with_number(FN_MAX, positions, 0), NULL, build_binary(FN_LESS, begin, end)};
}

static Value *lower_max_roi_pool(Call *call) {
    Pooling pooling = read_pooling(call, 5);
    call_required_ints(call, "pooled_shape");
    read_window_list(call, "pooled_shape", 2, 1, pooling.bins);
    call_require(call, pooling.bins[0] >= 1, "the attribute 'pooled_shape' needs 2 values");
    Value *owners = pick_along(call_input(call, 1), 1, call_expr(call, 0));
    pooling.owners = checked_below(build_cast(owners, DTYPE_I64), value_dim(pooling.image, 0));
    pooling.kind = REDUCE_MAX;
    pooling.boxes = rounded_outwards(pooling.boxes);
    return build_move_axis(pool_each_box(&pooling, pixel_taps), 3, 1);
}

const Operator roi_operators[] = {
    {"MaxRoiPool", 1, lower_max_roi_pool, WIDENED | KEPT},
    {"RoiAlign", 10, lower_roi_align, WIDENED | KEPT},
    {NULL},
};
