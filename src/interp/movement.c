/* The ops that move elements without changing them. */
#include <inttypes.h>

#include "interp/arithmetic.h"
#include "interp/evaluate.h"

static View transposed(const View *x, const Ints *order) {
    View result = *x;
    for (int axis = 0; axis < order->count; axis++) {
        result.sizes.at[axis] = x->sizes.at[order->at[axis]];
        result.strides[axis] = x->strides[order->at[axis]];
    }
    return result;
}

static View sliced(const Call *call, const View *x, const Ints *sizes) {
    Ints starts = sizes_evaluate_shape(call->sizes, &call->node->attrs.slice.starts);
    View result = *x;
    for (int axis = 0; axis < sizes->count; axis++) {
        int64_t step = sizes->at[axis] > 1 ? call->node->attrs.slice.steps.at[axis] : 1;
        int64_t first = starts.at[axis];
        int64_t size = result.sizes.at[axis];
        if (first < 0 || first >= size ||
            sizes->at[axis] - 1 > (step > 0 ? (size - 1 - first) / step : -(first / step)))
            node_fail(call->node, TSM_INVALID,
                      "with these inputs, the slice lies outside axis %d, of size %" PRId64, axis,
                      size);
        result.data += first * result.strides[axis];
        result.strides[axis] *= step;
    }
    result.sizes = *sizes;
    return result;
}

bool evaluate_in_place(const Call *call, const Ints *sizes, View *result) {
    const View *x = call->inputs;
    switch (call->node->op) {
    case OP_TRANSPOSE: *result = transposed(x, &call->node->attrs.order); return true;
    case OP_SLICE: *result = sliced(call, x, sizes); return true;
    case OP_BROADCAST: *result = view_broadcast(x, sizes); return true;
    default: *result = view_dense(x->dtype, sizes, x->data); return view_is_dense(x);
    }
}

void evaluate_reshape(const Call *call, const View *result) {
    View target = view_dense(result->dtype, &call->inputs->sizes, result->data);
    view_copy(&target, call->inputs);
}

static void fill_range(View box, int axis, int64_t begin, int64_t end, const View *fill) {
    box.data += begin * box.strides[axis];
    box.sizes.at[axis] = end - begin;
    View fills = view_broadcast(fill, &box.sizes);
    view_copy(&box, &fills);
}

/* Fills the two borders of each axis in turn, which narrows the box down to the interior. */
void evaluate_pad(const Call *call, const View *result) {
    const View *x = &call->inputs[0];
    Ints before = sizes_evaluate_counts(call->sizes, call->node, &call->node->attrs.pad.before);
    Ints after = sizes_evaluate_counts(call->sizes, call->node, &call->node->attrs.pad.after);
    View box = *result;
    for (int axis = 0; axis < before.count; axis++) {
        int64_t size = box.sizes.at[axis];
        fill_range(box, axis, 0, before.at[axis], &call->inputs[1]);
        if (after.at[axis] > 0)
            fill_range(box, axis, size - after.at[axis], size, &call->inputs[1]);
        if (x->sizes.at[axis] == 0)
            return;
        box.data += before.at[axis] * box.strides[axis];
        box.sizes.at[axis] = x->sizes.at[axis];
    }
    view_copy(&box, x);
}

void evaluate_concat(const Call *call, const View *result) {
    int64_t axis = call->node->attrs.axis;
    View place = *result;
    for (int i = 0; i < call->node->input_count; i++) {
        place.sizes = call->inputs[i].sizes;
        view_copy(&place, &call->inputs[i]);
        place.data += place.sizes.at[axis] * place.strides[axis];
    }
}

static int64_t checked_index(const Call *call, int64_t index, int64_t size) {
    if (index < -size || index >= size)
        node_fail(call->node, TSM_INVALID,
                  "the index %" PRId64 " is out of range for an axis of size %" PRId64, index,
                  size);
    return index < 0 ? index + size : index;
}

void evaluate_gather(const Call *call, const View *result) {
    int axis = (int)call->node->attrs.axis;
    const View *x = &call->inputs[0];
    int64_t size = x->sizes.at[axis];
    Scalar *indices = view_widen(call->ctx, &call->inputs[1]);
    Ints sizes = x->sizes; /* of the result, with the indices along one axis */
    sizes.at[axis] = view_elements(&call->inputs[1]);
    View from = *x;
    View to = view_dense(x->dtype, &sizes, result->data);
    from.sizes.at[axis] = to.sizes.at[axis] = 1;
    for (int64_t i = 0; i < sizes.at[axis]; i++, to.data += to.strides[axis]) {
        from.data = x->data + checked_index(call, indices[i].i, size) * x->strides[axis];
        view_copy(&to, &from);
    }
    heap_free(indices);
}

void evaluate_update(const Call *call, const View *result) {
    const View *values = &call->inputs[1];
    view_copy(result, call->inputs);
    if (view_elements(values) == 0)
        return;
    View region = sliced(call, result, &values->sizes);
    view_copy(&region, values);
}

void evaluate_scatter(const Call *call, const View *result) {
    const View *indices = &call->inputs[1];
    DType dtype = result->dtype;
    int depth = (int)indices->sizes.at[indices->sizes.count - 1];
    int64_t length = view_span(result, depth, result->sizes.count);
    Function join = reduction_function(call->node->attrs.scatter.kind);
    Scalar *places = view_widen(call->ctx, indices);
    Scalar *values = view_widen(call->ctx, &call->inputs[2]);
    view_copy(result, call->inputs);
    for (int64_t row = 0; row < view_span(indices, 0, indices->sizes.count - 1); row++) {
        char *start = result->data;
        for (int axis = 0; axis < depth; axis++)
            start += checked_index(call, places[row * depth + axis].i, result->sizes.at[axis]) *
                     result->strides[axis];
        for (int64_t i = 0; i < length; i++) {
            Scalar value = values[row * length + i];
            if (call->node->attrs.scatter.combines)
                value = apply_function(join, dtype, scalar_load(dtype, start, (size_t)i), value);
            scalar_store(dtype, start, (size_t)i, value);
        }
    }
    heap_free(places);
    heap_free(values);
}
