#include "ir/build.h"
#include "ir/verify.h"
#include "support/graph_text.h"
#include "support/harness.h"

/* The places of the sample's nodes. */
enum {
    X,
    C,
    SUM,
    NEGATION,
    OUTPUT
};

static const char sample[] = "x = input float32[2]\n"
                             "c = constant float32[2] [1, 2]\n"
                             "s = add(x, c) @ \"sum\"\n"
                             "n = neg(s) @ \"negation\"\n"
                             "output(n)\n";

/* Returns words of the message that must follow, or NULL when there are no more ways. */
static const char *corrupt(Graph *graph, int way) {
    Node **nodes = graph->nodes.at;
    Node *sum = nodes[SUM];
    switch (way) {
    case 0:
        nodes[SUM] = nodes[NEGATION];
        nodes[NEGATION] = sum;
        return "from 'negation'): an operand is not defined before";
    case 1: node_set_input(sum, 0, nodes[NEGATION]->results); return "not defined before";
    case 2: sum->results->type.dtype = DTYPE_I32; return "from 'sum'): a result's type";
    case 3: sum->results->is_constant = true; return "constness";
    case 4: nodes[C]->results->is_constant = false; return "constness";
    case 5: sum->inputs[1] = nodes[X]->results; return "miscounted";
    case 6: sum->results->use_count++; return "miscounted";
    case 7: sum->results->uses->next = sum->results->uses; return "list of uses";
    case 8: sum->is_removed = true; return "removed";
    case 9: VEC_PUSH(graph->ctx, graph->nodes, sum); return "listed twice";
    case 10: sum->attrs.map.function = FN_END; return "'function' is malformed";
    case 11: sum->attrs.map.function = FN_AND; return "and does not take float32";
    case 12: sum->op = OP_END; return "op is unknown";
    case 13: sum->results->id = nodes[X]->results->id; return "no id of its own";
    case 14: graph->outputs.count = 0; return "port is missing";
    case 15: graph->inputs.at[0] = sum; return "list of ports";
    case 16: nodes[OUTPUT]->attrs.port.name = NULL; return "'name' is malformed";
    case 17: nodes[C]->attrs.constant.data = NULL; return "needs data";
    case 18:
        build_iota(graph, expr_symbol(graph->exprs, "n", 1, 4));
        return "no input defines the symbol 'n'";
    case 19:
        nodes[X]->attrs.port.type.shape.dims[0] = expr_const(expr_pool_create(graph->ctx), 2);
        return "'type' is malformed";
    default: return NULL;
    }
}

static void verify(Context *ctx, void *graph) {
    (void)ctx;
    graph_verify(graph);
}

static void each_corruption_is_named(Context *ctx) {
    for (int way = 0;; way++) {
        Graph *graph = graph_from_text(ctx, sample);
        const char *words = corrupt(graph, way);
        if (!words)
            break;
        assert_fails(ctx, verify, graph, TSM_INTERNAL, words);
    }
}

static void replacing_and_sorting_keep_the_invariants(Context *ctx) {
    Graph *graph = graph_from_text(ctx, sample);
    Value *negation = graph->nodes.at[NEGATION]->results;
    graph_replace(graph->nodes.at[SUM]->results, build_unary(FN_ABS, graph->nodes.at[C]->results));
    assert_true(negation->is_constant);
    assert_fails(ctx, verify, graph, TSM_INTERNAL, "not defined before");
    graph_sort(graph);
    graph_verify(graph);
    assert_int_equal(graph->nodes.count, 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(each_corruption_is_named),
        GUARDED_TEST(replacing_and_sorting_keep_the_invariants),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
