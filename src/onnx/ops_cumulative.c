/* Operators whose each step builds on the last: running totals, and the determinant. */
#include "ir/control.h"
#include "ir/dynamic.h"
#include "onnx/formula.h"
#include "onnx/indexing.h"
#include "onnx/operands.h"

static Value *lower_running_total(Call *call) {
    Value *x = call_input(call, 0);
    IntList axes = call_ints_input(call, 1);
    call_require(call, axes.count == 1, "the axis must be one integer");
    int axis = call_axis(call, axes.at[0], value_rank(x));
    bool excludes = call_flag(call, "exclusive", false);
    return build_scan((Reduction)call->op->variant, x, axis, excludes,
                      call_flag(call, "reverse", false));
}

static Value *lower_log_cum_sum_exp(Call *call) {
    Value *x = call_float_input(call, 0);
    int axis = call_axis(call, call_int(call, "axis", 0), value_rank(x));
    return build_scan(REDUCE_LOG_SUM_EXP, x, axis, false, false);
}

/* One column of Gaussian elimination on [batch, n, n], with the largest element as the pivot. The
 * rows up to `turn` are not read again. Returns what the determinants are multiplied by. */
static Value *eliminate(Call *call, Value **matrices, const Expr *turn) {
    const Expr *one = call_expr(call, 1);
    Value *rows = positions_along(*matrices, 1);
    Value *own = build_size(call->graph, turn);
    Value *sizes = build_unary(FN_ABS, build_slice_axis(*matrices, 2, turn, one));
    sizes = build_select(build_binary(FN_LESS, rows, own), number_like(sizes, -1), sizes);
    Value *chosen = build_sort(sizes, 1, one, true);
    Value *pivot_row = take_along(*matrices, pick_along(chosen, 2, call_expr(call, 0)), 1);
    Value *pivot = build_slice_axis(pivot_row, 2, turn, one);
    Value *swapped = build_select(build_binary(FN_EQUAL, rows, chosen),
                                  build_slice_axis(*matrices, 1, turn, one), *matrices);
    /* Below a pivot of 0 there are only zeros. */
    Value *divisor =
        build_select(build_with_number(FN_EQUAL, pivot, 0), number_like(pivot, 1), pivot);
    Value *factors = divide(build_slice_axis(swapped, 2, turn, one), divisor);
    *matrices = subtract(swapped, multiply(factors, pivot_row));
    return build_select(build_binary(FN_EQUAL, chosen, own), pivot, build_unary(FN_NEG, pivot));
}

static Value *lower_det(Call *call) {
    Value *x = call_float_input(call, 0);
    int batch_rank = value_rank(x) - 2;
    call_require(call, batch_rank >= 0, "the input must be square matrices");
    const Expr *size = value_dim(x, -2);
    call_require_equal(call, size, value_dim(x, -1), "the input must be square matrices");
    Shape batch = x->type.shape;
    batch.rank = batch_rank;
    Value *one = build_number(call->graph, DTYPE_F64, 1);
    if (value_max_elements(x) == 0)
        return build_broadcast(one, &batch);
    Value *state[2] = {join_leading_axes(build_conform_axis(x, -1, size), batch_rank)};
    state[1] = build_broadcast(one, &(Shape){1, {value_dim(state[0], 0)}});
    Loop loop = loop_begin(call->graph, size, state, 2, false);
    state[0] = loop.carried.at[0];
    Value *factor = join_leading_axes(eliminate(call, &state[0], loop.turn), 3);
    state[1] = multiply(loop.carried.at[1], build_cast(factor, DTYPE_F64));
    return build_reshape(loop_end(&loop, state)[1], &batch);
}

const Operator cumulative_operators[] = {
    {"CumProd", 26, lower_running_total, PLAIN, REDUCE_PRODUCT},
    {"CumSum", 11, lower_running_total, PLAIN, REDUCE_SUM},
    {"Det", 11, lower_det, WIDENED | KEPT},
    {"LogCumSumExp", 29, lower_log_cum_sum_exp},
    {NULL},
};
