/* The optimiser as a whole. */
#include "interp/interp.h"
#include "ir/build.h"
#include "ir/verify.h"
#include "opt/optimize.h"
#include "support/compare.h"
#include "support/graph_text.h"
#include "support/harness.h"
#include "support/random_graph.h"

static void assert_optimizes_faithfully(Graph *graph, uint64_t seed) {
    const Tensor *inputs = random_inputs(graph, seed);
    const Tensor *before = interp_graph(graph, inputs);
    optimize_graph(graph, &(RewriteOptions){0}, &(RewriteLog){0});
    graph_verify(graph);
    assert_tensors_close(graph->ctx, interp_graph(graph, inputs), before, graph->outputs.count,
                         1e-4, "after optimising");
    int created = graph->node_count;
    int kept = graph->nodes.count;
    optimize_graph(graph, &(RewriteOptions){0}, &(RewriteLog){0});
    if (graph->node_count != created || graph->nodes.count != kept)
        fail(graph->ctx, TSM_INTERNAL, "a second run changed the graph");
}

static void optimize_random_graph(Context *ctx, void *data) {
    int seed = *(int *)data;
    Graph *graph =
        (seed % 3 ? random_graph : random_nested_graph)(ctx, (uint64_t)seed, 1 + seed % 40);
    assert_optimizes_faithfully(graph, (uint64_t)seed);
}

static void random_graphs_keep_their_results(Context *ctx) {
    for (int seed = 0; seed < 3000; seed++) {
        Context *job = context_create();
        tsm_status status = context_guard(job, optimize_random_graph, &seed);
        const char *message = context_strdup(ctx, context_message(job));
        context_destroy(job);
        if (status != TSM_OK)
            fail(ctx, status, "seed %d: %s", seed, message);
    }
}

static void random_graphs_cover_every_portable_op_and_function(Context *ctx) {
    bool has_op[OP_END] = {false};
    bool has_function[FN_END] = {false};
    for (uint64_t seed = 0; seed < 150; seed++) {
        const Graph *graph = random_graph(ctx, seed, 20);
        for (int i = 0; i < graph->nodes.count; i++) {
            const Node *node = graph->nodes.at[i];
            has_op[node->op] = true;
            if (node->op == OP_MAP)
                has_function[node->attrs.map.function] = true;
        }
    }
    for (int op = 0; op < OP_PACKED_MATMUL; op++)
        if (!has_op[op] && !op_info((Op)op)->is_foreign && !op_info((Op)op)->is_port)
            fail(ctx, TSM_INTERNAL, "no graph has %s", op_info((Op)op)->name);
    for (int function = FN_CAST; function < FN_END; function++)
        if (!has_function[function])
            fail(ctx, TSM_INTERNAL, "no graph has %s", function_info((Function)function)->name);
}

/* Few nodes in many layouts: where rules that move transposes could chase each other. */
static void tangled_transposes_come_to_rest(Context *ctx) {
    for (uint64_t seed = 0; seed < 400; seed++) {
        Random random = {seed};
        Graph *graph =
            graph_from_text(ctx, "x = input float32[2, 2, 2]\n"
                                 "z = input float32[2, 1, 2]\n"
                                 "b = broadcast(z) shape=[2, 2, 2]\n"
                                 "k = constant float32[2, 2, 2] [1, 2, 3, 4, 5, 6, 7, 8]");
        Value *values[24] = {graph->nodes.at[0]->results, graph->nodes.at[2]->results,
                             graph->nodes.at[3]->results};
        for (int i = 3; i < COUNT_OF(values); i++) {
            Value *a = values[random_int(&random, i - 3, i - 1)];
            Value *b = values[random_int(&random, 0, i - 1)];
            int from = (int)random_int(&random, 0, 5);
            values[i] = from < 3 ? build_move_axis(a, from, (int)random_int(&random, 0, 2))
                                 : build_binary(FN_SUB, a, b);
        }
        build_output(values[COUNT_OF(values) - 1], "y");
        assert_optimizes_faithfully(graph, seed);
    }
}

/* The work is counted in nodes built, which unlike time does not depend on the machine. */
static void a_long_chain_takes_linear_work(Context *ctx) {
    Graph *graph = graph_from_text(ctx, "x = input float32[2, 3]");
    Value *x = graph->inputs.at[0]->results;
    int links = 0;
    for (; graph->node_count < 100000; links += 2) {
        x = build_unary(FN_SIN, build_move_axis(x, 0, 1));
        x = build_unary(FN_SIN, build_move_axis(build_with_number(FN_MUL, x, 1), 0, 1));
    }
    build_output(x, "y");
    optimize_graph(graph, &(RewriteOptions){0}, &(RewriteLog){0});
    graph_verify(graph);
    assert_int_equal(graph->nodes.count, links + 2);
    assert_true(graph->node_count < 300000);
}

static void new_nodes_keep_the_origin(Context *ctx) {
    Graph *graph = graph_from_text(ctx, "x = input float32[]\nk = constant float32[] [2]\n"
                                        "y = pow(x, k) @ \"square\"\noutput(y)");
    optimize_graph(graph, &(RewriteOptions){0}, &(RewriteLog){0});
    assert_true(value_is_map(graph->outputs.at[0]->inputs[0], FN_MUL));
    assert_string_equal(graph->outputs.at[0]->inputs[0]->node->origin, "square");
    assert_null(graph->origin);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(random_graphs_keep_their_results),
        GUARDED_TEST(random_graphs_cover_every_portable_op_and_function),
        GUARDED_TEST(tangled_transposes_come_to_rest),
        GUARDED_TEST(a_long_chain_takes_linear_work),
        GUARDED_TEST(new_nodes_keep_the_origin),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
