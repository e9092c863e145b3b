/* Operators that cut, join and pad. */
#include "base/integer.h"
#include "onnx/formula.h"
#include "onnx/operator.h"

/* Beyond any axis, yet far from overflow: models say "to the end" with the extremes of int64. */
static int64_t tamed(int64_t index) {
    const int64_t far = (int64_t)1 << 50;
    return max_i64(-far, min_i64(index, far));
}

typedef struct Slicing {
    Shape starts, sizes;
    Ints steps;
} Slicing;

static Slicing whole_slicing(const Call *call, const Value *x) {
    Slicing slicing = {.sizes = x->type.shape, .steps = {.count = value_rank(x)}};
    for (int axis = 0; axis < value_rank(x); axis++) {
        shape_push(&slicing.starts, call_expr(call, 0));
        slicing.steps.at[axis] = 1;
    }
    return slicing;
}

static const Expr *slice_bound(int64_t index, const Expr *size, int64_t low, const Expr *high) {
    const Expr *bound = index < 0 ? expr_addi(size, index) : expr_const(size->pool, index);
    return expr_min(expr_max(bound, expr_const(size->pool, low)), high);
}

static void slice_one_axis(Slicing *slicing, int axis, int64_t start, int64_t end, int64_t step) {
    const Expr *size = slicing->sizes.dims[axis];
    const Expr *zero = expr_const(size->pool, 0);
    const Expr *high = step > 0 ? size : expr_addi(size, -1);
    const Expr *first = slice_bound(start, size, 0, high);
    const Expr *stop = slice_bound(end, size, step > 0 ? 0 : -1, high);
    const Expr *span = step > 0 ? expr_sub(stop, first) : expr_sub(first, stop);
    const Expr *count = expr_ceil_divi(expr_max(span, zero), step > 0 ? step : -step);
    slicing->starts.dims[axis] = count->max > 0 ? first : zero;
    slicing->sizes.dims[axis] = count;
    slicing->steps.at[axis] = count->max > 1 ? step : 1;
}

static Value *lower_slice(Call *call) {
    Value *x = call_input(call, 0);
    IntList starts =
        call->opset < 10 ? call_required_ints(call, "starts") : call_ints_input(call, 1);
    IntList ends = call->opset < 10 ? call_required_ints(call, "ends") : call_ints_input(call, 2);
    IntList steps = call->opset < 10 ? (IntList){0} : call_moved_ints(call, "steps", 10, 4);
    Ints axes = call_axes(call, call_moved_ints(call, "axes", 10, 3), value_rank(x));
    if (axes.count == 0)
        axes = axis_range(0, (int)min_i64(starts.count, value_rank(x)));
    call_require(call,
                 starts.count == axes.count && ends.count == axes.count &&
                     (steps.count == 0 || steps.count == axes.count),
                 "each sliced axis needs one start, one end and one step");
    Slicing slicing = whole_slicing(call, x);
    for (int i = 0; i < axes.count; i++) {
        int64_t step = steps.count ? tamed(steps.at[i]) : 1;
        call_require(call, step != 0, "a step cannot be 0");
        slice_one_axis(&slicing, (int)axes.at[i], tamed(starts.at[i]), tamed(ends.at[i]), step);
    }
    return build_slice(x, &slicing.starts, &slicing.steps, &slicing.sizes);
}

static Value *lower_split(Call *call) {
    Value *x = call_input(call, 0);
    int axis = call_axis(call, call_int(call, "axis", 0), value_rank(x));
    int count = call->node->outputs.count;
    IntList sizes = call_moved_ints(call, "split", 13, 1);
    call_require(call,
                 (sizes.count == 0 || sizes.count == count) &&
                     call_int(call, "num_outputs", count) == count,
                 "the number of pieces differs from the number of outputs");
    const Expr *total = value_dim(x, axis);
    const Expr *start = call_expr(call, 0);
    for (int i = 0; i < count; i++) {
        const Expr *left = expr_sub(total, start);
        const Expr *size =
            sizes.count ? call_expr(call, sizes.at[i]) : expr_ceil_divi(total, count);
        if (sizes.count == 0 && call->opset >= 18)
            size = expr_min(size, left);
        call_require(call,
                     size->max >= 0 && (i < count - 1 ? size->min <= left->max : size == left),
                     "the pieces do not add up to the size of the axis");
        call_set_output(call, i, build_slice_axis(x, axis, start, size));
        start = expr_add(start, size);
    }
    return call->outputs[0];
}

static Value *lower_concat(Call *call) {
    int axis = call_axis(call, call_required_int(call, "axis"), value_rank(call_input(call, 0)));
    for (int i = 0; i < call->node->inputs.count; i++)
        call_input(call, i);
    return build_concat(call->inputs, call->node->inputs.count, axis);
}

typedef enum PadMode {
    PAD_CONSTANT,
    PAD_REFLECT,
    PAD_EDGE,
    PAD_WRAP
} PadMode;

/* Elements to add, and to remove, at the start [0] and the end [1] of each axis. */
typedef struct Margins {
    int64_t added[2][MAX_RANK], removed[2][MAX_RANK];
} Margins;

static Margins read_margins(Call *call, int rank) {
    IntList pads = call->opset < 11 ? call_required_ints(call, "pads") : call_ints_input(call, 1);
    Ints axes = call->opset >= 18 && call_optional_input(call, 3)
                    ? call_axes(call, call_ints_input(call, 3), rank)
                    : axis_range(0, rank);
    call_require(call, pads.count == 2 * axes.count, "each padded axis needs two pads");
    Margins margins = {0};
    for (int i = 0; i < pads.count; i++) {
        int side = i / axes.count;
        int64_t axis = axes.at[i % axes.count];
        margins.added[side][axis] = max_i64(tamed(pads.at[i]), 0);
        margins.removed[side][axis] = max_i64(-tamed(pads.at[i]), 0);
    }
    return margins;
}

static Value *crop(const Call *call, Value *x, const Margins *margins) {
    Slicing slicing = whole_slicing(call, x);
    for (int axis = 0; axis < value_rank(x); axis++) {
        int64_t removed = margins->removed[0][axis] + margins->removed[1][axis];
        slicing.starts.dims[axis] = call_expr(call, margins->removed[0][axis]);
        slicing.sizes.dims[axis] = expr_addi(value_dim(x, axis), -removed);
        call_require(call, slicing.sizes.dims[axis]->max >= 0,
                     "negative pads remove more than the axis has");
    }
    return build_slice(x, &slicing.starts, &slicing.steps, &slicing.sizes);
}

static Value *pad_from_itself(const Call *call, Value *x, int axis, int64_t before, int64_t after,
                              PadMode mode) {
    int64_t size = call_size(call, value_dim(x, axis));
    call_require(call, size > 0, "an empty axis can only be padded with a constant");
    Value *index =
        plus(build_iota(call->graph, call_expr(call, before + size + after)), (double)-before);
    if (mode == PAD_EDGE || size == 1)
        return build_gather(x, clamped(index, 0, (double)(size - 1)), axis);
    Value *period = number_like(index, (double)(mode == PAD_WRAP ? size : 2 * (size - 1)));
    index = build_binary(FN_MOD, index, period);
    if (mode == PAD_REFLECT)
        index = build_binary(FN_MIN, index, subtract(period, index));
    return build_gather(x, index, axis);
}

static Value *lower_pad(Call *call) {
    static const char *const modes[] = {"constant", "reflect", "edge", "wrap", NULL};
    Value *x = call_input(call, 0);
    int rank = value_rank(x);
    PadMode mode = (PadMode)call_choice(call, "mode", modes);
    Margins margins = read_margins(call, rank);
    Value *fill = call->opset < 11 ? number_like(x, call_float(call, "value", 0))
                                   : call_scalar_input(call, 2);
    if (mode == PAD_CONSTANT) {
        Shape before = shape_from_ints(call->graph->exprs, margins.added[0], rank);
        Shape after = shape_from_ints(call->graph->exprs, margins.added[1], rank);
        return crop(call, build_pad(x, fill ? fill : number_like(x, 0), &before, &after), &margins);
    }
    x = crop(call, x, &margins);
    for (int axis = 0; axis < rank; axis++)
        if (margins.added[0][axis] || margins.added[1][axis])
            x = pad_from_itself(call, x, axis, margins.added[0][axis], margins.added[1][axis],
                                mode);
    return x;
}

const Operator slice_operators[] = {
    {"Concat", 1, lower_concat},
    {"Pad", 1, lower_pad},
    {"Slice", 1, lower_slice},
    {"Split", 1, lower_split},
    {NULL},
};
