#include "interp/view.h"

#include <stdlib.h>
#include <string.h>

#include "base/integer.h"

enum {
    CACHE_LINE_BYTES = 64,
    STRIP_WIDTH = 64
};

View view_dense(DType dtype, const Ints *sizes, const void *data) {
    View view = {.dtype = dtype, .sizes = *sizes, .data = (char *)data};
    int64_t stride = (int64_t)dtype_size(dtype);
    for (int axis = sizes->count - 1; axis >= 0; axis--) {
        view.strides[axis] = stride;
        stride *= sizes->at[axis];
    }
    return view;
}

View view_allocate(Context *ctx, DType dtype, const Ints *sizes) {
    return view_dense(dtype, sizes, heap_alloc(ctx, tensor_bytes(&(Tensor){dtype, *sizes})));
}

View view_broadcast(const View *view, const Ints *sizes) {
    View wider = {.dtype = view->dtype, .sizes = *sizes, .data = view->data};
    for (int axis = 0; axis < view->sizes.count; axis++)
        wider.strides[axis] = view->sizes.at[axis] == 1 ? 0 : view->strides[axis];
    return wider;
}

bool view_is_dense(const View *view) {
    View dense = view_dense(view->dtype, &view->sizes, NULL);
    for (int axis = 0; axis < view->sizes.count; axis++)
        if (view->sizes.at[axis] > 1 && view->strides[axis] != dense.strides[axis])
            return false;
    return true;
}

int64_t view_span(const View *view, int begin, int end) {
    int64_t product = 1;
    for (int axis = begin; axis < end; axis++)
        product *= view->sizes.at[axis];
    return product;
}

int64_t view_elements(const View *view) {
    return view_span(view, 0, view->sizes.count);
}

static bool continues_last_axis(const Walk *walk, const View *views, int axis) {
    int last = walk->rank - 1;
    for (int i = 0; i < walk->view_count; i++)
        if (last < 0 || views[i].strides[axis] != walk->strides[last][i] * walk->sizes[last])
            return false;
    return true;
}

Walk walk_start(const View *views, int count) {
    Walk walk = {.view_count = count, .sizes = {1}};
    for (int axis = views->sizes.count - 1; axis >= 0; axis--) {
        int64_t size = views->sizes.at[axis];
        if (size == 1)
            continue;
        if (continues_last_axis(&walk, views, axis)) {
            walk.sizes[walk.rank - 1] *= size;
            continue;
        }
        for (int i = 0; i < count; i++)
            walk.strides[walk.rank][i] = views[i].strides[axis];
        walk.sizes[walk.rank++] = size;
    }
    for (int i = 0; i < count; i++) {
        walk.row[i] = views[i].data;
        walk.step[i] = walk.strides[0][i];
    }
    walk.length = view_elements(views) ? min_i64(walk.sizes[0], MAX_ROW_LENGTH) : 0;
    return walk;
}

void walk_next(Walk *walk) {
    for (int axis = 0; axis < walk->rank; axis++) {
        int64_t move = axis == 0 ? walk->length : 1;
        bool wraps = walk->index[axis] + move == walk->sizes[axis];
        if (wraps)
            move = -walk->index[axis];
        walk->index[axis] += move;
        for (int i = 0; i < walk->view_count; i++)
            walk->row[i] += move * walk->strides[axis][i];
        if (!wraps) {
            walk->length = min_i64(walk->sizes[0] - walk->index[0], MAX_ROW_LENGTH);
            return;
        }
    }
    walk->length = 0;
}

static inline void copy_elements(const Walk *walk, size_t size) {
    char *to = walk->row[0];
    const char *from = walk->row[1];
    const int64_t length = walk->length, to_step = walk->step[0], from_step = walk->step[1];
    for (int64_t i = 0; i < length; i++)
        memcpy(to + i * to_step, from + i * from_step, size);
}

static void copy_rows(const View *to, const View *from) {
    int64_t size = (int64_t)dtype_size(to->dtype);
    for (Walk walk = walk_start((View[]){*to, *from}, 2); walk.length; walk_next(&walk)) {
        if (walk.step[0] == size && walk.step[1] == size)
            memcpy(walk.row[0], walk.row[1], (size_t)(walk.length * size));
        else if (size == 4) /* a fixed size is copied inline */
            copy_elements(&walk, 4);
        else
            copy_elements(&walk, (size_t)size);
    }
}

/* A transpose goes in narrow strips, so that the lines of the source stay in the cache. */
void view_copy(const View *to, const View *from) {
    int last = to->sizes.count - 1;
    if (last < 1 || llabs(from->strides[last]) < CACHE_LINE_BYTES) {
        copy_rows(to, from);
        return;
    }
    for (int64_t start = 0; start < to->sizes.at[last]; start += STRIP_WIDTH) {
        View strips[] = {*to, *from};
        for (int i = 0; i < COUNT_OF(strips); i++) {
            strips[i].data += start * strips[i].strides[last];
            strips[i].sizes.at[last] = min_i64(to->sizes.at[last] - start, STRIP_WIDTH);
        }
        copy_rows(&strips[0], &strips[1]);
    }
}

Scalar *view_widen(Context *ctx, const View *view) {
    Scalar *elements = heap_alloc(ctx, (size_t)view_elements(view) * sizeof *elements);
    Scalar *next = elements;
    for (Walk walk = walk_start(view, 1); walk.length; walk_next(&walk)) {
        load_row(view->dtype, walk.row[0], walk.step[0], walk.length, next);
        next += walk.length;
    }
    return elements;
}

void load_row(DType dtype, const char *data, int64_t step, int64_t count, Scalar *row) {
    if (dtype != DTYPE_F32) {
        for (int64_t i = 0; i < count; i++)
            row[i] = scalar_load(dtype, data + i * step, 0);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        float element;
        memcpy(&element, data + i * step, sizeof element);
        row[i].f = element;
    }
}

void store_row(DType dtype, char *data, int64_t step, int64_t count, const Scalar *row) {
    if (dtype != DTYPE_F32) {
        for (int64_t i = 0; i < count; i++)
            scalar_store(dtype, data + i * step, 0, row[i]);
        return;
    }
    for (int64_t i = 0; i < count; i++) {
        float element = (float)row[i].f;
        memcpy(data + i * step, &element, sizeof element);
    }
}
