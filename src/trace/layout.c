#include "trace/layout.h"

#include <stdlib.h>

#include "ir/index.h"

static int64_t reach(const Expr *stride) {
    return stride->max > 0 ? stride->max : -stride->min;
}

Ints layout_order(const Layout *layout) {
    Ints order = permutation_identity(layout->sizes.rank);
    for (int i = 1; i < order.count; i++) {
        int64_t axis = order.at[i];
        int place = i;
        for (; place > 0 &&
               reach(layout->strides.dims[order.at[place - 1]]) < reach(layout->strides.dims[axis]);
             place--)
            order.at[place] = order.at[place - 1];
        order.at[place] = axis;
    }
    return order;
}

bool layout_is_expanded(const Layout *layout) {
    for (int axis = 0; axis < layout->sizes.rank; axis++)
        if (expr_is(layout->strides.dims[axis], 0) && layout->sizes.dims[axis]->max > 1)
            return true;
    return false;
}

Layout layout_dense(ExprPool *exprs, const Shape *sizes, const Layout *like) {
    bool follows = like && shape_equal(&like->sizes, sizes) && !layout_is_expanded(like) &&
                   !layout_is_contiguous(like);
    Ints order = follows ? layout_order(like) : permutation_identity(sizes->rank);
    Layout layout = {*sizes, *sizes, expr_const(exprs, 0)};
    const Expr *stride = expr_const(exprs, 1);
    for (int i = order.count - 1; i >= 0; i--) {
        layout.strides.dims[order.at[i]] = stride;
        stride = expr_mul(stride, sizes->dims[order.at[i]]);
    }
    return layout;
}

static bool is_empty(const Layout *layout) {
    return shape_max_elements(&layout->sizes) == 0;
}

static bool have_equal_strides(const Layout *a, const Layout *b) {
    for (int axis = 0; axis < a->sizes.rank; axis++)
        if (a->strides.dims[axis] != b->strides.dims[axis] && !expr_is(a->sizes.dims[axis], 1))
            return false;
    return true;
}

bool layout_is_contiguous(const Layout *layout) {
    Layout dense = layout_dense(layout->offset->pool, &layout->sizes, NULL);
    return is_empty(layout) || have_equal_strides(layout, &dense);
}

bool layout_equal(const Layout *a, const Layout *b) {
    return a->offset == b->offset && shape_equal(&a->sizes, &b->sizes) && have_equal_strides(a, b);
}

static const Expr *any_element(const Layout *layout) {
    Shape index = index_variables(&layout->sizes);
    const Expr *position = layout->offset;
    for (int axis = 0; axis < index.rank; axis++)
        position = expr_add(position, expr_mul(index.dims[axis], layout->strides.dims[axis]));
    return position;
}

bool layouts_overlap(const Layout *a, const Layout *b) {
    return !is_empty(a) && !is_empty(b) &&
           (layout_equal(a, b) || !indices_are_disjoint(any_element(a), any_element(b)));
}

/* The stride of a run of axes taken as one, or NULL if they do not line up. */
static const Expr *run_stride(const Layout *layout, int begin, int end) {
    const Expr *stride = NULL;
    const Expr *next = NULL;
    for (int axis = end - 1; axis >= begin; axis--) {
        if (expr_is(layout->sizes.dims[axis], 1))
            continue;
        if (next && next != layout->strides.dims[axis])
            return NULL;
        stride = stride ? stride : layout->strides.dims[axis];
        next = expr_mul(layout->strides.dims[axis], layout->sizes.dims[axis]);
    }
    return stride ? stride : expr_const(layout->offset->pool, 1);
}

bool layout_reshape(const Layout *from, const Shape *sizes, Layout *to) {
    ExprPool *exprs = from->offset->pool;
    *to = layout_dense(exprs, sizes, NULL);
    to->offset = from->offset;
    if (layout_is_contiguous(from))
        return true;
    for (int from_axis = 0, to_axis = 0; from_axis < from->sizes.rank;) {
        int from_begin = from_axis;
        int to_begin = to_axis;
        shapes_match_runs(exprs, &from->sizes, sizes, &from_axis, &to_axis);
        const Expr *stride = run_stride(from, from_begin, from_axis);
        if (!stride)
            return false;
        for (int axis = to_axis - 1; axis >= to_begin; axis--) {
            to->strides.dims[axis] = stride;
            stride = expr_mul(stride, sizes->dims[axis]);
        }
    }
    return true;
}
