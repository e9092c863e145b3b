/* Sorts and suppressions. */
#include <math.h>
#include <stdlib.h>

#include "interp/arithmetic.h"
#include "interp/evaluate.h"

typedef struct Ranked {
    Scalar element;
    int64_t position;
    DType dtype;
    bool descends;
} Ranked;

static bool is_lower(DType dtype, Scalar a, Scalar b) {
    if (dtype_is(dtype, CLASS_FLOAT) && isnan(b.f))
        return !isnan(a.f);
    return apply_function(FN_LESS, dtype, a, b).i;
}

static int compare_ranked(const void *left, const void *right) {
    const Ranked *a = left;
    const Ranked *b = right;
    int order =
        is_lower(a->dtype, b->element, a->element) - is_lower(a->dtype, a->element, b->element);
    if (order == 0)
        return (a->position > b->position) - (a->position < b->position);
    return a->descends ? -order : order;
}

/* Each row in order, as a heap block. */
static Ranked *rank_rows(const Call *call, const View *x, const View *result, bool descends) {
    int last = x->sizes.count - 1;
    int64_t length = x->sizes.at[last];
    int64_t count = view_elements(x);
    if (result->sizes.at[last] > length)
        node_fail(call->node, TSM_INVALID,
                  "with these inputs, the count exceeds the length of a row");
    Scalar *elements = view_widen(call->ctx, x);
    Ranked *ranked = heap_alloc(call->ctx, (size_t)count * sizeof *ranked);
    for (int64_t i = 0; i < count; i++)
        ranked[i] = (Ranked){elements[i], i % length, x->dtype, descends};
    for (int64_t start = 0; start < count; start += length)
        qsort(ranked + start, (size_t)length, sizeof *ranked, compare_ranked);
    heap_free(elements);
    return ranked;
}

void evaluate_sort(const Call *call, const View *result) {
    int last = result->sizes.count - 1;
    int64_t length = call->inputs->sizes.at[last];
    int64_t count = result->sizes.at[last];
    Ranked *ranked = rank_rows(call, call->inputs, result, call->node->attrs.sort.descends);
    for (int64_t i = 0; i < view_elements(result); i++)
        scalar_store(DTYPE_I64, result->data, (size_t)i,
                     (Scalar){.i = ranked[i / count * length + i % count].position});
    heap_free(ranked);
}

static float area_of(const Scalar *box) {
    return ((float)box[2].f - (float)box[0].f) * ((float)box[3].f - (float)box[1].f);
}

static float shared_length(const Scalar *a, const Scalar *b, int axis) {
    return (float)fmin(a[axis + 2].f, b[axis + 2].f) - (float)fmax(a[axis].f, b[axis].f);
}

/* In float32, where a tie is decided. */
static bool overlaps(const Scalar *a, const Scalar *b, double limit) {
    float height = shared_length(a, b, 0);
    float width = shared_length(a, b, 1);
    float shared = height * width;
    float ratio = shared / (area_of(a) + area_of(b) - shared);
    return height > 0 && width > 0 && ratio > 0 && ratio > limit;
}

static void suppress_row(const Call *call, const Scalar *boxes, const Ranked *ranked, Scalar *kept,
                         int64_t most) {
    double limit = scalar_load(DTYPE_F32, call->inputs[2].data, 0).f;
    double bar = scalar_load(DTYPE_F32, call->inputs[3].data, 0).f;
    int64_t count = 0;
    for (int64_t i = 0; i < call->inputs[1].sizes.at[2] && count < most; i++) {
        bool is_out = isnan(ranked[i].element.f) || ranked[i].element.f <= bar;
        for (int64_t k = 0; k < count && !is_out; k++)
            is_out = overlaps(boxes + 4 * ranked[i].position, boxes + 4 * kept[k].i, limit);
        if (!is_out)
            kept[count++].i = ranked[i].position;
    }
    while (count < most)
        kept[count++].i = -1;
}

void evaluate_suppress(const Call *call, const View *result) {
    int64_t classes = result->sizes.at[1];
    int64_t most = result->sizes.at[2];
    int64_t length = call->inputs[1].sizes.at[2];
    Ranked *ranked = rank_rows(call, &call->inputs[1], result, true);
    Scalar *boxes = view_widen(call->ctx, call->inputs);
    for (int64_t row = 0; row < view_span(result, 0, 2); row++)
        suppress_row(call, boxes + row / classes * length * 4, ranked + row * length,
                     (Scalar *)result->data + row * most, most);
    heap_free(boxes);
    heap_free(ranked);
}
