#include "onnx/stack.h"

#include "ir/dynamic.h"
#include "ir/region.h"
#include "onnx/formula.h"
#include "onnx/padded.h"

int carry_size_out(Loop *loop, ValueList *next, const Expr *size) {
    Graph *graph = loop->opener->graph;
    loop_carry(loop, build_number(graph, DTYPE_I64, 0));
    Value *value = build_size(graph, size);
    VEC_PUSH(graph->ctx, *next, value);
    return next->count - 1;
}

Stack stack_row(Loop *loop, ValueList *next, Value *row, const Expr *rows, const Expr *index) {
    Graph *graph = loop->opener->graph;
    Stack stack = {0};
    row = insert_axis(row, 0);
    Shape storage = row->type.shape;
    Shape starts = storage;
    Ints steps = {.count = storage.rank};
    for (int axis = 0; axis < storage.rank; axis++) {
        const Expr *size = storage.dims[axis];
        bool is_known = region_knows(graph, loop->outside, size);
        stack.size_positions[axis] = is_known ? -1 : carry_size_out(loop, next, size);
        storage.dims[axis] = axis == 0 ? rows : is_known ? size : expr_largest(size);
        starts.dims[axis] = axis == 0 ? index : expr_const(graph->exprs, 0);
        steps.at[axis] = 1;
        if (is_known)
            continue;
        /* Every row must be as large as the one before. */
        const Expr *last = build_measure(VEC_LAST(loop->carried), storage.dims[axis], NULL);
        build_require_equal(
            graph,
            expr_mul(expr_min(loop->turn, expr_const(graph->exprs, 1)), expr_sub(size, last)),
            expr_const(graph->exprs, 0));
    }
    Value *all = loop_carry(loop, build_broadcast(number_like(row, 0), &storage));
    Value *written = rows->max > 0 ? build_update(all, row, &starts, &steps) : all;
    stack.position = next->count;
    VEC_PUSH(graph->ctx, *next, written);
    return stack;
}

Value *stack_result(const Stack *stack, Value *const *results, const Expr *count) {
    Value *all = results[stack->position];
    Shape sizes = all->type.shape;
    sizes.dims[0] = count;
    for (int axis = 1; axis < sizes.rank; axis++)
        if (stack->size_positions[axis] >= 0)
            sizes.dims[axis] =
                build_measure(results[stack->size_positions[axis]], sizes.dims[axis], NULL);
    return read_corner(all, &sizes);
}
