#include "onnx/digits.h"

#include <math.h>

#include "onnx/formula.h"

static Value *places_like(const Value *x, int64_t count) {
    Graph *graph = x->node->graph;
    return build_cast(build_iota(graph, expr_const(graph->exprs, count)), x->type.dtype);
}

Value *place_values(const Value *x, int64_t radix, int64_t count) {
    return build_binary(FN_POW, number_like(x, (double)radix), places_like(x, count));
}

Value *split_last_axis(Value *x, int64_t size) {
    const Expr *length = value_dim(x, -1);
    return build_regroup(x, value_rank(x) - 1, value_rank(x),
                         &(Shape){2, {expr_divi(length, size), expr_const(length->pool, size)}});
}

Value *merge_last_axes(Value *x) {
    return build_regroup(x, value_rank(x) - 2, value_rank(x),
                         &(Shape){1, {expr_mul(value_dim(x, -2), value_dim(x, -1))}});
}

Value *truncate_last_axis(Value *x, const Expr *length) {
    return build_slice_axis(x, value_rank(x) - 1, expr_const(length->pool, 0), length);
}

Value *pad_last_axis(Value *x, int64_t multiple) {
    const Expr *length = value_dim(x, -1);
    const Expr *padded = expr_muli(expr_ceil_divi(length, multiple), multiple);
    return pad_axis(x, number_like(x, 0), value_rank(x) - 1, expr_const(length->pool, 0),
                    expr_sub(padded, length));
}

Value *split_digits(Value *words, int64_t radix, int64_t count) {
    if (count == 1)
        return words;
    words = insert_axis(words, value_rank(words));
    if (radix & (radix - 1)) {
        Value *upper = divide(words, place_values(words, radix, count));
        return merge_last_axes(build_with_number(FN_MOD, upper, (double)radix));
    }
    Value *shifts = times(places_like(words, count), ilogb((double)radix));
    Value *upper = build_binary(FN_SHIFT_RIGHT, words, shifts);
    return merge_last_axes(build_with_number(FN_AND, upper, (double)(radix - 1)));
}

Value *join_digits(Value *digits, int64_t radix, int64_t count) {
    if (count == 1)
        return digits;
    Value *terms = multiply(split_last_axis(digits, count), place_values(digits, radix, count));
    return merge_last_axes(build_reduce(REDUCE_SUM, terms, &(Ints){1, {value_rank(digits)}}));
}

Value *unpack_fields(Value *bytes, int bits, const Expr *count) {
    return truncate_last_axis(split_digits(bytes, 1 << bits, 8 / bits), count);
}

Value *with_sign(Value *fields, int bits) {
    int sign = 1 << (bits - 1);
    return plus(build_cast(build_with_number(FN_XOR, fields, sign), DTYPE_I8), -sign);
}
