#include "ir/control.h"

#include "ir/build.h"
#include "ir/region.h"

static Node *open_region(Graph *graph, Op op, Value *const *inputs, int count, const Attrs *attrs) {
    return graph->region = graph_add(graph, op, inputs, count, attrs);
}

/* The results of `source`, which have the types of `like`. */
static Value **results_of(Node *source, Value *const *like, int count) {
    Value **results = NEW_ARRAY(source->graph->ctx, Value *, count);
    for (int i = 0; i < count; i++)
        results[i] = build_node(source->graph, OP_RESULT, &source->results, 1,
                                &(Attrs){.result = {i, like[i]->type}});
    return results;
}

Loop loop_begin(Graph *graph, const Expr *turns, Value *const *initial, int count,
                bool is_conditional) {
    const Attrs attrs = {.loop = {expr_variable("turn", turns), is_conditional}};
    Node *opener = open_region(graph, OP_LOOP, initial, count, &attrs);
    int position = graph->nodes.count - 1;
    const ValueList carried = {results_of(opener, initial, count), count, count};
    return (Loop){opener, attrs.loop.turn, carried, position, opener->region};
}

Value *loop_carry(Loop *loop, Value *initial) {
    Node *opener = loop->opener;
    node_add_input(opener, initial);
    Value *carried = build_node(opener->graph, OP_RESULT, &opener->results, 1,
                                &(Attrs){.result = {loop->carried.count, initial->type}});
    VEC_PUSH(opener->graph->ctx, loop->carried, carried);
    return carried;
}

/* What has left the loop goes before it, since the opener may have come to read some of that. */
static void move_invariants_up(const Loop *loop) {
    NodeList *nodes = &loop->opener->graph->nodes;
    NodeList inside = {0};
    int end = loop->position;
    for (int i = loop->position; i < nodes->count; i++) {
        Node *node = nodes->at[i];
        if (node == loop->opener || (node->region && region_contains(loop->opener, node->region)))
            VEC_PUSH(node->graph->ctx, inside, node);
        else
            nodes->at[end++] = node;
    }
    for (int i = 0; i < inside.count; i++)
        nodes->at[end++] = inside.at[i];
}

Node *branch_begin(Value *condition, bool when) {
    return open_region(condition->node->graph, OP_BRANCH, &condition, 1, &(Attrs){.when = when});
}

Node *branch_end(Node *opener, Value *const *values, int count) {
    Graph *graph = opener->graph;
    Value **inputs = NEW_ARRAY(graph->ctx, Value *, count + 1);
    inputs[0] = opener->results;
    for (int i = 0; i < count; i++)
        inputs[i + 1] = values[i];
    graph->region = opener->region;
    return graph_add(graph, OP_YIELD, inputs, count + 1, NULL);
}

Value **loop_end(const Loop *loop, Value *const *next) {
    int count = loop->opener->input_count;
    move_invariants_up(loop);
    return results_of(branch_end(loop->opener, next, count), next, count);
}

Value **build_join(Node *if_true, Node *if_false) {
    Node *join = graph_add(if_true->graph, OP_JOIN,
                           (Value *[]){if_true->results, if_false->results}, 2, NULL);
    return results_of(join, if_true->inputs + 1, if_true->input_count - 1);
}
