/* Slices that can take their elements from further back. */
#include "opt/rules.h"

enum {
    MOST_PIECES = 1024
};

static Value *slice_with(Value *x, const Attrs *attrs) {
    return build_slice(x, &attrs->slice.starts, &attrs->slice.steps, &attrs->slice.sizes);
}

/* The step of an axis that has one element means nothing, and may be any number. */
static int64_t step_of(const Node *slice, int axis) {
    return slice->attrs.slice.sizes.dims[axis]->max <= 1 ? 1 : slice->attrs.slice.steps.at[axis];
}

Value *merge_slices(Node *node) {
    const Node *inner = node->inputs[0]->node;
    if (inner->op != OP_SLICE || value_max_elements(node->results) == 0)
        return NULL;
    Attrs both = node->attrs;
    for (int axis = 0; axis < both.slice.steps.count; axis++) {
        int64_t step = step_of(inner, axis);
        if (__builtin_mul_overflow(step, step_of(node, axis), &both.slice.steps.at[axis]))
            return NULL;
        both.slice.starts.dims[axis] = expr_add(inner->attrs.slice.starts.dims[axis],
                                                expr_muli(both.slice.starts.dims[axis], step));
    }
    return slice_with(inner->inputs[0], &both);
}

/* The positions that a slice spans along one axis, from `begin` to before `end`. */
typedef struct Span {
    const Expr *begin, *end;
} Span;

static Span span_of(const Node *slice, int axis) {
    int64_t step = step_of(slice, axis);
    const Expr *first = slice->attrs.slice.starts.dims[axis];
    const Expr *last =
        expr_add(first, expr_muli(expr_addi(slice->attrs.slice.sizes.dims[axis], -1), step));
    return step > 0 ? (Span){first, expr_addi(last, 1)} : (Span){last, expr_addi(first, 1)};
}

static bool lies_within(Span span, const Expr *begin, const Expr *size) {
    return proves_at_most(begin, span.begin) && proves_at_most(span.end, expr_add(begin, size));
}

/* The pieces that a slice touches. The first starts at `offset`. */
typedef struct Touched {
    int first, count;
    const Expr *offset;
} Touched;

static Touched touched_pieces(const Node *concat, Span span) {
    Touched touched = {.offset = expr_const(concat->graph->exprs, 0)};
    const Expr *end = touched.offset;
    for (int i = 0; i < concat->input_count; i++) {
        end = expr_add(end, value_dim(concat->inputs[i], (int)concat->attrs.axis));
        if (touched.count == 0 && i + 1 < concat->input_count && proves_at_most(end, span.begin))
            touched = (Touched){i + 1, 0, end};
        else if (++touched.count, proves_at_most(span.end, end))
            break;
    }
    return touched;
}

Value *slice_of_concat(Node *node) {
    const Node *concat = node->inputs[0]->node;
    if (concat->op != OP_CONCAT || concat->input_count > MOST_PIECES ||
        value_max_elements(node->results) == 0)
        return NULL;
    int axis = (int)concat->attrs.axis;
    Touched touched = touched_pieces(concat, span_of(node, axis));
    /* Several pieces are joined anew only if that replaces the old concat. */
    if (touched.count == concat->input_count ||
        (touched.count > 1 && concat->results->use_count > 1))
        return NULL;
    Attrs attrs = node->attrs;
    attrs.slice.starts.dims[axis] = expr_sub(attrs.slice.starts.dims[axis], touched.offset);
    return slice_with(build_concat(concat->inputs + touched.first, touched.count, axis), &attrs);
}

Value *slice_of_pad(Node *node) {
    const Node *pad = node->inputs[0]->node;
    if (pad->op != OP_PAD || value_max_elements(node->results) == 0)
        return NULL;
    Attrs attrs = node->attrs;
    for (int axis = 0; axis < attrs.slice.steps.count; axis++) {
        const Expr *before = pad->attrs.pad.before.dims[axis];
        if (!lies_within(span_of(node, axis), before, value_dim(pad->inputs[0], axis)))
            return NULL;
        attrs.slice.starts.dims[axis] = expr_sub(attrs.slice.starts.dims[axis], before);
    }
    return slice_with(pad->inputs[0], &attrs);
}

static bool is_same_region(const Node *a, const Node *b) {
    for (int axis = 0; axis < a->attrs.slice.steps.count; axis++)
        if (step_of(a, axis) != step_of(b, axis))
            return false;
    return shape_equal(&a->attrs.slice.starts, &b->attrs.slice.starts) &&
           shape_equal(&a->attrs.slice.sizes, &b->attrs.slice.sizes);
}

Value *slice_of_update(Node *node) {
    const Node *update = node->inputs[0]->node;
    return update->op == OP_UPDATE && is_same_region(node, update) ? update->inputs[1] : NULL;
}

/* An update that writes nothing, everything, or what is there already. */
Value *drop_idle_update(Node *node) {
    Value *x = node->inputs[0];
    Value *values = node->inputs[1];
    if (value_max_elements(values) == 0 ||
        (values->node->op == OP_SLICE && values->node->inputs[0] == x &&
         is_same_region(node, values->node)))
        return x;
    for (int axis = 0; axis < value_rank(x); axis++)
        if (step_of(node, axis) != 1)
            return NULL;
    return type_equal(&values->type, &x->type) ? values : NULL;
}
