#include "lower/lower.h"

#include "lower/integers.h"
#include "lower/passes.h"

static void run_pass(Graph *graph, const Target *target, LowerPass *pass) {
    int count = graph->nodes.count; /* the nodes that the pass adds are done */
    for (int i = 0; i < count; i++) {
        Node *node = graph->nodes.at[i];
        if (op_info(node->op)->is_port || node->results[0].is_constant)
            continue;
        graph->origin = node->origin;
        graph->region = node->region;
        Value *replacement = pass(node, target);
        if (replacement)
            graph_replace(&node->results[0], replacement);
    }
    graph->origin = NULL;
    graph->region = NULL;
    graph_sort(graph);
}

void lower_graph(Graph *graph, const Target *target) {
    graph_sort(graph);
    run_pass(graph, target, expand_attention);
    run_integers_in_floats(graph);
    run_pass(graph, target, legalize);
    run_pass(graph, target, choose_layout);
    run_pass(graph, target, pack_matmul);
    run_pass(graph, target, split_reduction);
    run_pass(graph, target, pad_as_concat);
    graph->is_lowered = true;
}
