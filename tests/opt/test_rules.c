/* Each rule on text, where it must apply and where it must not.
 *
 * A file in rules/ has lines that all its cases share, and then the cases. Each starts with
 * "=> RULE OUTLINE": the rule that must fire, or with "!" must not, and what y then looks like. */
#include <string.h>

#include "base/folder.h"
#include "interp/interp.h"
#include "ir/verify.h"
#include "opt/optimize.h"
#include "opt/table.h"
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
static Graph *check_logged(Context *ctx, const char *lines, const char *expected, RewriteLog *log) {
    Graph *graph = graph_from_text(ctx, context_format(ctx, "%s\noutput(y)", lines));
    const Tensor *inputs = random_inputs(graph, 2);
    const Tensor *before = interp_graph(graph, inputs);
    optimize_graph(graph, &(RewriteOptions){0}, log);
    graph_verify(graph);
    Text text = {.ctx = ctx};
    outline(&text, VEC_LAST(graph->outputs)->inputs[0]);
    if (strcmp(text_string(&text), expected) != 0)
        fail(ctx, TSM_INTERNAL, "got %s, not %s, for\n%s", text_string(&text), expected, lines);
    assert_tensors_close(ctx, interp_graph(graph, inputs), before, graph->outputs.count, 1e-6,
                         lines);
    return graph;
}

static Graph *check(Context *ctx, const char *lines, const char *expected) {
    return check_logged(ctx, lines, expected, &(RewriteLog){0});
}

static const char *read_text(Context *ctx, const char *path) {
    return (const char *)file_read(ctx, path).data;
}

static bool has_fired(const RewriteLog *log, const char *rule) {
    for (int i = 0; i < log->fired.count; i++)
        if (strcmp(log->fired.at[i].rule, rule) == 0)
            return true;
    return false;
}

static void check_case(Context *ctx, const char *shared, const char *text) {
    bool must_fire = text[0] != '!';
    text += !must_fire;
    const char *outline_start = strchr(text, ' ') + 1;
    const char *lines = strchr(text, '\n');
    const char *rule = context_strndup(ctx, text, (size_t)(outline_start - 1 - text));
    RewriteLog log = {0};
    check_logged(ctx, context_format(ctx, "%s%s", shared, lines),
                 context_strndup(ctx, outline_start, (size_t)(lines - outline_start)), &log);
    if (has_fired(&log, rule) != must_fire)
        fail(ctx, TSM_INTERNAL, "%s %s on%s", rule, must_fire ? "did not fire" : "fired", lines);
}

static void check_file(Context *ctx, const char *text) {
    const char *next = strstr(text, "=> ");
    const char *shared = context_strndup(ctx, text, (size_t)(next - text));
    while (next) {
        const char *start = next + strlen("=> ");
        next = strstr(start, "=> ");
        check_case(ctx, shared, next ? context_strndup(ctx, start, (size_t)(next - start)) : start);
    }
}

static void every_rule_passes_its_cases_and_is_in_the_manual(Context *ctx) {
    const char *folder = TENSMITH_SOURCE_DIR "/tests/opt/rules";
    NameList files = folder_list(ctx, folder);
    Text all = {.ctx = ctx};
    for (int i = 0; i < files.count; i++) {
        const char *text = read_text(ctx, path_join(ctx, folder, files.at[i]));
        check_file(ctx, text);
        text_puts(&all, text);
    }
    const char *manual = read_text(ctx, TENSMITH_SOURCE_DIR "/docs/rewrites.md");
    for (const Rule *rule = rewrite_rules; rule->name; rule++)
        if ((rule->ops && !strstr(text_string(&all), context_format(ctx, "=> %s ", rule->name))) ||
            !strstr(manual, context_format(ctx, "`%s`", rule->name)))
            fail(ctx, TSM_INTERNAL, "%s lacks a case, or a row in the manual", rule->name);
}

/* Constants are told apart by their ends first. */
static void large_constants_merge_only_if_equal(Context *ctx) {
    Graph *graph = graph_from_text(ctx, "x = input float32[]");
    for (int i = 0; i < 6; i++) {
        float *data = NEW_ARRAY(ctx, float, 9000);
        data[4000] = (float)(1 + i % 3);
        build_output(build_constant(graph, &(Tensor){DTYPE_F32, {1, {9000}}, data}),
                     context_format(ctx, "y%d", i));
    }
    optimize_graph(graph, &(RewriteOptions){0}, &(RewriteLog){0});
    for (int i = 0; i < 6; i++)
        for (int j = 0; j < i; j++)
            assert_int_equal(graph->outputs.at[i]->inputs[0] == graph->outputs.at[j]->inputs[0],
                             i == j + 3);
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
        {"int32", "mul(x, k)", "0", "broadcast(K)"},
        {"int64", "min(x, k)", "9223372036854775806", "min(x, broadcast(K))"},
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

static const char convolution[] = "symbol n 1..4\n"
                                  "x = input float32[n, 1, 3]\n"
                                  "w = constant float32[2, 1, 2] [1, 0, 3, 4]\n"
                                  "c = conv(x, w) window={kernel=[2]} @ \"layer\"\n";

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
    check_spelt_norm(ctx, same, "float32", 0, 1, "normalize(sub(z, broadcast(reduce(z))))");
    check_spelt_norm(ctx, same, "float32", 1, 0, NULL);
    check_spelt_norm(ctx, same, "float64", 1, 1, "normalize(z)");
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
        GUARDED_TEST(every_rule_passes_its_cases_and_is_in_the_manual),
        GUARDED_TEST(large_constants_merge_only_if_equal),
        GUARDED_TEST(only_safe_identities_apply),
        GUARDED_TEST(a_conv_absorbs_constants_per_channel),
        GUARDED_TEST(a_layer_norm_is_recognised_on_the_last_axis_alone),
        GUARDED_TEST(pitfalls_give_the_right_values),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
