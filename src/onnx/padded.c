#include "onnx/padded.h"

static Attrs corner(Graph *graph, const Shape *sizes) {
    Attrs attrs = {.slice = {*sizes, {.count = sizes->rank}, *sizes}};
    for (int axis = 0; axis < sizes->rank; axis++) {
        attrs.slice.starts.dims[axis] = expr_const(graph->exprs, 0);
        attrs.slice.steps.at[axis] = 1;
    }
    return attrs;
}

Value *read_corner(Value *storage, const Shape *sizes) {
    Attrs region = corner(storage->node->graph, sizes);
    return build_slice(storage, &region.slice.starts, &region.slice.steps, sizes);
}

Value *write_corner(Value *storage, Value *x) {
    Attrs region = corner(x->node->graph, &x->type.shape);
    return shape_equal(&x->type.shape, &storage->type.shape)
               ? x
               : build_update(storage, x, &region.slice.starts, &region.slice.steps);
}

Value *pad_to(Value *x, const Shape *storage) {
    return write_corner(build_broadcast(build_number(x->node->graph, x->type.dtype, 0), storage),
                        x);
}

bool appends_to(const Value *next, const Value *corner) {
    return next->node->op == OP_CONCAT && next->node->inputs[0] == corner;
}

Value *append_to_corner(Value *storage, const Node *concat) {
    int axis = (int)concat->attrs.axis;
    Attrs region = corner(concat->graph, &concat->results->type.shape);
    region.slice.starts.dims[axis] = value_dim(concat->inputs[0], axis);
    return build_update(storage, build_concat(concat->inputs + 1, concat->input_count - 1, axis),
                        &region.slice.starts, &region.slice.steps);
}
