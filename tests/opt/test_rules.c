/* Each rule on text, where it must apply and where it must not. */
#include <string.h>

#include "interp/interp.h"
#include "ir/verify.h"
#include "opt/optimize.h"
#include "support/compare.h"
#include "support/graph_text.h"
#include "support/harness.h"
#include "support/random_graph.h"

/* The value as nested calls, with inputs by name and constants as "K". */
static void outline(Text *text, const Value *value) {
    const Node *node = value->node;
    text_puts(text, node->op == OP_INPUT      ? node->attrs.port.name
                    : node->op == OP_CONSTANT ? "K"
                    : node->op == OP_MAP      ? function_info(node->attrs.map.function)->name
                                              : op_info(node->op)->name);
    for (int i = 0; i < node->input_count; i++) {
        text_puts(text, i ? ", " : "(");
        outline(text, node->inputs[i]);
    }
    text_puts(text, node->input_count ? ")" : "");
}

/* Optimises lines that define y, and checks y's outline and that no output has changed. */
static Graph *check(Context *ctx, const char *lines, const char *expected) {
    Graph *graph = graph_from_text(ctx, context_format(ctx, "%s\noutput(y)", lines));
    const Tensor *inputs = random_inputs(graph, 2);
    const Tensor *before = interp_graph(graph, inputs);
    optimize_graph(graph, &(RewriteOptions){0}, &(RewriteLog){0});
    graph_verify(graph);
    Text text = {.ctx = ctx};
    outline(&text, VEC_LAST(graph->outputs)->inputs[0]);
    if (strcmp(text_string(&text), expected) != 0)
        fail(ctx, TSM_INTERNAL, "got %s, not %s, for\n%s", text_string(&text), expected, lines);
    assert_tensors_close(ctx, interp_graph(graph, inputs), before, graph->outputs.count, 1e-6,
                         lines);
    return graph;
}

typedef struct Case {
    const char *lines, *expected;
} Case;

static void check_all(Context *ctx, const char *start, const Case *cases, int count) {
    for (int i = 0; i < count; i++)
        check(ctx, context_format(ctx, "%s%s", start, cases[i].lines), cases[i].expected);
}

static void small_constants_fold_unless_they_grow(Context *ctx) {
    static const Case cases[] = {
        {"n = neg(c)\ny = concat(n, c) axis=1", "K"},
        {"y = iota shape=[8]", "K"},
        {"y = iota shape=[100]", "iota"},
        {"i = iota shape=[5000]\ny = neg(i)", "neg(iota)"},
        {"i = iota shape=[5000]\ny = reduce(i) kind=sum axes=[0]", "K"},
        {"y = broadcast(c) shape=[2, 2]", "broadcast(K)"},
        {"b = broadcast(c) shape=[99, 2]\ny = reshape(b) shape=[198]", "reshape(broadcast(K))"},
        {"y = constant float32[2] [3, 3]", "broadcast(K)"},
        {"y = constant float32[2] [0, -0]", "K"},
        {"y = copy(c)", "copy(K)"},
    };
    check_all(ctx, "c = constant float32[1, 2] [1, 2]\n", cases, COUNT_OF(cases));
}

static void movements_merge_and_cancel(Context *ctx) {
    static const Case cases[] = {
        {"y = reshape(x) shape=[n, 1, 3, 4]", "x"},
        {"y = transpose(x) order=[0, 1, 2, 3]", "x"},
        {"r = reshape(x) shape=[12 * n]\ny = reshape(r) shape=[n, 12]", "reshape(x)"},
        {"t = transpose(x) order=[2, 1, 3, 0]\ny = transpose(t) order=[3, 1, 0, 2]", "x"},
        {"t = transpose(x) order=[2, 1, 3, 0]\ny = transpose(t) order=[2, 1, 3, 0]",
         "transpose(x)"},
        {"y = transpose(x) order=[0, 2, 3, 1]", "reshape(x)"},
        {"i = constant int64[] [-3]\ny = gather(x, i) axis=2", "reshape(slice(x))"},
        {"i = constant int64[1] [-1]\ny = gather(x, i) axis=0", "slice(x)"},
        {"i = constant int64[1] [1]\ny = gather(x, i) axis=0", "gather(x, K)"},
    };
    check_all(ctx, "symbol n 1..9\nx = input float32[n, 1, 3, 4]\n", cases, COUNT_OF(cases));
}

static void broadcasts_come_last(Context *ctx) {
    static const Case cases[] = {
        {"y = broadcast(b) shape=[2, 3, 4]", "broadcast(x)"},
        {"y = exp(b)", "broadcast(exp(x))"},
        {"y = add(b, k)", "broadcast(add(x, broadcast(K)))"},
        {"z = input float32[1, 3, 1]\nc = broadcast(z) shape=[2, 3, 1]\ny = add(b, c)",
         "add(broadcast(x), broadcast(z))"},
        {"y = transpose(b) order=[1, 0, 2]", "broadcast(reshape(x))"},
        {"y = reshape(b) shape=[1, 2, 3]", "broadcast(reshape(x))"},
        {"y = reshape(b) shape=[3, 2]", "reshape(broadcast(x))"},
        {"y = reshape(k) shape=[3, 2]", "broadcast(K)"},
        {"y = copy(b)", "copy(broadcast(x))"},
    };
    check_all(ctx,
              "x = input float32[2, 1, 1]\nb = broadcast(x) shape=[2, 3, 1]\n"
              "k = constant float32[2, 3, 1] [5, 5, 5, 5, 5, 5]\n",
              cases, COUNT_OF(cases));
}

static void only_safe_identities_apply(Context *ctx) {
    static const char *const cases[][4] = {
        {"float32", "mul(x, k)", "1", "x"},
        {"float32", "mul(k, x)", "1", "x"},
        {"float32", "div(x, k)", "1", "x"},
        {"float32", "div(k, x)", "1", "div(broadcast(K), x)"},
        {"float32", "sub(x, k)", "0", "x"},
        {"float32", "sub(x, k)", "-0", "sub(x, broadcast(K))"},
        {"float32", "sub(k, x)", "0", "sub(broadcast(K), x)"},
        {"float32", "add(x, k)", "-0", "x"},
        {"float32", "add(x, k)", "0", "add(x, broadcast(K))"},
        {"int32", "add(k, x)", "0", "x"},
        {"float32", "mul(x, k)", "0", "mul(x, broadcast(K))"},
        {"float32", "cast(x) to=float32", "0", "x"},
        {"float32", "pow(x, k)", "1", "x"},
        {"int8", "pow(x, k)", "2", "mul(x, x)"},
        {"float32", "pow(x, k)", "3", "mul(mul(x, x), x)"},
        {"float16", "pow(x, k)", "3", "pow(x, broadcast(K))"},
        {"float32", "pow(x, k)", "0.5", "sqrt(x)"},
        {"float32", "pow(x, k)", "-1", "div(broadcast(K), x)"},
        {"int32", "pow(x, k)", "-1", "pow(x, broadcast(K))"},
        {"float32", "div(x, k)", "-8", "mul(x, broadcast(K))"},
        {"float32", "div(x, k)", "3", "div(x, broadcast(K))"},
        {"int32", "div(x, k)", "2", "div(x, broadcast(K))"},
        {"float16", "div(x, k)", "5.96e-8", "div(x, broadcast(K))"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        check(ctx,
              context_format(ctx,
                             "x = input %s[50]\nc = constant %s[1] [%s]\n"
                             "k = broadcast(c) shape=[50]\ny = %s",
                             cases[i][0], cases[i][0], cases[i][2], cases[i][1]),
              cases[i][3]);
}

static void equal_nodes_merge(Context *ctx) {
    Graph *graph = check(ctx,
                         "x = input float32[2, 2]\n"
                         "c = constant float32[2, 2] [1, 2, 3, 4]\n"
                         "d = constant float32[2, 2] [1, 2, 3, 4]\n"
                         "a = add(x, c)\nb = add(x, d)\n"
                         "p = softmax(a) axis=0\nq = softmax(b) axis=1\ny = sub(p, q)",
                         "sub(softmax(add(x, K)), softmax(add(x, K)))");
    assert_int_equal(graph->nodes.count, 7);
}

static const char convolution[] = "symbol n 1..4\n"
                                  "x = input float32[n, 1, 3]\n"
                                  "w = constant float32[2, 1, 2] [1, 0, 3, 4]\n"
                                  "c = conv(x, w) window={kernel=[2]} @ \"layer\"\n"
                                  "zero = constant float32[] [0]\n";

static void a_conv_absorbs_constants_per_channel(Context *ctx) {
    static const char *const cases[][3] = {
        {"[1, 2, 1] [3, -5]", "y = mul(k, c)", "conv(x, K)"},
        {"[1, 1, 1] [3]", "y = div(c, k)", "conv(x, K)"},
        {"[1, 2, 1] [3, -5]", "y = add(k, c)", "conv(x, K, K)"},
        {"[1, 2, 1] [3, -5]", "s = sub(c, k)\nm = mul(s, k)\ny = add(m, k)", "conv(x, K, K)"},
        {"[1, 2, 1] [3, -5]", "y = sub(k, c)", "sub(broadcast(K), conv(x, K))"},
        {"[1, 1, 2] [3, -5]", "y = mul(c, k)", "mul(conv(x, K), broadcast(K))"},
        {"[1, 2, 1] [inf, 1]", "y = mul(c, k)", "mul(conv(x, K), broadcast(K))"},
        {"[1, 2, 1] [0, 3]", "y = div(c, k)", "div(conv(x, K), broadcast(K))"},
        {"[1, 2, 1] [3, -5]", "output(c)\ny = mul(c, k)", "mul(conv(x, K), broadcast(K))"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        Graph *graph = check(
            ctx,
            context_format(ctx, "%sv = constant float32%s\nk = broadcast(v) shape=[n, 2, 2]\n%s",
                           convolution, cases[i][0], cases[i][1]),
            cases[i][2]);
        const Node *last = VEC_LAST(graph->outputs)->inputs[0]->node;
        if (last->op == OP_CONV)
            assert_string_equal(last->origin, "layer");
    }
}

static void a_conv_absorbs_spatial_zero_pads(Context *ctx) {
    static const Case cases[] = {
        {"p = pad(x, zero) before=[0, 0, 1] after=[0, 0, 2]\n"
         "y = conv(p, w) window={kernel=[2] stride=[2] before=[1]}",
         "conv(x, K)"},
        {"p = pad(x, zero) before=[1, 0, 1] after=[0, 0, 0]\ny = conv(p, w) window={kernel=[2]}",
         "conv(pad(x, K), K)"},
        {"one = constant float32[] [1]\np = pad(x, one) before=[0, 0, 1] after=[0, 0, 0]\n"
         "y = conv(p, w) window={kernel=[2]}",
         "conv(pad(x, K), K)"},
    };
    check_all(ctx, convolution, cases, COUNT_OF(cases));
}

static void a_matmul_absorbs_a_scale_per_column(Context *ctx) {
    static const Case cases[] = {
        {"v = constant float32[1, 2] [3, 5]\nk = broadcast(v) shape=[2, 2]\ny = mul(m, k)",
         "matmul(x, K)"},
        {"v = constant float32[2, 1] [3, 5]\nk = broadcast(v) shape=[2, 2]\ny = mul(m, k)",
         "mul(matmul(x, K), broadcast(K))"},
        {"k = constant float32[2, 2] [3, 3, 3, 3]\ns = matmul(x, x)\ny = mul(s, k)",
         "mul(matmul(x, x), broadcast(K))"},
    };
    check_all(
        ctx, "x = input float32[2, 2]\nw = constant float32[2, 2] [1, 2, 3, 4]\nm = matmul(x, w)\n",
        cases, COUNT_OF(cases));
}

static void transposes_sink_and_cancel(Context *ctx) {
    static const Case cases[] = {
        {"s = sigmoid(t)\nm = mul(t, s)\noutput(m)\n", "mul(x, sigmoid(x))"},
        {"v = constant float32[1, 1, 2] [1, 2]\nk = broadcast(v) shape=[3, 4, 2]\nm = add(k, t)\n",
         "add(broadcast(K), x)"},
        {"r = reduce(t) kind=mean axes=[0, 1]\nb = broadcast(r) shape=[3, 4, 2]\nm = mul(t, b)\n",
         "mul(x, broadcast(reduce(x)))"},
        {"m = concat(t, t) axis=2\n", "concat(x, x)"},
        {"m = slice(t) starts=[2, 1, 0] steps=[-1, 2, 1] sizes=[3, 2, 2]\n", "slice(x)"},
        {"f = constant float32[] [1]\nm = pad(t, f) before=[1, 0, 0] after=[0, 2, 0]\n",
         "pad(x, K)"},
        {"z = input float32[3, 4, 2]\nm = sub(z, t)\n", "sub(transpose(z), x)"},
        {"m = copy(t)\n", "transpose(copy(transpose(x)))"},
        {"z = input float32[4, 3, 2]\nu = transpose(z) order=[1, 0, 2]\nm = add(t, u)\noutput(m)\n",
         "transpose(add(transpose(x), transpose(z)))"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        check(ctx,
              context_format(ctx,
                             "x = input float32[2, 3, 4]\nt = transpose(x) order=[1, 2, 0]\n"
                             "%sy = transpose(m) order=[2, 0, 1]",
                             cases[i].lines),
              cases[i].expected);
}

static void check_spelt_norm(Context *ctx, const char *source, const char *dtype, int first_axis,
                             int second_axis, const char *expected) {
    const char *lines = context_format(
        ctx,
        "z = input %s[2, 2]\nx = %s\n"
        "m = reduce(x) kind=mean axes=[%d]\nmb = broadcast(m) shape=[2, 2]\nd = sub(x, mb)\n"
        "two = constant %s[2, 2] [2, 2, 2, 2]\nq = pow(d, two)\n"
        "v = reduce(q) kind=mean axes=[%d]\nvb = broadcast(v) shape=[2, 2]\n"
        "e = constant %s[2, 2] [0.1, 0.1, 0.1, 0.1]\na = add(vb, e)\ns = sqrt(a)\ny = div(d, s)",
        dtype, source, first_axis, dtype, second_axis, dtype);
    const char *plain = "div(sub(z, broadcast(reduce(z))), broadcast(sqrt(add(reduce(mul(sub(z, "
                        "broadcast(reduce(z))), sub(z, broadcast(reduce(z))))), broadcast(K)))))";
    check(ctx, lines, expected ? expected : plain);
}

static void a_layer_norm_is_recognised_on_the_last_axis_alone(Context *ctx) {
    const char *same = "reshape(z) shape=[2, 2]";
    check_spelt_norm(ctx, same, "float32", 1, 1, "normalize(z)");
    check_spelt_norm(ctx, "transpose(z) order=[1, 0]", "float32", 1, 1, "normalize(transpose(z))");
    check_spelt_norm(ctx, same, "float32", 0, 0, NULL);
    check_spelt_norm(ctx, same, "float32", 0, 1, NULL);
    check_spelt_norm(ctx, same, "float32", 1, 0, NULL);
    check_spelt_norm(ctx, same, "float64", 1, 1, NULL);
}

/* An input x, the lines that make y of it, y's outline when optimised, and y. */
static const char *const pitfalls[][4] = {
    {"float32[1, 1, 2, 2] [-1, -1, -1, -1]",
     "z = constant float32[] [0]\np = pad(x, z) before=[0, 0, 1, 1] after=[0, 0, 1, 1]\n"
     "y = pool(p) kind=max window={kernel=[2, 2] stride=[2, 2]}",
     "pool(pad(x, K))", "float32[1, 1, 2, 2] [0, 0, 0, 0]"},
    {"float32[2, 2] [1, 2, 3, 4]", "t = transpose(x) order=[0, 1]\ny = matmul(x, t)",
     "matmul(x, x)", "float32[2, 2] [7, 10, 15, 22]"},
    {"float32[3, 1] [1, 2, 3]",
     "w = constant float32[1, 1] [10]\nm = matmul(x, w)\nwide = broadcast(m) shape=[3, 4]\n"
     "v = constant float32[1, 4] [1, 2, 3, 4]\nk = broadcast(v) shape=[3, 4]\ny = add(wide, k)",
     "add(broadcast(matmul(x, K)), broadcast(K))",
     "float32[3, 4] [11, 12, 13, 14, 21, 22, 23, 24, 31, 32, 33, 34]"},
    {"float32[1, 1, 1] [0]",
     "w = constant float32[1, 1, 1] [1]\nb = constant float32[1] [1]\n"
     "c = conv(x, w, b) window={kernel=[1]}\nk = constant float32[1, 1, 1] [2]\ny = mul(c, k)",
     "conv(x, K, K)", "float32[1, 1, 1] [2]"},
    {"bool[] [0]", "a = constant int32[] [-5]\nb = constant int32[] [3]\ny = mod(a, b)", "K",
     "int32[] [1]"},
    {"bool[] [0]", "a = constant float32[] [-5.5]\nb = constant float32[] [3]\ny = fmod(a, b)", "K",
     "float32[] [-2.5]"},
    {"float32[2] [1.5, -2.75]", "i = cast(x) to=int32\ny = cast(i) to=float32", "cast(cast(x))",
     "float32[2] [1, -2]"},
};

static void pitfalls_give_the_right_values(Context *ctx) {
    for (int i = 0; i < COUNT_OF(pitfalls); i++) {
        const char *x = pitfalls[i][0];
        int type_length = (int)strcspn(x, "]") + 1;
        Graph *graph =
            check(ctx, context_format(ctx, "x = input %.*s\n%s", type_length, x, pitfalls[i][1]),
                  pitfalls[i][2]);
        Graph *tensors = graph_from_text(
            ctx, context_format(ctx, "x = constant %s\ny = constant %s\noutput(x)\noutput(y)", x,
                                pitfalls[i][3]));
        const Tensor *pair = interp_graph(tensors, NULL);
        assert_tensors_close(ctx, interp_graph(graph, &pair[0]), &pair[1], 1, 0, pitfalls[i][1]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(small_constants_fold_unless_they_grow),
        GUARDED_TEST(movements_merge_and_cancel),
        GUARDED_TEST(broadcasts_come_last),
        GUARDED_TEST(only_safe_identities_apply),
        GUARDED_TEST(equal_nodes_merge),
        GUARDED_TEST(a_conv_absorbs_constants_per_channel),
        GUARDED_TEST(a_conv_absorbs_spatial_zero_pads),
        GUARDED_TEST(a_matmul_absorbs_a_scale_per_column),
        GUARDED_TEST(transposes_sink_and_cancel),
        GUARDED_TEST(a_layer_norm_is_recognised_on_the_last_axis_alone),
        GUARDED_TEST(pitfalls_give_the_right_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
