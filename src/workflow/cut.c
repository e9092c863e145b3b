#include "workflow/cut.h"

#include "ir/build.h"

static bool computes(const Node *node) {
    return !op_info(node->op)->is_port && !node->results[0].is_constant && !node->region &&
           (!op_info(node->op)->is_foreign || node->op == OP_RESULT);
}

CutList cuts_find(const Graph *graph) {
    CutList cuts = {0};
    for (int i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.at[i];
        if (!computes(node))
            continue;
        const char *name = node->origin
                               ? node->origin
                               : context_format(graph->ctx, "%s #%d", op_info(node->op)->name, i);
        if (cuts.count && VEC_LAST(cuts).node == name)
            cuts.count--;
        VEC_PUSH(graph->ctx, cuts, ((Cut){i + 1, name}));
    }
    return cuts;
}

/* `copies` holds each node's copy by its id. */
static void copy_node(Graph *into, const Node *node, Node **copies) {
    Value **inputs = NEW_ARRAY(into->ctx, Value *, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        const Value *input = node->inputs[i];
        inputs[i] = &copies[input->node->id]->results[input - input->node->results];
    }
    into->origin = node->origin;
    into->region = node->region ? copies[node->region->id] : NULL;
    copies[node->id] = graph_add(into, node->op, inputs, node->input_count, &node->attrs);
}

static bool is_live(const Value *value, Node *const *copies) {
    FOR_EACH_USE (use, value)
        if (!copies[use->user->id])
            return true;
    return false;
}

Graph *cut_graph(const Graph *graph, Cut cut) {
    Context *ctx = graph->ctx;
    Graph *front = graph_create(graph->exprs);
    Node **copies = NEW_ARRAY(ctx, Node *, graph->node_count);
    for (int i = 0; i < graph->inputs.count; i++)
        copy_node(front, graph->inputs.at[i], copies);
    for (int i = 0; i < cut.end; i++)
        if (graph->nodes.at[i]->op != OP_INPUT && graph->nodes.at[i]->op != OP_OUTPUT)
            copy_node(front, graph->nodes.at[i], copies);
    front->region = NULL;
    for (int i = 0; i < cut.end; i++) {
        const Node *node = graph->nodes.at[i];
        front->origin = node->origin;
        for (int k = 0; computes(node) && k < node->result_count; k++)
            if (is_live(&node->results[k], copies))
                build_output(&copies[node->id]->results[k],
                             context_format(ctx, "live value %d", front->outputs.count));
    }
    front->origin = NULL;
    graph_sort(front);
    return front;
}
