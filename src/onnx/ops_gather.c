/* Operators that look elements up, or put them, by index. */
#include "ir/shape_values.h"
#include "onnx/formula.h"
#include "onnx/operator.h"

static Value *lower_gather(Call *call) {
    Value *x = call_input(call, 0);
    int axis = call_axis(call, call_int(call, "axis", 0), value_rank(x));
    return value_if_static_sizes(build_gather(x, call_input(call, 1), axis));
}

/* Indices as int64 from 0. The gather makes one outside its own axis an error, even where the
 * flat index that it goes into would be inside the tensor. */
static Value *checked_indices(Value *indices, const Expr *size) {
    return build_gather(build_iota(indices->node->graph, size), indices, 0);
}

/* One step of Horner's rule. `flat` is NULL at first. */
static Value *append_coordinate(const Call *call, Value *flat, const Expr *size, Value *index) {
    if (flat && !expr_is(size, 1))
        flat = multiply(flat, build_size(call->graph, size));
    return flat ? add(flat, index) : index;
}

static Value *gather_flat(const Call *call, Value *x, int indexed_rank, Value *flat) {
    const Expr *count = shape_product(call->graph->exprs, &x->type.shape, 0, indexed_rank);
    return build_gather(build_regroup(x, 0, indexed_rank, &(Shape){1, {count}}), flat, 0);
}

static Value *lower_gather_elements(Call *call) {
    Value *x = call_input(call, 0);
    Value *indices = call_input(call, 1);
    int rank = value_rank(x);
    int indexed = call_axis(call, call_int(call, "axis", 0), rank);
    call_require(call, value_rank(indices) == rank, "the indices must have the data's rank");
    Value *flat = NULL;
    for (int axis = 0; axis < rank; axis++) {
        const Expr *size = value_dim(x, axis);
        call_require(call, axis == indexed || !expr_proves_less(size, value_dim(indices, axis)),
                     "the indices may be longer than the data only along the axis");
        Value *index =
            axis == indexed ? checked_indices(indices, size) : positions_along(indices, axis);
        flat = append_coordinate(call, flat, size, index);
    }
    return gather_flat(call, x, rank, flat);
}

static Value *lower_gather_nd(Call *call) {
    Value *x = call_input(call, 0);
    Value *indices = call_input(call, 1);
    int64_t batch_rank = call_int(call, "batch_dims", 0);
    int last = value_rank(indices) - 1;
    call_require(call, batch_rank >= 0 && batch_rank <= last && batch_rank < value_rank(x),
                 "batch_dims must be below the rank of both inputs");
    int64_t depth = call_size(call, value_dim(indices, last));
    call_require(call, depth >= 1 && batch_rank + depth <= value_rank(x),
                 "the indices' last axis does not fit the data's rank");
    Value *flat = NULL;
    for (int axis = 0; axis < batch_rank + depth; axis++) {
        const Expr *size = value_dim(x, axis);
        Value *index;
        if (axis < batch_rank) {
            call_require(call, value_dim(indices, axis) == size, "the batch sizes differ");
            index = positions_along(indices, axis);
        } else {
            const Expr *column = call_expr(call, axis - batch_rank);
            index =
                checked_indices(build_slice_axis(indices, last, column, call_expr(call, 1)), size);
        }
        flat = append_coordinate(call, flat, size, index);
    }
    flat = build_regroup(flat, last, last + 1, &(Shape){0});
    return gather_flat(call, x, (int)(batch_rank + depth), flat);
}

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

static Value *lower_scatter_nd(Call *call) {
    const char *const names[] = {
        "none", "add", "mul", "min", "max", call->opset >= 29 ? "mean" : NULL, NULL};
    static const Reduction kinds[] = {REDUCE_SUM, REDUCE_SUM, REDUCE_PRODUCT,
                                      REDUCE_MIN, REDUCE_MAX, REDUCE_MEAN};
    int choice = call->opset >= 16 ? call_choice(call, "reduction", names) : 0;
    Value *operands[3];
    for (int i = 0; i < 3; i++)
        operands[i] = call_input(call, i);
    if (call->opset >= 29 && operands[1]->type.dtype == DTYPE_I32) {
        operands[1] = build_cast(operands[1], DTYPE_I64);
        call->is_spelt_out = true;
    }
    if (kinds[choice] == REDUCE_MEAN)
        return scatter_mean(call, operands[0], operands[1], operands[2]);
    Attrs attrs = {.scatter = {choice > 0, kinds[choice]}};
    /* On truth values, adding is `or` and multiplying is `and`. */
    if (operands[0]->type.dtype == DTYPE_BOOL && (choice == 1 || choice == 2)) {
        attrs.scatter.kind = choice == 1 ? REDUCE_MAX : REDUCE_MIN;
        call->is_spelt_out = true;
    }
    return build_node(call->graph, OP_SCATTER, operands, 3, &attrs);
}

/* An index outside the depth gives a row with nothing on. */
static Value *lower_one_hot(Call *call) {
    Value *indices = build_cast(call_input(call, 0), DTYPE_I64);
    Tensor given = call_constant_input(call, 1);
    Value *values = call_input(call, 2);
    call_require(call, tensor_elements(&given) == 1, "the depth must be one element");
    call_require(call, value_rank(values) == 1 && expr_is(value_dim(values, 0), 2),
                 "the values must be a list of two");
    Scalar depth = scalar_convert(scalar_load(given.dtype, given.data, 0), given.dtype, DTYPE_I64);
    call_require(call, depth.i >= 1, "the depth must be positive");
    int rank = value_rank(indices) + 1;
    int axis = call_axis(call, call_int(call, "axis", -1), rank);
    if (call->opset >= 11) {
        Value *wrapped = add(indices, build_scalar(call->graph, DTYPE_I64, depth));
        indices = build_select(is_below(indices, 0), wrapped, indices);
    }
    Value *classes = along_axis(build_iota(call->graph, call_expr(call, depth.i)), axis, rank);
    Value *off = build_slice_axis(values, 0, call_expr(call, 0), call_expr(call, 1));
    Value *on = build_slice_axis(values, 0, call_expr(call, 1), call_expr(call, 1));
    return build_select(build_binary(FN_EQUAL, insert_axis(indices, axis), classes), on, off);
}

const Operator gather_operators[] = {
    {"Gather", 1, lower_gather, RAISED},         {"GatherElements", 11, lower_gather_elements},
    {"GatherND", 11, lower_gather_nd},           {"OneHot", 9, lower_one_hot},
    {"ScatterND", 11, lower_scatter_nd, RAISED}, {NULL},
};
