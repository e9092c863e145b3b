/* Convolution and pooling. */
#include "onnx/formula.h"
#include "onnx/sampling.h"
#include "onnx/window.h"

static Value *lower_conv(Call *call) {
    Value *x = call_float_input(call, 0);
    Value *weights = call_input(call, 1);
    Window window = read_window(call, x, weights);
    return build_conv(x, weights, call_optional_input(call, 2), &window,
                      call_int(call, "group", 1));
}

static Attrs read_pool(Call *call, const Value *x, Reduction kind) {
    return (Attrs){.pool = {.window = read_window(call, x, NULL),
                            .kind = kind,
                            .rounds_up = call_flag(call, "ceil_mode", false)}};
}

static Value *lower_average_pool(Call *call) {
    Value *x = call_input(call, 0);
    Attrs attrs = read_pool(call, x, REDUCE_MEAN);
    attrs.pool.counts_pads = call_flag(call, "count_include_pad", false);
    return build_node(call->graph, OP_POOL, &x, 1, &attrs);
}

/* A mean gives the sum only if every window is whole, so the pads grow to hold any overhang. */
static Value *lower_lp_pool(Call *call) {
    Value *x = call_float_input(call, 0);
    int64_t p = call_int(call, "p", 2);
    call_require(call, p >= 1, "p must be positive");
    Attrs attrs = read_pool(call, x, REDUCE_MEAN);
    Window *window = &attrs.pool.window;
    for (int axis = 0; attrs.pool.rounds_up && axis < window->rank; axis++) {
        const Expr *size = value_dim(x, axis + 2);
        const Expr *extra = expr_sub(window_output_size(window, axis, size, true),
                                     window_output_size(window, axis, size, false));
        window->after[axis] = expr_add(window->after[axis], expr_muli(extra, window->stride[axis]));
    }
    attrs.pool.rounds_up = false;
    attrs.pool.counts_pads = true;
    x = absolute_power(x, p);
    Value *mean = build_node(call->graph, OP_POOL, &x, 1, &attrs);
    return root(times(mean, (double)window_taps(window)), p);
}

/* [outputs, kernel]: the input coordinate of each tap along one axis. */
static Value *tap_coordinates(const Call *call, const Window *window, int axis,
                              const Expr *outputs) {
    Value *starts = times(build_iota(call->graph, outputs), (double)window->stride[axis]);
    starts = subtract(insert_axis(starts, 1), size_like(starts, window->before[axis]));
    Value *taps = build_iota(call->graph, call_expr(call, window->kernel[axis]));
    return add(starts, times(taps, (double)window->dilation[axis]));
}

/* Above every position in a plane, and safe to add to itself. */
static const double NOWHERE = 0x1p50;

/* Where in its plane each window's first maximum lies, in row-major order; NOWHERE or more for a
 * window of pads alone. Each spatial axis is unfolded into [outputs, kernel]. */
static Value *first_maxima(const Call *call, Value *x, Value *maxima, const Window *window) {
    Value *nowhere = build_number(call->graph, DTYPE_I64, NOWHERE);
    Value *positions = build_number(call->graph, DTYPE_I64, 0);
    Value *spread = maxima;
    Ints tap_axes = {.count = window->rank};
    const Expr *stride = call_expr(call, 1);
    for (int axis = window->rank - 1; axis >= 0; axis--) {
        const Expr *size = value_dim(x, axis + 2);
        Value *wanted = tap_coordinates(call, window, axis, value_dim(maxima, axis + 2));
        Value *inside = clamped_near(wanted, size, 0, -1);
        Value *is_inside = build_binary(FN_EQUAL, wanted, inside);
        Value *offsets =
            build_select(is_inside, multiply(inside, size_like(inside, stride)), nowhere);
        positions = add(positions, along_axis(offsets, 2 * axis, 2 * window->rank));
        x = build_gather(x, inside, axis + 2);
        spread = insert_axis(spread, axis + 3);
        tap_axes.at[axis] = 2 * axis + 3;
        stride = expr_mul(stride, size);
    }
    Value *hits = build_select(is_extreme(x, spread), positions, nowhere);
    return build_reshape(build_reduce(REDUCE_MIN, hits, &tap_axes), &maxima->type.shape);
}

static Value *to_column_major(Value *position, const Value *x) {
    Value *result = number_like(position, 0);
    for (int axis = value_rank(x) - 1; axis >= 2; axis--) {
        Value *size = size_like(position, value_dim(x, axis));
        result = add(multiply(result, size), build_binary(FN_MOD, position, size));
        position = divide(position, size);
    }
    return result;
}

/* Indices into the flattened input; -1 for a window of pads alone. */
static Value *pool_indices(const Call *call, Value *x, Value *maxima, const Window *window,
                           bool is_column_major) {
    Value *position = first_maxima(call, x, maxima, window);
    Value *is_found = is_below(position, NOWHERE);
    if (is_column_major)
        position = to_column_major(position, x);
    const Expr *plane_size = shape_product(call->graph->exprs, &x->type.shape, 2, value_rank(x));
    Value *plane = multiply(positions_along(x, 0), size_like(position, value_dim(x, 1)));
    plane = add(plane, positions_along(x, 1));
    Value *index = add(multiply(plane, size_like(plane, plane_size)), position);
    return build_select(is_found, index, number_like(index, -1));
}

static Value *lower_max_pool(Call *call) {
    Value *x = call_input(call, 0);
    Attrs attrs = read_pool(call, x, REDUCE_MAX);
    bool is_column_major = call_flag(call, "storage_order", false);
    Value *maxima = build_node(call->graph, OP_POOL, &x, 1, &attrs);
    call->is_spelt_out |= call_wants_output(call, 1);
    if (call_wants_output(call, 1))
        call_set_output(call, 1,
                        pool_indices(call, x, maxima, &attrs.pool.window, is_column_major));
    return maxima;
}

const Operator window_operators[] = {
    {"AveragePool", 1, lower_average_pool, WIDENED | RAISED},
    {"Conv", 1, lower_conv, WIDENED | RAISED},
    {"LpPool", 1, lower_lp_pool, WIDENED},
    {"MaxPool", 1, lower_max_pool, RAISED},
    {NULL},
};
