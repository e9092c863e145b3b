/* If. A condition that is known picks its branch at once. */
#include "ir/control.h"
#include "ir/dynamic.h"
#include "ir/region.h"
#include "onnx/data_sizes.h"
#include "onnx/padded.h"
#include "onnx/subgraph.h"

typedef struct Side {
    Call *call;
    const ProtoModel *subgraph;
    Value *condition;
    bool when;
    Node *opener;
    ItemList outputs;
    ValueList values;
} Side;

static void lower_side(Context *ctx, void *data) {
    Side *side = data;
    side->opener = branch_begin(side->condition, side->when);
    side->outputs = lower_subgraph(side->call, side->subgraph, &(ItemList){0});
    side->values = flatten_items(ctx, &side->outputs);
    side->call->graph->region = side->opener->region;
}

/* Where the sides' sizes differ, each yields its value padded, and its size. */
static void pad_to_match(Side sides[2], int position) {
    Graph *graph = sides->call->graph;
    Value *values[] = {sides[0].values.at[position], sides[1].values.at[position]};
    Shape storage = values[0]->type.shape;
    for (int axis = 0; axis < storage.rank; axis++) {
        const Expr *sizes[] = {value_dim(values[0], axis), value_dim(values[1], axis)};
        if (sizes[0] == sizes[1])
            continue;
        storage.dims[axis] = expr_max(expr_largest(sizes[0]), expr_largest(sizes[1]));
        for (int i = 0; i < 2; i++) {
            graph->region = sides[i].opener;
            Value *size = build_size(graph, sizes[i]);
            VEC_PUSH(graph->ctx, sides[i].values, size);
        }
    }
    for (int i = 0; i < 2; i++) {
        graph->region = sides[i].opener;
        sides[i].values.at[position] = pad_to(values[i], &storage);
    }
}

static ItemList join_sides(Side sides[2]) {
    Context *ctx = sides->call->ctx;
    ValueList given[] = {flatten_items(ctx, &sides[0].outputs),
                         flatten_items(ctx, &sides[1].outputs)};
    for (int i = 0; i < given[0].count; i++)
        pad_to_match(sides, i);
    Node *if_true = branch_end(sides[0].opener, sides[0].values.at, sides[0].values.count);
    Value **results =
        build_join(if_true, branch_end(sides[1].opener, sides[1].values.at, sides[1].values.count));
    Value **next_size = results + given[0].count;
    for (int i = 0; i < given[0].count && i < given[1].count; i++) {
        Shape sizes = results[i]->type.shape;
        for (int axis = 0; axis < sizes.rank; axis++)
            if (value_dim(given[0].at[i], axis) != value_dim(given[1].at[i], axis))
                sizes.dims[axis] = build_measure(*next_size++, sizes.dims[axis], NULL);
        results[i] = read_corner(results[i], &sizes);
    }
    return items_like(ctx, &sides[0].outputs, results);
}

/* Exporters leave branches that are valid only for other sizes. To take one is an error of the
 * call, so the other side needs no region. */
static ItemList lower_only_side(Side *side) {
    Value *is_wrong = side->when ? build_unary(FN_NOT, side->condition) : side->condition;
    build_measure(build_cast(is_wrong, DTYPE_I64), call_expr(side->call, 0), NULL);
    return lower_subgraph(side->call, side->subgraph, &(ItemList){0});
}

static ItemList lower_sides(Call *call, Side sides[2]) {
    int start = call->graph->nodes.count;
    Attempt attempts[2];
    for (int i = 0; i < 2; i++)
        attempts[i] = call_attempt(call, lower_side, &sides[i]);
    for (int i = 0; i < 2; i++)
        if (attempts[i].status != TSM_OK &&
            (attempts[i].status != TSM_INVALID || attempts[1 - i].status != TSM_OK))
            fail_as(call, attempts[i]);
    bool are_valid = attempts[0].status == TSM_OK && attempts[1].status == TSM_OK;
    if (are_valid && items_correspond(call->ctx, &sides[0].outputs, &sides[1].outputs))
        return join_sides(sides);
    graph_roll_back(call->graph, start);
    if (!are_valid)
        return lower_only_side(&sides[attempts[0].status == TSM_OK ? 0 : 1]);
    int truth = known_truth(call_specialize(call, sides->condition));
    if (truth < 0)
        call_fail_unknown(
            call, sides->condition,
            "the branches differ in their outputs' ranks, types or number, so the condition");
    return lower_subgraph(call, sides[!truth].subgraph, &(ItemList){0});
}

static Value *lower_if(Call *call) {
    Side sides[] = {{call, call_subgraph(call, "then_branch"), .when = true},
                    {call, call_subgraph(call, "else_branch")}};
    sides[0].condition = sides[1].condition = call_condition(call, call_input(call, 0));
    int truth = known_truth(sides->condition);
    ItemList outputs = truth < 0 ? lower_sides(call, sides)
                                 : lower_subgraph(call, sides[!truth].subgraph, &(ItemList){0});
    return call_set_items(call, &outputs);
}

const Operator branch_operators[] = {
    {"If", 1, lower_if, KEPT},
    {NULL},
};
