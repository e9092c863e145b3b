/* GroupedMatMul: the rows are sorted by group, and each group that has any takes one product. */
#include "ir/control.h"
#include "ir/dynamic.h"
#include "onnx/formula.h"
#include "onnx/operands.h"

typedef struct Sorting {
    Value *places; /* of each choice, once they are sorted */
    Value *order;  /* the choice in each place */
    Value *counts; /* of each group */
} Sorting;

/* A counting sort. */
static Sorting sort_choices(Value *choices, const Expr *groups) {
    Graph *graph = choices->node->graph;
    const Expr *count = value_dim(choices, 0);
    Value *positions = build_iota(graph, count);
    Value *hits = build_cast(
        build_binary(FN_EQUAL, insert_axis(build_iota(graph, groups), 1), choices), DTYPE_I64);
    Value *earlier = build_scan(
        REDUCE_SUM, build_reshape(hits, &(Shape){1, {expr_mul(groups, count)}}), 0, true, false);
    Value *places =
        build_gather(earlier, add(multiply(choices, build_size(graph, count)), positions), 0);
    Value *order =
        build_node(graph, OP_SCATTER, (Value *[]){positions, insert_axis(places, 1), positions}, 3,
                   &(Attrs){.scatter = {false}});
    Value *counts = build_reduce(REDUCE_SUM, hits, &(Ints){1, {1}});
    return (Sorting){places, order, build_reshape(counts, &(Shape){1, {groups}})};
}

/* `groups` has the group of each of the sorted rows. */
static Value *multiply_runs(Value *rows, Value *weights, Value *groups, Value *counts) {
    Graph *graph = rows->node->graph;
    const Expr *count = value_dim(rows, 0);
    const Shape shape = {2, {count, value_dim(weights, 2)}};
    Value *initial[] = {build_number(graph, DTYPE_BOOL, 1), number_like(counts, 0),
                        build_broadcast(number_like(rows, 0), &shape)};
    /* A gather needs an element to fall back on, even in a loop of no turns. */
    groups = pad_axis(groups, number_like(groups, 0), 0, expr_const(graph->exprs, 0),
                      expr_const(graph->exprs, count->min == 0));
    Loop loop = loop_begin(graph, expr_min(count, value_dim(weights, 0)), initial, 3, true);
    Value *group = build_gather(groups, loop.carried.at[1], 0);
    Value *run = build_gather(counts, group, 0);
    const Expr *start = build_measure(loop.carried.at[1], count, NULL);
    const Expr *length = build_measure(run, count, NULL);
    const Expr *chosen = build_measure(group, expr_addi(value_dim(weights, 0), -1), NULL);
    Value *product =
        build_matmul(build_slice_axis(rows, 0, start, length), pick_along(weights, 0, chosen));
    const Shape starts = {2, {start, expr_const(graph->exprs, 0)}};
    Value *end = add(loop.carried.at[1], run);
    Value *next[] = {build_binary(FN_LESS, end, build_size(graph, count)), end,
                     build_update(loop.carried.at[2], product, &starts, &(Ints){2, {1, 1}})};
    return loop_end(&loop, next)[2];
}

static Value *lower_grouped_matmul(Call *call) {
    call_float_input(call, 0);
    Value *x = call_shaped(call, 0, (Shape){2});
    Value *weights =
        call_int(call, "transB", 0)
            ? build_move_axis(call_shaped(call, 1, (Shape){3, {NULL, NULL, value_dim(x, 1)}}), 1, 2)
            : call_shaped(call, 1, (Shape){3, {NULL, value_dim(x, 1), NULL}});
    const Expr *groups = value_dim(weights, 0);
    Value *choices = call_integers(call, 2, (Shape){2, {value_dim(x, 0), NULL}});
    Value *bias = call_optional_shaped(call, 3, (Shape){2, {groups, value_dim(weights, 2)}});
    const Shape shape = {3, {value_dim(x, 0), value_dim(choices, 1), value_dim(weights, 2)}};
    if (shape_max_elements(&shape) == 0)
        return build_broadcast(number_like(x, 0), &shape);
    call_require(call, groups->max > 0, "there are no groups to choose from");
    const Shape list = {1, {expr_mul(shape.dims[0], shape.dims[1])}};
    choices = build_reshape(checked_below(choices, groups), &list);
    const Sorting sorting = sort_choices(choices, groups);
    Value *rows = build_gather(x, divide(sorting.order, build_size(call->graph, shape.dims[1])), 0);
    Value *sorted =
        multiply_runs(rows, weights, build_gather(choices, sorting.order, 0), sorting.counts);
    Value *y = build_gather(sorted, sorting.places, 0);
    return build_reshape(bias ? add(y, build_gather(bias, choices, 0)) : y, &shape);
}

const Operator expert_operators[] = {
    {"GroupedMatMul", 29, lower_grouped_matmul, WIDENED | KEPT},
    {NULL},
};
