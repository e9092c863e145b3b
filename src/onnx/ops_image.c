/* Operators that lay blocks or a crop into an image. */
#include "base/integer.h"
#include "ir/dynamic.h"
#include "onnx/formula.h"
#include "onnx/window.h"

/* One axis of Col2Im. */
typedef struct Folding {
    int64_t kernel, stride, dilation, before;
    const Expr *size, *blocks;
} Folding;

static int64_t folding_span(const Folding *folding) {
    return (folding->kernel - 1) * folding->dilation + 1;
}

/* [size, candidates]: how far into a block each output may lie. It tries each of the kernel's
 * taps, or each block that reaches the output, whichever are fewer. */
static Value *depths_in_blocks(const Call *call, const Folding *folding, Value *positions) {
    int64_t overlaps = ceil_div(folding_span(folding), folding->stride);
    Value *candidates =
        build_iota(call->graph, call_expr(call, min_i64(overlaps, folding->kernel)));
    if (folding->kernel < overlaps)
        return times(candidates, (double)folding->dilation);
    return add(build_with_number(FN_MOD, positions, (double)folding->stride),
               times(candidates, (double)folding->stride));
}

/* Replaces [kernel, blocks], from `axis` on, by the image's axis. */
static Value *fold_axis(const Call *call, Value *x, int axis, const Folding *folding) {
    Value *positions = plus(build_iota(call->graph, folding->size), (double)folding->before);
    positions = insert_axis(positions, 1);
    Value *depths = depths_in_blocks(call, folding, positions);
    Value *taps = clamped(build_with_number(FN_DIV, depths, (double)folding->dilation), 0,
                          (double)folding->kernel - 1);
    Value *blocks = build_with_number(FN_DIV, subtract(positions, depths), (double)folding->stride);
    blocks = build_binary(FN_MIN, build_with_number(FN_MAX, blocks, 0),
                          size_like(blocks, expr_addi(folding->blocks, -1)));
    Value *tap_depths = times(taps, (double)folding->dilation);
    Value *is_hit = build_binary(
        FN_AND, build_binary(FN_EQUAL, tap_depths, depths),
        build_binary(FN_EQUAL, add(times(blocks, (double)folding->stride), depths), positions));
    x = build_regroup(x, axis, axis + 2,
                      &(Shape){1, {expr_muli(folding->blocks, folding->kernel)}});
    x = build_gather(x, add(multiply(taps, size_like(taps, folding->blocks)), blocks), axis);
    x = build_select(along_axis(is_hit, axis, value_rank(x)), x, number_like(x, 0));
    x = build_reduce(x->type.dtype == DTYPE_BOOL ? REDUCE_MAX : REDUCE_SUM, x,
                     &(Ints){1, {axis + 1}});
    return build_regroup(x, axis + 1, axis + 2, &(Shape){0});
}

/* Returns the number of spatial axes. */
static int read_foldings(Call *call, Folding *foldings) {
    Shape image = call_shape(call, call_sizes_input(call, 1));
    IntList kernel = call_ints_input(call, 2);
    call_require(call, image.rank >= 1 && kernel.count == image.rank,
                 "image_shape and block_shape must have one size for each spatial axis");
    int64_t strides[MAX_RANK] = {0};
    int64_t dilations[MAX_RANK] = {0};
    int64_t pads[2 * MAX_RANK] = {0};
    read_window_list(call, "strides", image.rank, 1, strides);
    read_window_list(call, "dilations", image.rank, 1, dilations);
    read_window_list(call, "pads", 2 * image.rank, 0, pads);
    for (int axis = 0; axis < image.rank; axis++) {
        call_require(call, kernel.at[axis] >= 1 && kernel.at[axis] <= INT32_MAX,
                     "a block's size is out of range");
        Folding *folding = &foldings[axis];
        *folding = (Folding){kernel.at[axis], max_i64(strides[axis], 1),
                             max_i64(dilations[axis], 1), pads[axis], image.dims[axis]};
        const Expr *slack =
            expr_addi(folding->size, pads[axis] + pads[image.rank + axis] - folding_span(folding));
        call_require(call, build_require(call->graph, slack),
                     "a block is larger than the padded image");
        folding->blocks = expr_addi(expr_divi(slack, folding->stride), 1);
    }
    return image.rank;
}

static Value *lower_col2im(Call *call) {
    Value *x = call_input(call, 0);
    call_require(call, value_rank(x) == 3, "the input must have three axes");
    Folding foldings[MAX_RANK];
    int rank = read_foldings(call, foldings);
    const Expr *taps = call_expr(call, 1);
    const Expr *blocks = taps;
    for (int axis = 0; axis < rank; axis++) {
        taps = expr_muli(taps, foldings[axis].kernel);
        blocks = expr_mul(blocks, foldings[axis].blocks);
    }
    const Expr *channels = expr_div(value_dim(x, 1), taps);
    const char *rule = "the input does not fit the image and its blocks";
    call_require_equal(call, value_dim(x, 1), expr_mul(channels, taps), rule);
    call_require_equal(call, value_dim(x, 2), blocks, rule);
    const Expr *planes = expr_mul(value_dim(x, 0), channels);
    Shape result = {2, {value_dim(x, 0), channels}};
    const Expr *done = call_expr(call, 1);
    for (int axis = 0; axis < rank; axis++) {
        const Folding *folding = &foldings[axis];
        taps = expr_divi(taps, folding->kernel);
        blocks = call_expr(call, 1);
        for (int later = axis + 1; later < rank; later++)
            blocks = expr_mul(blocks, foldings[later].blocks);
        x = build_reshape(x, &(Shape){6,
                                      {planes, call_expr(call, folding->kernel), taps, done,
                                       folding->blocks, blocks}});
        x = fold_axis(call, build_move_axis(x, 1, 3), 3, folding);
        done = expr_mul(done, folding->size);
        shape_push(&result, folding->size);
    }
    return build_reshape(x, &result);
}

static Value *lower_center_crop_pad(Call *call) {
    Value *x = call_input(call, 0);
    Shape sizes = call_shape(call, call_sizes_input(call, 1));
    Ints axes = call_axes(call, call_ints(call, "axes"), value_rank(x));
    if (axes.count == 0)
        axes = axis_range(0, value_rank(x));
    call_require(call, sizes.rank == axes.count, "each axis needs one size");
    for (int i = 0; i < axes.count; i++) {
        int axis = (int)axes.at[i];
        const Expr *kept = expr_min(sizes.dims[i], value_dim(x, axis));
        const Expr *added = expr_sub(sizes.dims[i], kept);
        const Expr *before = expr_divi(added, 2);
        x = build_slice_axis(x, axis, expr_divi(expr_sub(value_dim(x, axis), kept), 2), kept);
        x = pad_axis(x, number_like(x, 0), axis, before, expr_sub(added, before));
    }
    return x;
}

const Operator image_operators[] = {
    {"CenterCropPad", 18, lower_center_crop_pad},
    {"Col2Im", 18, lower_col2im, WIDENED},
    {NULL},
};
