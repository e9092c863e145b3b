#include "support/harness.h"

#include "driver/driver.h"
#include "interp/interp.h"
#include "ir/verify.h"
#include "lower/integers.h"
#include "support/compare.h"
#include "support/random_graph.h"

enum {
    SIDE = 6,
    STEPS = 14
};

typedef struct Chain {
    Graph *graph;
    uint64_t state;
    ValueList values; /* all are integers of one shape */
} Chain;

static int choose(Chain *chain, int count) {
    chain->state = chain->state * 6364136223846793005U + 1442695040888963407U;
    return (int)((chain->state >> 33) % (uint64_t)count);
}

static DType any_type(Chain *chain) {
    static const DType types[] = {DTYPE_U8,  DTYPE_I8,  DTYPE_I16, DTYPE_U16, DTYPE_I32,
                                  DTYPE_I32, DTYPE_I32, DTYPE_U32, DTYPE_I64, DTYPE_U64};
    return types[choose(chain, COUNT_OF(types))];
}

/* From fractions, infinities and NaN. */
static Value *new_codes(Chain *chain, Value *x, Value *y) {
    static const DType types[] = {DTYPE_U8, DTYPE_I8, DTYPE_I16};
    Value *real = build_with_number(FN_MUL, build_binary(FN_DIV, x, y), choose(chain, 2) ? 1 : 97);
    real = choose(chain, 2) ? build_unary(FN_ROUND, real) : real;
    return build_cast(real, types[choose(chain, COUNT_OF(types))]);
}

static Value *new_step(Chain *chain) {
    static const Function functions[] = {FN_ADD, FN_SUB, FN_MIN, FN_MAX};
    static const double numbers[] = {1, 127, 0x1p24 - 100, 0x1p31 - 100};
    DType dtype = any_type(chain);
    Value *a = build_cast(chain->values.at[choose(chain, chain->values.count)], dtype);
    Value *b = build_cast(chain->values.at[choose(chain, chain->values.count)], dtype);
    const Expr *one = expr_const(chain->graph->exprs, 1);
    const Expr *zero = expr_const(chain->graph->exprs, 0);
    const Window window = {1, {1}, {1}, {1}, {one}, {zero}};
    Function function = functions[choose(chain, COUNT_OF(functions))];
    switch (choose(chain, 7)) {
    case 0: return build_matmul(a, b);
    case 1: return build_select(build_binary(FN_LESS, a, b), build_move_axis(a, 1, 2), b);
    case 2: return build_with_number(function, a, numbers[choose(chain, COUNT_OF(numbers))]);
    case 3: /* the first window covers nothing */
        a = build_node(chain->graph, OP_POOL, &a, 1, &(Attrs){.pool = {window, REDUCE_MAX}});
        return build_slice_axis(a, 2, zero, value_dim(b, 2));
    case 4:
        a = build_conv(a, build_move_axis(b, 0, 2), NULL, &window, 1);
        return build_slice_axis(a, 2, zero, value_dim(b, 2));
    default: return build_binary(function, a, b);
    }
}

static void check_seed(Context *ctx, void *data) {
    uint64_t seed = *(const uint64_t *)data;
    Graph *graph = graph_create(expr_pool_create(ctx));
    Chain chain = {graph, seed};
    const Type type = {DTYPE_F32, shape_from_ints(graph->exprs, (int64_t[]){1, SIDE, SIDE}, 3)};
    Value *x = build_input(graph, "x", &type);
    Value *y = build_input(graph, "y", &type);
    for (int i = 0; i < STEPS; i++) {
        Value *value = i < 3 ? new_codes(&chain, i ? x : y, i ? y : x) : new_step(&chain);
        VEC_PUSH(ctx, chain.values, value);
        build_output(value, context_format(ctx, "integers%d", i));
        build_output(build_cast(value, DTYPE_F32), context_format(ctx, "floats%d", i));
    }
    graph_sort(graph);
    const Tensor *inputs = random_inputs(graph, seed);
    const Tensor *expected = interp_graph(graph, inputs);
    run_integers_in_floats(graph);
    graph_verify(graph);
    assert_tensors_close(ctx, interp_graph(graph, inputs), expected, graph->outputs.count, 0,
                         context_format(ctx, "seed %d", (int)seed));
}

static void floats_give_exactly_what_integers_do(Context *ctx) {
    for (uint64_t seed = 0; seed < 1500; seed++)
        run_apart(ctx, check_seed, &seed);
}

static void no_integer_is_left_between_quantised_layers(Context *ctx) {
    Graph *graph = graph_create(expr_pool_create(ctx));
    const Type type = {DTYPE_F32, shape_from_ints(graph->exprs, (int64_t[]){200, 200}, 2)};
    Value *codes = build_cast(build_unary(FN_ROUND, build_input(graph, "x", &type)), DTYPE_U8);
    Value *centered = build_with_number(FN_SUB, build_cast(codes, DTYPE_I32), 3);
    build_output(build_cast(build_matmul(centered, centered), DTYPE_F32), "y");
    run_integers_in_floats(graph);
    for (int i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.at[i];
        if (node->result_count > 0 && !node->results->is_constant)
            assert_false(dtype_is(node->results->type.dtype, CLASS_INTEGER));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {GUARDED_TEST(floats_give_exactly_what_integers_do),
                                       GUARDED_TEST(no_integer_is_left_between_quantised_layers)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
