#include "onnx/loop_guard.h"

#include "ir/region.h"
#include "onnx/formula.h"

static bool always_runs(const Node *opener) {
    Scalar first;
    return opener->attrs.loop.turn->limit->min > 0 &&
           (!opener->attrs.loop.is_conditional ||
            (value_is_splat(opener->inputs[0], &first) && first.i));
}

static bool can_fail(const Node *node) {
    return node->op == OP_REQUIRE || node->op == OP_MEASURE ||
           ((node->op == OP_GATHER || node->op == OP_SCATTER) && !node->results->is_constant);
}

bool loop_needs_guard(const Loop *loop) {
    const NodeList *nodes = &loop->opener->graph->nodes;
    for (int i = loop->position; i < nodes->count; i++)
        if (can_fail(nodes->at[i]) && !region_contains(loop->opener, nodes->at[i]->region))
            return !always_runs(loop->opener);
    return false;
}

Node *guard_begin(Graph *graph, const Expr *turns, Value *condition) {
    Value *runs =
        build_binary(FN_LESS, build_number(graph, DTYPE_I64, 0), build_size(graph, turns));
    return branch_begin(condition ? build_binary(FN_AND, runs, condition) : runs, true);
}

Value **guard_end(Node *guard, const Loop *loop, Value *const *results) {
    int count = loop->opener->input_count;
    Node *ran = branch_end(guard, results, count);
    Node *skip = branch_begin(guard->inputs[0], false);
    Value **initial = NEW_ARRAY(guard->graph->ctx, Value *, count);
    for (int i = 0; i < count; i++) {
        Value *x = loop->opener->inputs[i];
        initial[i] =
            x->node->region == guard ? build_broadcast(number_like(x, 0), &x->type.shape) : x;
    }
    return build_join(ran, branch_end(skip, initial, count));
}
