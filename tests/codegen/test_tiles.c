/* The tile routines at sizes that cross each of their block, tile, strip and vector boundaries. The
 * inputs are small multiples of 1/8, so sums of their products are exact in any order. */
#include "support/harness.h"

#include "ir/build.h"
#include "support/compiled.h"
#include "support/random_graph.h"

#define SIZES(...) (const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__}))

static Value *input(Graph *graph, const int64_t *sizes, int rank) {
    const Type type = {DTYPE_F32, shape_from_ints(graph->exprs, sizes, rank)};
    return build_input(graph, context_format(graph->ctx, "x%d", graph->inputs.count), &type);
}

static void output(Value *value) {
    Graph *graph = value->node->graph;
    build_output(value, context_format(graph->ctx, "y%d", graph->outputs.count));
}

static void check_everywhere(Context *ctx, void (*build)(Graph *graph), double tolerance,
                             const char *what) {
    for (int i = 0; runnable_target(ctx, i); i++) {
        Graph *graph = graph_create(expr_pool_create(ctx));
        build(graph);
        assert_compiles_right(graph, random_inputs(graph, 1), runnable_target(ctx, i), 3, tolerance,
                              what);
    }
}

static void build_matmuls(Graph *graph) {
    static const int64_t cases[][3] = {{1, 1, 1},      {1, 300, 1000}, {7, 5, 17},
                                       {49, 4500, 70}, {97, 33, 48},   {600, 520, 130},
                                       {13, 17000, 3}, {50, 64, 96}};
    for (int i = 0; i < COUNT_OF(cases); i++)
        output(build_matmul(input(graph, SIZES(cases[i][0], cases[i][1])),
                            input(graph, SIZES(cases[i][1], cases[i][2]))));
    Value *wide = input(graph, SIZES(9, 64));
    Value *panel = input(graph, SIZES(6, 64));
    for (int64_t rows = 1; rows <= 8; rows++) { /* every tile, on operands read in place */
        const Expr *one = expr_const(graph->exprs, 1);
        Value *a = build_slice_axis(wide, 0, one, expr_const(graph->exprs, rows));
        a = build_slice_axis(a, 1, one, expr_const(graph->exprs, 6));
        output(build_matmul(a, panel));
        output(build_matmul(a, input(graph, SIZES(6, rows * 14 + 61))));
    }
    Value *heads = build_move_axis(input(graph, SIZES(2, 19, 3, 32)), 2, 1);
    output(build_matmul(build_matmul(heads, build_move_axis(heads, 3, 2)), heads));
}

static void matmuls_are_exact(Context *ctx) {
    check_everywhere(ctx, build_matmuls, 0, "matmul");
}

typedef struct WindowCase {
    int64_t channels, outputs, groups, size, kernel, stride, dilation, before, after;
    int rank;
} WindowCase;

static Value *window_input(Graph *graph, const WindowCase *c, Window *window) {
    *window = (Window){.rank = c->rank};
    int64_t sizes[5] = {c->size < 10 ? 2 : 1, c->channels};
    for (int axis = 0; axis < c->rank; axis++) {
        sizes[axis + 2] = c->size + axis;
        window->kernel[axis] = c->kernel;
        window->stride[axis] = c->stride;
        window->dilation[axis] = c->dilation;
        window->before[axis] = expr_const(graph->exprs, c->before);
        window->after[axis] = expr_const(graph->exprs, c->after);
    }
    return input(graph, sizes, c->rank + 2);
}

static void add_convs(Graph *graph, const WindowCase *cases, int count) {
    for (const WindowCase *c = cases; c < cases + count; c++) {
        Window window;
        Value *x = window_input(graph, c, &window);
        const int64_t sizes[] = {c->outputs, c->channels / c->groups, c->kernel, c->kernel,
                                 c->kernel};
        Value *weights = input(graph, sizes, c->rank + 2);
        output(build_conv(x, weights, input(graph, SIZES(c->outputs)), &window, c->groups));
    }
}

static void build_dense_convs(Graph *graph) {
    static const WindowCase cases[] = {
        {3, 64, 1, 30, 7, 2, 1, 3, 3, 2},  {520, 70, 1, 6, 3, 1, 1, 1, 1, 2},
        {24, 40, 1, 25, 3, 1, 2, 2, 1, 2}, {12, 18, 3, 11, 3, 2, 1, 0, 2, 2},
        {16, 24, 1, 12, 4, 4, 1, 0, 0, 2}, {9, 5, 1, 300, 5, 3, 1, 6, 6, 1},
        {4, 20, 2, 5, 3, 1, 1, 1, 1, 3},   {1100, 64, 1, 3, 1, 2, 1, 1, 0, 2}};
    add_convs(graph, cases, COUNT_OF(cases));
}

static void dense_convs_are_exact(Context *ctx) {
    check_everywhere(ctx, build_dense_convs, 0, "convolution");
}

static void build_depthwise_convs(Graph *graph) {
    static const WindowCase cases[] = {
        {16, 16, 16, 140, 3, 1, 1, 1, 1, 2},  {35, 35, 35, 37, 3, 2, 1, 0, 1, 2},
        {300, 300, 300, 7, 5, 1, 1, 2, 2, 2}, {20, 20, 20, 41, 5, 2, 1, 2, 2, 2},
        {33, 33, 33, 27, 7, 1, 1, 3, 3, 2},   {18, 18, 18, 60, 7, 2, 1, 8, 3, 1},
        {6, 18, 6, 19, 4, 3, 2, 3, 4, 2},     {17, 17, 17, 5, 3, 1, 1, 1, 1, 3}};
    add_convs(graph, cases, COUNT_OF(cases));
}

/* An image of one row, which is longer than a block. */
static void build_single_rows(Graph *graph) {
    const Expr *zero = expr_const(graph->exprs, 0);
    const Window window = {2, {2, 3}, {2, 1}, {1, 1}, {zero, zero}, {zero, zero}};
    Value *x = input(graph, SIZES(1, 70, 2, 300));
    output(build_conv(x, input(graph, SIZES(70, 1, 2, 3)), NULL, &window, 70));
    output(build_conv(x, input(graph, SIZES(5, 70, 2, 3)), NULL, &window, 1));
    output(build_node(graph, OP_POOL, &x, 1, &(Attrs){.pool = {window, REDUCE_MAX}}));
}

static void single_rows_are_exact(Context *ctx) {
    check_everywhere(ctx, build_single_rows, 0, "one row");
}

static void depthwise_convs_are_exact(Context *ctx) {
    check_everywhere(ctx, build_depthwise_convs, 0, "depthwise convolution");
}

static void build_pools(Graph *graph) {
    static const WindowCase cases[] = {{83, 0, 0, 30, 3, 2, 1, 1, 1, 2},
                                       {5, 0, 0, 9, 2, 3, 2, 3, 0, 3},
                                       {150, 0, 0, 50, 4, 3, 1, 0, 2, 1}};
    const DType dtypes[] = {DTYPE_F32, DTYPE_F32, DTYPE_F32, DTYPE_F64, DTYPE_F64, DTYPE_F64};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        for (int variant = 0; variant < (i == 2 ? 6 : 3); variant++) {
            Attrs attrs = {.pool = {.kind = variant % 3 ? REDUCE_MEAN : REDUCE_MAX,
                                    .counts_pads = variant % 3 == 2,
                                    .rounds_up = i > 0}};
            Value *x = window_input(graph, &cases[i], &attrs.pool.window);
            x = build_cast(x, dtypes[variant]);
            output(build_node(graph, OP_POOL, &x, 1, &attrs));
        }
    }
}

static void pools_agree(Context *ctx) {
    check_everywhere(ctx, build_pools, 1e-7, "pool");
}

#define ONE_OF(random, ...)                                                                        \
    ((const int64_t[]){                                                                            \
        __VA_ARGS__})[random_int(random, 0, COUNT_OF(((const int64_t[]){__VA_ARGS__})) - 1)]

/* Each axis is 1, short or long, whatever the others are. */
static void add_lopsided_window(Graph *graph, Random *random) {
    Attrs attrs = {.pool = {{(int)ONE_OF(random, 1, 2, 2, 2, 3)}, REDUCE_MAX}};
    Window *window = &attrs.pool.window;
    int64_t channels = ONE_OF(random, 1, 3, 16, 20, 130);
    int64_t groups = ONE_OF(random, 1, channels);
    int64_t sizes[5] = {ONE_OF(random, 1, 1, 2), channels};
    int64_t weights[5] = {groups > 1 ? channels : ONE_OF(random, 1, 17, 70), channels / groups};
    int long_axis = (int)random_int(random, 0, window->rank - 1);
    for (int axis = 0; axis < window->rank; axis++) {
        int64_t kernel = weights[axis + 2] = window->kernel[axis] = ONE_OF(random, 1, 2, 3, 3, 5);
        window->stride[axis] = ONE_OF(random, 1, 1, 2);
        window->dilation[axis] = ONE_OF(random, 1, 1, 1, 2);
        int64_t pad = ONE_OF(random, 0, kernel / 2);
        window->before[axis] = window->after[axis] = expr_const(graph->exprs, pad);
        int64_t least = (kernel - 1) * window->dilation[axis] + 1 - 2 * pad;
        sizes[axis + 2] =
            least + (axis == long_axis ? ONE_OF(random, 7, 100, 290) : ONE_OF(random, 0, 0, 2));
    }
    Value *x = input(graph, sizes, window->rank + 2);
    Value *y = random_int(random, 0, 3) == 0
                   ? build_node(graph, OP_POOL, &x, 1, &attrs)
                   : build_conv(x, input(graph, weights, window->rank + 2), NULL, window, groups);
    output(random_int(random, 0, 1) ? y : build_move_axis(y, 1, window->rank + 1));
}

static void build_lopsided_windows(Graph *graph) {
    static Random random = {1}; /* each target gets windows of its own */
    for (int i = 0; i < 30; i++)
        add_lopsided_window(graph, &random);
}

static void lopsided_windows_are_exact(Context *ctx) {
    check_everywhere(ctx, build_lopsided_windows, 0, "lopsided window");
}

static void build_rows(Graph *graph) {
    static const int64_t cases[][2] = {{700, 2}, {40, 16}, {33, 197}, {3, 2500}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Value *x = input(graph, cases[i], 2);
        output(build_softmax(build_with_number(FN_MUL, x, 60), 1));
        output(build_normalize(build_with_number(FN_ADD, x, 10), 1, 1e-5, true));
        output(build_normalize(x, 1, 1e-5, false));
    }
}

static void softmaxes_and_norms_agree(Context *ctx) {
    check_everywhere(ctx, build_rows, 1e-5, "rows");
}

/* Vectors that end where the input does, and are then taken apart lane by lane. */
static void build_spread_tails(Graph *graph) {
    for (int64_t length = 17; length < 32; length++) {
        Value *column = build_unary(FN_EXP, input(graph, SIZES(length, 1)));
        output(build_concat(
            (Value *[]){input(graph, SIZES(length, 1)), input(graph, SIZES(length, 16)), column}, 3,
            1));
    }
}

static void partial_vectors_stay_inside_their_buffers(Context *ctx) {
    check_everywhere(ctx, build_spread_tails, 1e-6, "tails");
}

/* Summed in one run, the first two of these would be off by a thousandth. */
static void build_long_reductions(Graph *graph) {
    Value *tenths = build_with_number(FN_MAX, input(graph, SIZES(1200001)), 2.1);
    output(build_reduce(REDUCE_SUM, tenths, &(Ints){1, {0}}));
    Value *row = build_regroup(tenths, 0, 0, &(Shape){1, {expr_const(graph->exprs, 1)}});
    output(build_matmul(row, build_move_axis(row, 1, 0)));
    Value *x = input(graph, SIZES(3, 1500, 5, 20));
    for (int kind = 0; kind <= REDUCE_MEAN; kind++)
        if (kind != REDUCE_PRODUCT)
            output(build_reduce(kind, x, &(Ints){2, {1, 2 + kind % 2}}));
}

static void long_reductions_stay_accurate(Context *ctx) {
    check_everywhere(ctx, build_long_reductions, 3e-5, "long reduction");
}

int main(void) {
    const struct CMUnitTest tests[] = {GUARDED_TEST(matmuls_are_exact),
                                       GUARDED_TEST(dense_convs_are_exact),
                                       GUARDED_TEST(depthwise_convs_are_exact),
                                       GUARDED_TEST(single_rows_are_exact),
                                       GUARDED_TEST(pools_agree),
                                       GUARDED_TEST(partial_vectors_stay_inside_their_buffers),
                                       GUARDED_TEST(lopsided_windows_are_exact),
                                       GUARDED_TEST(softmaxes_and_norms_agree),
                                       GUARDED_TEST(long_reductions_stay_accurate)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
