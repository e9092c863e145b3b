/* Gathers and scatters whose constant indices count through a strided region. An index that could
 * be out of range leaves its node as it is, to report the error. */
#include "interp/interp.h"
#include "opt/rules.h"

enum {
    MOST_INDICES = 1 << 24
};

/* `count` places, each with an index for `depth` axes of x from `first_axis` on. */
typedef struct Places {
    const Value *x;
    int first_axis, depth;
    int64_t count;
    Tensor indices;
} Places;

static const Expr *extent_of(const Places *places, int axis) {
    return value_dim(places->x, places->first_axis + axis);
}

/* On an axis whose size is not known, an index from the end stays negative. */
static int64_t index_at(const Places *places, int64_t place, int axis) {
    const Tensor *indices = &places->indices;
    int64_t index =
        scalar_load(indices->dtype, indices->data, (size_t)(place * places->depth + axis)).i;
    const Expr *extent = extent_of(places, axis);
    return index < 0 && expr_is_const(extent) ? index + extent->constant : index;
}

static bool are_in_range(const Places *places) {
    for (int axis = 0; axis < places->depth; axis++) {
        const Expr *extent = extent_of(places, axis);
        bool is_from_end = index_at(places, 0, axis) < 0 && !expr_is_const(extent);
        int64_t low = is_from_end ? -extent->min : 0;
        for (int64_t place = 0; place < places->count; place++) {
            int64_t index = index_at(places, place, axis);
            if (index < low || index >= low + extent->min)
                return false;
        }
    }
    return true;
}

static bool share_axes_before(const Places *places, int64_t place, int end) {
    for (int axis = 0; axis < end; axis++)
        if (index_at(places, place, axis) != index_at(places, 0, axis))
            return false;
    return true;
}

/* Writes the region's axes into the attributes of a slice, last axis first. */
static bool fit_region(const Places *places, Attrs *region) {
    ExprPool *exprs = places->x->node->graph->exprs;
    int64_t period = 1;
    for (int axis = places->depth - 1; axis >= 0; axis--) {
        int64_t size = 1;
        while (size * period < places->count && share_axes_before(places, size * period, axis))
            size++;
        int64_t start = index_at(places, 0, axis);
        int64_t step = size > 1 ? index_at(places, period, axis) - start : 1;
        for (int64_t place = 0; place < places->count; place++)
            if (step == 0 || index_at(places, place, axis) != start + place / period % size * step)
                return false;
        int at = places->first_axis + axis;
        region->slice.starts.dims[at] =
            start < 0 ? expr_addi(extent_of(places, axis), start) : expr_const(exprs, start);
        region->slice.steps.at[at] = step;
        region->slice.sizes.dims[at] = expr_const(exprs, size);
        period *= size;
    }
    return period == places->count;
}

static bool find_region(const Node *node, int first_axis, int depth, Attrs *region) {
    const Value *x = node->inputs[0];
    const Value *indices = node->inputs[1];
    int64_t elements = value_max_elements(indices);
    if (!indices->is_constant || elements == 0 || elements > MOST_INDICES)
        return false;
    *region = (Attrs){.slice = {x->type.shape, {.count = value_rank(x)}, x->type.shape}};
    for (int axis = 0; axis < value_rank(x); axis++) {
        region->slice.starts.dims[axis] = expr_const(node->graph->exprs, 0);
        region->slice.steps.at[axis] = 1;
    }
    const Places places = {x, first_axis, depth, elements / depth, interp_constant(indices)};
    bool is_region = are_in_range(&places) && fit_region(&places, region);
    heap_free((void *)places.indices.data);
    return is_region;
}

static Value *read_region(Value *x, const Attrs *region) {
    return build_slice(x, &region->slice.starts, &region->slice.steps, &region->slice.sizes);
}

Value *gather_to_slice(Node *node) {
    Attrs region;
    if (!find_region(node, (int)node->attrs.axis, 1, &region))
        return NULL;
    return build_reshape(read_region(node->inputs[0], &region), &node->results->type.shape);
}

Value *scatter_to_update(Node *node) {
    Value *x = node->inputs[0];
    Attrs region;
    if (!find_region(node, 0, (int)value_dim(node->inputs[1], -1)->constant, &region))
        return NULL;
    Value *values = build_reshape(node->inputs[2], &region.slice.sizes);
    if (node->attrs.scatter.combines)
        values = build_binary(reduction_function(node->attrs.scatter.kind), read_region(x, &region),
                              values);
    return build_update(x, values, &region.slice.starts, &region.slice.steps);
}
