/* Matrix products. */
#include <math.h>

#include "onnx/formula.h"
#include "onnx/operator.h"

static Value *lower_matmul(Call *call) {
    Value *a = call_input(call, 0);
    return build_matmul(a, call_input(call, 1));
}

static Value *transposed_if(bool transposes, Value *x) {
    int rank = value_rank(x);
    return transposes && rank >= 2 ? build_move_axis(x, rank - 1, rank - 2) : x;
}

static Value *lower_gemm(Call *call) {
    Value *a = transposed_if(call_int(call, "transA", 0) != 0, call_input(call, 0));
    Value *b = transposed_if(call_int(call, "transB", 0) != 0, call_input(call, 1));
    Value *c = call_optional_input(call, 2);
    double alpha = call_float(call, "alpha", 1);
    double beta = call_float(call, "beta", 1);
    call_require(call, value_rank(b) == 2, "B must be a matrix");
    call_require(call, value_rank(a) == 2 || call->opset >= 29, "A must be a matrix");
    call->is_spelt_out |= alpha != 1 || (c && beta != 1 && !c->is_constant);
    call->is_spelt_out |= value_rank(a) != 2 || !dtype_is(a->type.dtype, CLASS_FLOAT);
    /* Integers stay exact, unless a factor is no integer. */
    bool has_fraction = alpha != trunc(alpha) || beta != trunc(beta);
    Value *product = build_matmul(a, b);
    product = times(has_fraction ? as_float(product) : product, alpha);
    if (!c || beta == 0)
        return product;
    c = times(has_fraction ? as_float(c) : c, beta);
    return add(product, broadcast_onto(c, &product->type.shape));
}

const Operator matrix_operators[] = {
    {"Gemm", 1, lower_gemm, WIDENED | RAISED},
    {"MatMul", 1, lower_matmul, RAISED},
    {NULL},
};
