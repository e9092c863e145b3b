/* Operators that put elements by index. */
#include "ir/dynamic.h"
#include "onnx/formula.h"
#include "onnx/indexing.h"
#include "onnx/operands.h"

static Value *scatter_sum(Value *x, Value *indices, Value *updates) {
    return build_node(x->node->graph, OP_SCATTER, (Value *[]){x, indices, updates}, 3,
                      &(Attrs){.scatter = {true, REDUCE_SUM}});
}

static Value *ones_like(const Value *x) {
    return build_broadcast(number_like(x, 1), &x->type.shape);
}

/* For a positive divisor. Subtracting the remainder first could overflow. */
static Value *divide_down(Value *x, Value *divisor) {
    Value *was_rounded_up = is_below(build_binary(FN_FMOD, x, divisor), 0);
    return subtract(divide(x, divisor), build_cast(was_rounded_up, x->type.dtype));
}

/* Rounds down. The high and low 32 bits are summed apart, so that no sum overflows. */
static Value *integer_mean(Value *x, Value *indices, Value *updates, Value *counts) {
    Value *base = number_like(x, 0x1p32);
    Value *high = scatter_sum(divide_down(x, base), indices, divide_down(updates, base));
    Value *low =
        scatter_sum(build_binary(FN_MOD, x, base), indices, build_binary(FN_MOD, updates, base));
    Value *rest = add(multiply(build_binary(FN_MOD, high, counts), base), low);
    return add(multiply(divide_down(high, counts), base), divide(rest, counts));
}

static Value *scatter_mean(Call *call, Value *x, Value *indices, Value *updates) {
    DType dtype = x->type.dtype;
    call_require(call, dtype != DTYPE_BOOL && dtype == updates->type.dtype,
                 "a mean needs data and updates of one numeric type");
    call->is_spelt_out = true;
    DType wide = dtype_is(dtype, CLASS_FLOAT) ? DTYPE_F64 : dtype == DTYPE_U64 ? dtype : DTYPE_I64;
    x = build_cast(x, wide);
    updates = build_cast(updates, wide);
    Value *counts = scatter_sum(ones_like(x), indices, ones_like(updates));
    return build_cast(wide == DTYPE_F64 ? divide(scatter_sum(x, indices, updates), counts)
                                        : integer_mean(x, indices, updates, counts),
                      dtype);
}

/* The indices are as ScatterND's. */
static Value *scatter_as_told(Call *call, Value *x, Value *indices, Value *updates) {
    const char *const names[] = {
        "none", "add", "mul", "min", "max", call->opset >= 29 ? "mean" : NULL, NULL};
    static const Reduction kinds[] = {REDUCE_SUM, REDUCE_SUM, REDUCE_PRODUCT,
                                      REDUCE_MIN, REDUCE_MAX, REDUCE_MEAN};
    int choice = call->opset >= 16 ? call_choice(call, "reduction", names) : 0;
    if (kinds[choice] == REDUCE_MEAN)
        return scatter_mean(call, x, indices, updates);
    Attrs attrs = {.scatter = {choice > 0, kinds[choice]}};
    /* On truth values, adding is `or` and multiplying is `and`. */
    if (x->type.dtype == DTYPE_BOOL && (choice == 1 || choice == 2)) {
        attrs.scatter.kind = choice == 1 ? REDUCE_MAX : REDUCE_MIN;
        call->is_spelt_out = true;
    }
    return build_node(call->graph, OP_SCATTER, (Value *[]){x, indices, updates}, 3, &attrs);
}

static Value *lower_scatter_nd(Call *call) {
    Value *x = call_input(call, 0);
    Value *indices = call_input(call, 1);
    Value *updates = call_input(call, 2);
    if (call->opset >= 29 && indices->type.dtype == DTYPE_I32) {
        indices = build_cast(indices, DTYPE_I64);
        call->is_spelt_out = true;
    }
    Shape fitting = indices->type.shape;
    if (fitting.rank > 0 && expr_is_const(value_dim(indices, -1))) {
        for (int64_t axis = fitting.dims[--fitting.rank]->constant; axis < value_rank(x); axis++)
            shape_push(&fitting, value_dim(x, (int)axis));
        updates = build_conform(updates, &fitting);
    }
    return scatter_as_told(call, x, indices, updates);
}

static Value *lower_scatter_elements(Call *call) {
    Value *x = call_input(call, 0);
    int rank = value_rank(x);
    int axis = call_axis(call, call_int(call, "axis", 0), rank);
    Value *indices = call_shaped(call, 1, (Shape){rank});
    Value *updates = call_shaped(call, 2, indices->type.shape);
    Value *places = insert_axis(flat_positions(x, indices, axis), rank);
    return build_reshape(scatter_as_told(call, join_leading_axes(x, rank), places, updates),
                         &x->type.shape);
}

/* An update, unlike a scatter, can work in the memory of the value that a loop carries. */
static Value *update_from(Call *call, Value *cache, Value *rows, int axis, Value *start) {
    const Expr *spare = expr_sub(value_dim(cache, axis), value_dim(rows, axis));
    Shape starts = {0};
    Ints steps = {value_rank(cache)};
    for (int i = 0; i < steps.count; i++) {
        shape_push(&starts, call_expr(call, 0));
        steps.at[i] = 1;
    }
    if (start) {
        start = checked_below(build_reshape(start, &(Shape){0}), expr_addi(spare, 1));
        starts.dims[axis] = build_measure(start, spare, NULL);
    }
    return build_update(cache, rows, &starts, &steps);
}

static Value *lower_tensor_scatter(Call *call) {
    Value *cache = call_input(call, 0);
    int axis = call_axis(call, call_int(call, "axis", -2), value_rank(cache));
    bool wraps = call_choice(call, "mode", (const char *const[]){"linear", "circular", NULL});
    call_require(call, axis > 0, "the axis cannot be the batch's");
    Shape shape = cache->type.shape;
    const Expr *length = shape.dims[axis];
    shape.dims[axis] = NULL;
    Value *rows = call_shaped(call, 1, shape);
    Value *starts = call_optional_integers(call, 2, (Shape){1, {shape.dims[0]}});
    call_require(call, build_require(call->graph, expr_sub(length, value_dim(rows, axis))),
                 "the update is longer than the cache");
    if (!starts ||
        (!wraps && expr_is(shape.dims[0], 1) && !starts->is_constant && call->graph->checks_sizes))
        return update_from(call, cache, rows, axis, starts);
    Value *places =
        add(along_axis(starts, 0, axis + 1), build_iota(call->graph, value_dim(rows, axis)));
    places = wraps ? build_binary(FN_MOD, places, build_size(call->graph, length))
                   : checked_below(places, length);
    Shape leading = rows->type.shape;
    leading.rank = axis + 1;
    places = flat_positions(cache, build_broadcast(places, &leading), axis);
    return build_reshape(put_at(join_leading_axes(cache, axis + 1), places, rows, NULL),
                         &cache->type.shape);
}

static Shape unpooled_shape(Call *call, const Value *x) {
    IntList kernel = call_required_ints(call, "kernel_shape");
    IntList strides = call_ints(call, "strides");
    IntList pads = call_ints(call, "pads");
    int rank = value_rank(x) - 2;
    call_require(call,
                 rank >= 0 && kernel.count == rank &&
                     (strides.count == 0 || strides.count == rank) &&
                     (pads.count == 0 || pads.count == 2 * rank),
                 "each spatial axis needs one kernel size, one stride and two pads");
    if (call_optional_input(call, 2))
        return call_shape(call, call_sizes_input(call, 2));
    Shape shape = x->type.shape;
    for (int i = 0; i < rank; i++) {
        int64_t stride = strides.count ? strides.at[i] : 1;
        int64_t before = pads.count ? pads.at[i] : 0;
        int64_t after = pads.count ? pads.at[rank + i] : 0;
        call_require(call, kernel.at[i] > 0 && stride > 0 && before >= 0 && after >= 0,
                     "kernel sizes and strides must be positive, and pads not negative");
        const Expr *span =
            expr_addi(expr_muli(expr_addi(shape.dims[i + 2], -1), stride), kernel.at[i]);
        shape.dims[i + 2] = expr_addi(expr_addi(span, -before), -after);
    }
    return shape;
}

static Value *lower_max_unpool(Call *call) {
    Value *x = call_input(call, 0);
    Value *indices = call_integers(call, 1, x->type.shape);
    Shape shape = unpooled_shape(call, x);
    call_require(call, shape.rank == value_rank(x), "the output must have the input's rank");
    Value *zeros = join_leading_axes(build_broadcast(number_like(x, 0), &shape), shape.rank);
    return build_reshape(put_at(zeros, checked_below(indices, value_dim(zeros, 0)), x, NULL),
                         &shape);
}

const Operator scatter_operators[] = {
    {"MaxUnpool", 9, lower_max_unpool},
    {"Scatter", 9, lower_scatter_elements},
    {"ScatterElements", 11, lower_scatter_elements},
    {"ScatterND", 11, lower_scatter_nd, RAISED},
    {"TensorScatter", 24, lower_tensor_scatter},
    {NULL},
};
