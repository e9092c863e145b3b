/* Random operators. Each number is a hash of the call's seed, the node, the turns of the loops
 * around it and the element's position, so it needs no state and threads do not change it. */
#include <math.h>

#include "base/hash.h"
#include "ir/dynamic.h"
#include "onnx/data_sizes.h"
#include "onnx/formula.h"
#include "onnx/importer.h"
#include "onnx/indexing.h"
#include "onnx/operands.h"
#include "onnx/tensor.h"

static Value *word(Graph *graph, uint64_t bits) {
    return build_scalar(graph, DTYPE_U64, (Scalar){.i = (int64_t)bits});
}

static Value *fold_down(Value *x, int bits) {
    return build_binary(FN_XOR, x, build_with_number(FN_SHIFT_RIGHT, x, bits));
}

/* Output `counter` of the generator SplitMix64, from the state `key`. */
static Value *split_mix(Value *key, Value *counter) {
    Graph *graph = key->node->graph;
    Value *x = add(key, multiply(build_cast(counter, DTYPE_U64), word(graph, 0x9e3779b97f4a7c15)));
    x = multiply(fold_down(x, 30), word(graph, 0xbf58476d1ce4e5b9));
    x = multiply(fold_down(x, 27), word(graph, 0x94d049bb133111eb));
    return fold_down(x, 31);
}

static Value *stream_key(Call *call, double seed) {
    Graph *graph = call->graph;
    const double identity[] = {(double)call->importer->random_nodes++, seed};
    Value *key = build_node(graph, OP_SEED, NULL, 0, NULL);
    key = split_mix(word(graph, hash_bytes(0, identity, sizeof identity)), key);
    for (const Node *region = graph->region; region; region = region->region)
        if (region->op == OP_LOOP)
            key = split_mix(key, build_size(graph, region->attrs.loop.turn));
    return key;
}

/* From 0 to below 1: float64 if `dtype` is, and otherwise float32. */
static Value *uniform(Call *call, double seed, DType dtype, const Shape *shape) {
    bool is_double = dtype == DTYPE_F64;
    int digits = is_double ? 53 : 24;
    const Expr *count = shape_product(call->graph->exprs, shape, 0, shape->rank);
    Value *bits = split_mix(stream_key(call, seed), build_iota(call->graph, count));
    bits = build_cast(build_with_number(FN_SHIFT_RIGHT, bits, 64 - digits), DTYPE_I64);
    return build_reshape(
        times(build_cast(bits, is_double ? DTYPE_F64 : DTYPE_F32), ldexp(1, -digits)), shape);
}

static double seed_attribute(Call *call) {
    return call_float(call, "seed", 0);
}

static DType dtype_attribute(Call *call, DType fallback) {
    return tensor_element_type(call->ctx, call_int(call, "dtype", fallback));
}

enum {
    SHAPE_IS_ATTRIBUTE,
    SHAPE_IS_INPUTS
};

static Type drawn_type(Call *call) {
    Type type = {DTYPE_F32};
    if (call->op->variant == SHAPE_IS_INPUTS) {
        type = call_input(call, 0)->type;
    } else {
        IntList sizes = call_required_ints(call, "shape");
        for (int i = 0; i < sizes.count; i++)
            call_require(call, sizes.at[i] >= 0, "a size cannot be negative");
        type.shape = shape_from_ints(call->graph->exprs, sizes.at, sizes.count);
    }
    type.dtype = dtype_attribute(call, type.dtype);
    call_require(call, dtype_is(type.dtype, CLASS_FLOAT), "the dtype must be a float type");
    return type;
}

static Value *lower_uniform(Call *call) {
    Type type = drawn_type(call);
    double low = call_float(call, "low", 0);
    double high = call_float(call, "high", 1);
    Value *share = uniform(call, seed_attribute(call), type.dtype, &type.shape);
    Value *half_span = times(share, (high - low) / 2); /* the whole could overflow */
    Value *x = build_cast(add(plus(half_span, low), half_span), type.dtype);
    /* Rounding can reach the upper end, which is not in the range. */
    return build_select(is_below(x, high), x, number_like(x, low));
}

/* Box and Muller's transform. */
static Value *lower_normal(Call *call) {
    Type type = drawn_type(call);
    const Expr *count = shape_product(call->graph->exprs, &type.shape, 0, type.shape.rank);
    Value *pairs =
        uniform(call, seed_attribute(call), type.dtype, &(Shape){2, {call_expr(call, 2), count}});
    Value *positive = subtract(number_like(pairs, 1), pick_along(pairs, 0, call_expr(call, 0)));
    Value *radius = root(times(build_unary(FN_LOG, positive), -2), 2);
    Value *cosine = build_unary(FN_COS, times(pick_along(pairs, 0, call_expr(call, 1)), M_PI));
    Value *x = times(multiply(radius, cosine), call_float(call, "scale", 1));
    return build_reshape(build_cast(plus(x, call_float(call, "mean", 0)), type.dtype), &type.shape);
}

static Value *lower_bernoulli(Call *call) {
    Value *chances = call_float_input(call, 0);
    DType dtype = dtype_attribute(call, chances->type.dtype);
    Value *draws = uniform(call, seed_attribute(call), chances->type.dtype, &chances->type.shape);
    return build_cast(build_binary(FN_LESS, draws, widened(chances)), dtype);
}

static Value *lower_multinomial(Call *call) {
    Value *logits = widened(call_float_input(call, 0));
    int64_t samples = call_int(call, "sample_size", 1);
    DType dtype = dtype_attribute(call, DTYPE_I32);
    call_require(call, dtype == DTYPE_I32 || dtype == DTYPE_I64,
                 "the dtype must be int32 or int64");
    call_require(call, samples >= 0, "the sample_size cannot be negative");
    call_require(call,
                 value_rank(logits) == 2 &&
                     build_require(call->graph, expr_addi(value_dim(logits, 1), -1)),
                 "the input must be a matrix with a column for each class");
    const Expr *last = expr_addi(value_dim(logits, 1), -1);
    Value *sums =
        build_scan(REDUCE_SUM, build_cast(build_softmax(logits, 1), DTYPE_F64), 1, false, false);
    const Shape shape = {2, {value_dim(logits, 0), call_expr(call, samples)}};
    Value *draws = uniform(call, seed_attribute(call), DTYPE_F64, &shape);
    draws = multiply(draws, build_slice_axis(sums, 1, last, call_expr(call, 1)));
    return build_cast(count_up_to(sums, draws), dtype);
}

static bool is_constant_zero(const Call *call, Value *x) {
    return x->is_constant &&
           expr_is(call_known_size(call, build_cast(build_cast(x, DTYPE_BOOL), DTYPE_I64)), 0);
}

/* 0 outside training. NULL if it is known that nothing is dropped. */
static Value *dropout_ratio(Call *call, DType dtype) {
    if (call->opset < 12) {
        call_float(call, "ratio", 0);
        return NULL;
    }
    Value *ratio = call_scalar_input(call, 1);
    Value *trains = call_scalar_input(call, 2);
    if (!trains || is_constant_zero(call, trains) || (ratio && is_constant_zero(call, ratio)))
        return NULL;
    call_refuse_if(call, call->importer->is_for_export, "rewriting a random operator");
    ratio = ratio ? build_cast(ratio, dtype) : build_number(call->graph, dtype, 0.5);
    return build_select(trains, ratio, number_like(ratio, 0));
}

static Value *lower_dropout(Call *call) {
    Value *x = call_input(call, 0);
    DType dtype = x->type.dtype;
    double seed = call->opset >= 12 ? (double)call_int(call, "seed", 0) : 0;
    Value *ratio = dropout_ratio(call, dtype == DTYPE_F64 ? dtype : DTYPE_F32);
    if (!ratio) {
        Value *all = build_number(call->graph, call->opset < 10 ? dtype : DTYPE_BOOL, 1);
        if (call_wants_output(call, 1))
            call_set_output(call, 1, build_broadcast(all, &x->type.shape));
        return x;
    }
    Value *is_kept = build_binary(FN_LESS_EQUAL, ratio, uniform(call, seed, dtype, &x->type.shape));
    call_set_output(call, 1, is_kept);
    Value *one = number_like(ratio, 1);
    Value *factors =
        build_select(is_kept, divide(one, subtract(one, ratio)), number_like(ratio, 0));
    return build_cast(multiply(widened(call_float_input(call, 0)), factors), dtype);
}

const Operator random_operators[] = {
    {"Bernoulli", 15, lower_bernoulli, KEPT},
    {"Dropout", 1, lower_dropout, RAISED},
    {"Multinomial", 7, lower_multinomial, KEPT},
    {"RandomNormal", 1, lower_normal, KEPT, SHAPE_IS_ATTRIBUTE},
    {"RandomNormalLike", 1, lower_normal, KEPT, SHAPE_IS_INPUTS},
    {"RandomUniform", 1, lower_uniform, KEPT, SHAPE_IS_ATTRIBUTE},
    {"RandomUniformLike", 1, lower_uniform, KEPT, SHAPE_IS_INPUTS},
    {NULL},
};
