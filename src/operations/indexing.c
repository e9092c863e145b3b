/* Operations on positions that are data. */
#include "operations/operation.h"

static Value *read_indices(const Application *use) {
    use_require(use, dtype_is(use->tensors[1]->dtype, CLASS_SIGNED),
                "indices must be signed integers");
    return build_cast(use_read(use, 1), DTYPE_I64);
}

static Value *compute_take(const Application *use) {
    Value *x = use_read(use, 0);
    return build_gather(x, read_indices(use), use_axis(use, 0, value_rank(x)));
}

static Traced *apply_put(const Application *use) {
    const Traced *x = use->tensors[0];
    int axis = use_axis(use, 0, x->layout.sizes.rank);
    Value *indices = read_indices(use);
    use_require(use, value_rank(indices) == 1, "the indices must have one axis");
    Shape taken = x->layout.sizes;
    taken.dims[axis] = value_dim(indices, 0);
    Value *values = use_read(use, 2);
    use_require(use, value_rank(values) <= taken.rank, "the values have too many axes");
    Value *rows = build_move_axis(build_broadcast(values, &taken), axis, 0);
    indices = build_regroup(indices, 1, 1, &(Shape){1, {use_size(use, 1)}});
    trace_scatter(view_move_axis(x, axis, 0), indices, rows,
                  &(Attrs){.scatter = {use->operation->variant, REDUCE_SUM}});
    return view_regroup(x, 0, 0, &(Shape){0});
}

static Value *compute_argsort(const Application *use) {
    Value *x = use_read(use, 0);
    int axis = use_axis(use, 0, value_rank(x));
    const Expr *count = use->number_count > 2 ? use_shape(use, 2).dims[0] : value_dim(x, axis);
    use_require(use, trace_is_at_most(use->trace, count, value_dim(x, axis)),
                "the count is larger than the axis");
    return build_sort(x, axis, count, use_integer(use, 1, 0) != 0);
}

const Operation indexing_operations[] = {
    {"take", "x, indices; axis", 2, 2, 1, 1, compute_take},
    {"put", "x, indices, values; axis", 3, 3, 1, 1, .apply = apply_put},
    {"put_add", "x, indices, values; axis", 3, 3, 1, 1, .apply = apply_put, .variant = true},
    {"argsort", "x; axis, descends, count", 1, 1, 1, 3, compute_argsort},
    {NULL},
};
