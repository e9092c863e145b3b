/* The fold policy: what is stored, what is left for run time, and what that is said to cost. */
#include "support/harness.h"

#include <string.h>

#include "driver/driver.h"
#include "interp/interp.h"
#include "support/compare.h"
#include "support/compiled.h"
#include "support/graph_text.h"
#include "support/random_graph.h"

enum {
    W_BYTES = 64 * 32 * 4
};

/* The lines may use x, an input, and w, a constant; both are float32[64, 32]. */
static Graph *graph_with_weights(Context *ctx, const char *lines) {
    Text text = {.ctx = ctx};
    text_puts(&text, "x = input float32[64, 32]\nw = constant float32[64, 32] [0");
    for (int i = 1; i < 64 * 32; i++)
        text_printf(&text, ", %d", i % 97);
    text_printf(&text, "]\n%s", lines);
    Graph *graph = graph_from_text(ctx, text_string(&text));
    graph_sort(graph);
    return graph;
}

typedef struct Folded {
    FoldLog log;
    const char *left; /* the ops that still run */
    int64_t bytes;
} Folded;

static Folded fold_under(Context *ctx, const char *lines, const FoldPolicy *policy) {
    Graph *graph = graph_with_weights(ctx, lines);
    const Tensor *inputs = random_inputs(graph, 1);
    const Tensor *expected = interp_graph(graph, inputs);
    int64_t before = graph_constant_bytes(graph);
    FoldLog log = fold_graph(graph, policy);
    assert_tensors_close(ctx, interp_graph(graph, inputs), expected, graph->outputs.count, 0,
                         lines);
    assert_int_equal(graph_constant_bytes(graph) - before, log.growth);
    Text left = {.ctx = ctx};
    for (int i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.at[i];
        if (!op_info(node->op)->is_port && node->op != OP_CONSTANT)
            text_printf(&left, "%s%s", left.length ? " " : "", node_op_name(node));
    }
    return (Folded){log, text_string(&left), graph_constant_bytes(graph)};
}

static Folded fold(Context *ctx, const char *lines, int64_t limit) {
    return fold_under(ctx, lines, &(FoldPolicy){limit});
}

#define ROWS(first, count) "slice(w) starts=[" #first ", 0] steps=[1, 1] sizes=[" #count ", 32]\n"

static void slices_that_replace_their_source_cost_nothing(Context *ctx) {
    Folded folded = fold(ctx, "a = " ROWS(0, 16) "b = " ROWS(16, 48) "output(a)\noutput(b)", 0);
    assert_string_equal(folded.left, "");
    assert_int_equal(folded.bytes, W_BYTES);
    assert_int_equal(folded.log.declined.count, 0);
}

static void a_slice_of_a_source_that_stays_is_read_in_place(Context *ctx) {
    Folded folded = fold(ctx, "a = " ROWS(0, 16) "y = add(x, w)\noutput(a)\noutput(y)", 1 << 30);
    assert_string_equal(folded.left, "slice add");
    assert_int_equal(folded.bytes, W_BYTES);
    assert_non_null(strstr(folded.log.declined.at[0].objection, "in place"));
}

static void overlapping_slices_obey_the_limit(Context *ctx) {
    const char *lines = "a = " ROWS(0, 48) "b = " ROWS(16, 48) "output(a)\noutput(b)";
    assert_int_equal(fold(ctx, lines, W_BYTES / 2).bytes, W_BYTES * 3 / 2);
    Folded folded = fold(ctx, lines, W_BYTES / 2 - 1);
    assert_string_equal(folded.left, "slice slice");
    assert_int_equal(folded.bytes, W_BYTES);
}

#define TILE                                                                                       \
    "r = reshape(w) shape=[1, 64, 32]\n"                                                           \
    "b = broadcast(r) shape=[5, 64, 32]\n"                                                         \
    "t = reshape(b) shape=[320, 32]\n"

static void repetitions_stay_symbolic(Context *ctx) {
    Folded folded = fold(ctx, TILE "output(t)", 1 << 30);
    assert_string_equal(folded.left, "broadcast reshape");
    assert_int_equal(folded.bytes, W_BYTES);
    assert_int_equal(folded.log.declined.count, 1);
    assert_int_equal(folded.log.declined.at[0].bytes, 5 * W_BYTES);
}

static void only_the_result_counts(Context *ctx) {
    Folded folded = fold(ctx, TILE "e = neg(t)\ns = reduce(e) kind=sum axes=[0]\noutput(s)", 0);
    assert_string_equal(folded.left, "");
    assert_int_equal(folded.bytes, 32 * 4);
}

#define PADDED                                                                                     \
    "zero = constant float32[] [0]\n"                                                              \
    "n = neg(w)\n"                                                                                 \
    "p = pad(n, zero) before=[0, 0] after=[0, 16] @ \"pack\"\n"                                    \
    "t = transpose(p) order=[1, 0] @ \"pack\"\n"                                                   \
    "output(t)\noutput(zero)\n"

static void a_declined_fold_still_folds_what_does_not_grow(Context *ctx) {
    Folded folded = fold(ctx, PADDED, 0);
    assert_string_equal(folded.left, "pad transpose");
    assert_int_equal(folded.log.declined.count, 1);
    assert_string_equal(folded.log.declined.at[0].origin, "pack");
    assert_int_equal(folded.log.declined.at[0].growth, W_BYTES / 2);
    assert_non_null(strstr(folded.log.declined.at[0].objection, "limit of 0 bytes"));
    assert_string_equal(fold(ctx, PADDED, W_BYTES / 2).left, "");
}

static bool contradict(void *asked, const Fold *fold) {
    ++*(int *)asked;
    return fold->objection != NULL;
}

static void a_callback_has_the_last_word(Context *ctx) {
    int asked = 0;
    const FoldPolicy policy = {0, contradict, &asked};
    assert_int_equal(fold_under(ctx, TILE "output(t)", &policy).bytes, 5 * W_BYTES);
    assert_string_equal(fold_under(ctx, PADDED, &policy).left, "");
    Folded folded = fold_under(ctx, "n = neg(w)\noutput(n)", &policy);
    assert_string_equal(folded.left, "neg");
    assert_non_null(strstr(folded.log.declined.at[0].objection, "callback"));
    assert_int_equal(asked, 3);
}

static void a_large_result_is_evaluated_only_on_demand(Context *ctx) {
    Graph *graph = graph_from_text(ctx, "i = iota shape=[100000]\nn = neg(i)\noutput(n)");
    fold_graph(graph, &(FoldPolicy){1 << 30});
    const Value *stored = graph->outputs.at[0]->inputs[0];
    assert_int_equal(stored->node->op, OP_CONSTANT);
    assert_null(stored->node->attrs.constant.data);
    assert_int_equal(((const int64_t *)interp_constant(stored).data)[99999], -99999);
}

static bool toss_a_coin(void *random, const Fold *fold) {
    (void)fold;
    return random_int(random, 0, 2) == 0;
}

static void check_seed(Context *ctx, void *data) {
    uint64_t seed = *(const uint64_t *)data;
    Graph *graph = (seed % 3 ? random_graph : random_nested_graph)(ctx, seed, 25);
    const Tensor *inputs = random_inputs(graph, seed);
    const Tensor *expected = interp_graph(graph, inputs);
    int64_t before = graph_constant_bytes(graph);
    Random random = {seed};
    CompileOptions options = {.name = "tested", .has_fold_limit = true};
    options.folding = (FoldPolicy){0, seed % 2 ? toss_a_coin : NULL, &random};
    const char *what = context_format(ctx, "seed %d", (int)seed);
    if (seed % 25 < 2) {
        const Bundle *bundle = compile_and_load(ctx, &(Source){.graph = graph}, &options);
        Outcome outcome = run_fenced(ctx, bundle, inputs, NULL, NULL);
        assert_tensors_close(ctx, outcome.outputs, expected, graph->outputs.count, 1e-4, what);
        return;
    }
    pipeline_fold(graph, &options, 0);
    assert_tensors_close(ctx, interp_graph(graph, inputs), expected, graph->outputs.count, 0, what);
    assert_true(seed % 2 || graph_constant_bytes(graph) <= before);
}

static void any_policy_keeps_the_results_of_random_graphs(Context *ctx) {
    for (uint64_t seed = 0; seed < 250; seed++)
        run_apart(ctx, check_seed, &seed);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(slices_that_replace_their_source_cost_nothing),
        GUARDED_TEST(a_slice_of_a_source_that_stays_is_read_in_place),
        GUARDED_TEST(overlapping_slices_obey_the_limit),
        GUARDED_TEST(repetitions_stay_symbolic),
        GUARDED_TEST(only_the_result_counts),
        GUARDED_TEST(a_declined_fold_still_folds_what_does_not_grow),
        GUARDED_TEST(a_callback_has_the_last_word),
        GUARDED_TEST(a_large_result_is_evaluated_only_on_demand),
        GUARDED_TEST(any_policy_keeps_the_results_of_random_graphs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
