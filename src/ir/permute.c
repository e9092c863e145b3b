#include "ir/permute.h"

#include "ir/build.h"

Value *build_merged_transpose(Value *x, const Ints *order) {
    if (x->node->op == OP_TRANSPOSE) {
        Ints both = permutation_compose(&x->node->attrs.order, order);
        return build_transpose(x->node->inputs[0], &both);
    }
    if (x->node->op != OP_BROADCAST)
        return build_transpose(x, order);
    Shape shape = shape_permute(&x->type.shape, order);
    Value *source = x->node->inputs[0];
    return build_broadcast(source->node->op == OP_TRANSPOSE ? build_merged_transpose(source, order)
                                                            : build_transpose(source, order),
                           &shape);
}

int count_aligned_operands(const Node *node) {
    return node->op == OP_PAD || node->op == OP_GATHER ? 1 : node->input_count;
}

static Ints moved_axes(const Ints *axes, const Ints *order) {
    Ints moved = {0};
    for (int axis = 0; axis < order->count; axis++)
        for (int i = 0; i < axes->count; i++)
            if (order->at[axes->at[i]] == axis)
                moved.at[moved.count++] = axis;
    return moved;
}

static bool keeps_axes_from(const Ints *order, int64_t first) {
    for (int64_t axis = first; axis < order->count; axis++)
        if (order->at[axis] != axis)
            return false;
    return true;
}

static bool move_attrs(const Node *node, const Ints *order, Attrs *attrs) {
    Ints inverse = permutation_inverse(order);
    switch (node->op) {
    case OP_MAP: return true;
    case OP_SOFTMAX: return keeps_axes_from(order, attrs->axis);
    case OP_NORMALIZE: return keeps_axes_from(order, attrs->normalize.axis);
    case OP_CONCAT: attrs->axis = order->at[attrs->axis]; return true;
    case OP_GATHER: attrs->axis = order->at[attrs->axis]; return value_rank(node->inputs[1]) == 1;
    case OP_REDUCE: attrs->reduce.axes = moved_axes(&attrs->reduce.axes, order); return true;
    case OP_SCAN: attrs->scan.axis = order->at[attrs->scan.axis]; return true;
    case OP_SLICE:
        attrs->slice.starts = shape_permute(&attrs->slice.starts, &inverse);
        attrs->slice.steps = permutation_compose(&attrs->slice.steps, &inverse);
        attrs->slice.sizes = shape_permute(&attrs->slice.sizes, &inverse);
        return true;
    case OP_PAD:
        attrs->pad.before = shape_permute(&attrs->pad.before, &inverse);
        attrs->pad.after = shape_permute(&attrs->pad.after, &inverse);
        return true;
    default: return false;
    }
}

/* A reshape cuts its operand's axes into runs, each of which becomes a run of the result's axes. */
typedef struct Run {
    int from_begin, from_end, to_begin, to_end;
} Run;

static bool is_one_stretch(const Run *run, const Ints *order) {
    for (int axis = run->from_begin + 1; axis < run->from_end; axis++)
        if (order->at[axis] != order->at[axis - 1] + 1)
            return false;
    return true;
}

/* It works where each run's axes are neighbours, and in order, before the transpose too. */
static Value *reshape_under_transpose(const Node *node, const Ints *order) {
    const Shape *from = &node->inputs[0]->type.shape;
    const Shape *to = &node->attrs.shape;
    Run runs[MAX_RANK] = {{0}}; /* by their first axis before the transpose */
    for (Run run = {0}; run.from_end < from->rank;) {
        run = (Run){run.from_end, run.from_end, run.to_end, run.to_end};
        shapes_match_runs(node->graph->exprs, from, to, &run.from_end, &run.to_end);
        if (run.from_end == from->rank)
            run.to_end = to->rank;
        if (!is_one_stretch(&run, order))
            return NULL;
        runs[order->at[run.from_begin]] = run;
    }
    Shape shape = {0};
    Ints new_order = {.count = to->rank};
    for (int i = 0; i < from->rank; i++) {
        for (int axis = runs[i].to_begin; axis < runs[i].to_end; axis++) {
            new_order.at[axis] = shape.rank;
            shape_push(&shape, to->dims[axis]);
        }
    }
    Ints inverse = permutation_inverse(order);
    return build_transpose(build_reshape(build_merged_transpose(node->inputs[0], &inverse), &shape),
                           &new_order);
}

Value *build_under_transpose(const Node *node, const Ints *order) {
    if (node->op == OP_RESHAPE)
        return reshape_under_transpose(node, order);
    Attrs attrs = node->attrs;
    if (!move_attrs(node, order, &attrs))
        return NULL;
    Ints inverse = permutation_inverse(order);
    Value **inputs = NEW_ARRAY(node->graph->ctx, Value *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = i < count_aligned_operands(node)
                        ? build_merged_transpose(node->inputs[i], &inverse)
                        : node->inputs[i];
    return build_transpose(build_node(node->graph, node->op, inputs, node->input_count, &attrs),
                           order);
}
