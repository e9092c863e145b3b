/* Operations that combine elements along axes. */
#include "operations/operation.h"

static Value *compute_reduction(const Application *use) {
    Value *x = use_read(use, 0);
    bool is_named[MAX_RANK] = {false};
    for (int i = 0; i < use->number_count; i++) {
        int axis = use_axis(use, i, value_rank(x));
        use_require(use, !is_named[axis], "it names an axis twice");
        is_named[axis] = true;
    }
    Ints axes = {0};
    Shape kept = {0};
    for (int axis = 0; axis < value_rank(x); axis++) {
        if (is_named[axis] || use->number_count == 0)
            axes.at[axes.count++] = axis;
        else
            shape_push(&kept, value_dim(x, axis));
    }
    return build_reshape(build_reduce((Reduction)use->operation->variant, x, &axes), &kept);
}

static Value *compute_scan(const Application *use) {
    Value *x = use_read(use, 0);
    return build_scan((Reduction)use->operation->variant, x, use_axis(use, 0, value_rank(x)), false,
                      false);
}

static Value *compute_softmax(const Application *use) {
    Value *x = use_read(use, 0);
    return build_softmax(x, use_axis(use, 0, value_rank(x)));
}

static Value *compute_matmul(const Application *use) {
    Value *a = use_read(use, 0);
    return build_matmul(a, use_read(use, 1));
}

#define REDUCTION(name, kind)                                                                      \
    { name, "x; axes...", 1, 1, 0, MAX_RANK, compute_reduction, NULL, kind }
#define SCAN(name, kind)                                                                           \
    { name, "x; axis", 1, 1, 1, 1, compute_scan, NULL, kind }

const Operation reduction_operations[] = {
    REDUCTION("sum", REDUCE_SUM),
    REDUCTION("prod", REDUCE_PRODUCT),
    REDUCTION("min", REDUCE_MIN),
    REDUCTION("max", REDUCE_MAX),
    REDUCTION("mean", REDUCE_MEAN),
    SCAN("cumsum", REDUCE_SUM),
    SCAN("cumprod", REDUCE_PRODUCT),
    {"softmax", "x; axis", 1, 1, 1, 1, compute_softmax},
    {"matmul", "a, b", 2, 2, 0, 0, compute_matmul},
    {NULL},
};
