/* Random movements, of any type. */
#include <stdlib.h>

#include "base/integer.h"
#include "support/random_steps.h"

/* By how many times the value may grow. */
static int64_t room(Item x) {
    return MAX_ITEM_ELEMENTS / max_i64(value_max_elements(x.value), 1);
}

static Shape random_factors(Generator *gen, int64_t product, int count) {
    Shape factors = {0};
    for (int i = 1; i < count; i++) {
        int64_t factor = draw(gen, 1, 17);
        while (product % factor != 0)
            factor--;
        shape_push(&factors, dim(gen, factor));
        product /= factor;
    }
    if (count > 0 || product != 1)
        shape_push(&factors, dim(gen, product));
    return factors;
}

Item step_reshape(Generator *gen) {
    Item x = pick(gen);
    int rank = value_rank(x.value);
    int begin = draw(gen, 0, rank);
    int end = draw(gen, begin, rank);
    int64_t product = shape_product(gen->graph->exprs, &x.value->type.shape, begin, end)->constant;
    int count = draw(gen, 0, min_i64(MAX_ITEM_RANK - rank + end - begin, 3));
    Shape factors = random_factors(gen, product, count);
    return moved(x, build_regroup(x.value, begin, end, &factors));
}

Item step_transpose(Generator *gen) {
    Item x = pick_ranked(gen, 2, MAX_ITEM_RANK);
    Ints order = permutation_identity(value_rank(x.value));
    for (int axis = 1; axis < order.count; axis++) {
        int other = draw(gen, 0, axis - (axis == 1));
        order.at[axis] = order.at[other];
        order.at[other] = axis;
    }
    x = moved(x, build_transpose(x.value, &order));
    if (!one_in(gen, 4))
        return x;
    Ints back = permutation_inverse(&order); /* as around a layer in another layout */
    x = tame_float(gen, x);
    x = activate(gen, combine(FN_ADD, x, pick_partner(gen, x, x.value->type.dtype, true)));
    return moved(x, build_transpose(x.value, &back));
}

Item step_slice(Generator *gen) {
    static const int64_t choices[] = {1, 1, 1, 2, 3, -1, -2};
    Item x = pick_ranked(gen, 1, MAX_ITEM_RANK);
    Shape starts = x.value->type.shape;
    Shape sizes = starts;
    Ints steps = {.count = sizes.rank};
    for (int axis = 0; axis < sizes.rank; axis++) {
        int64_t size = item_size(x, axis);
        starts.dims[axis] = dim(gen, 0);
        steps.at[axis] = 1;
        if (size == 0 || one_in(gen, 2))
            continue;
        int64_t step = ONE_OF(gen, choices);
        int64_t skipped = draw(gen, 0, size / 3);
        int64_t most = ceil_div(size - skipped, llabs(step));
        starts.dims[axis] = dim(gen, step > 0 ? skipped : size - 1 - skipped);
        steps.at[axis] = step;
        sizes.dims[axis] = dim(gen, one_in(gen, 40) ? 0 : draw(gen, (most + 1) / 2, most));
    }
    return moved(x, build_slice(x.value, &starts, &steps, &sizes));
}

Item step_broadcast(Generator *gen) {
    Item x = pick_ranked(gen, 0, MAX_ITEM_RANK - 1);
    int place = draw(gen, 0, value_rank(x.value));
    x = moved(x, build_regroup(x.value, place, place, &(Shape){1, {dim(gen, 1)}}));
    Shape shape = x.value->type.shape;
    int64_t left = room(x);
    for (int axis = 0; axis < shape.rank; axis++) {
        if (expr_is(shape.dims[axis], 1)) {
            shape.dims[axis] = dim(gen, random_size(gen, left));
            left /= shape.dims[axis]->constant;
        }
    }
    return moved(x, build_broadcast(x.value, &shape));
}

Item step_pad(Generator *gen) {
    Item x = pick_ranked(gen, 1, MAX_ITEM_RANK);
    Shape before = x.value->type.shape;
    Shape after = before;
    for (int axis = 0; axis < before.rank; axis++) {
        bool is_padded = draw(gen, 1, before.rank) <= 2 && item_size(x, axis) * room(x) >= 6;
        before.dims[axis] = dim(gen, is_padded ? draw(gen, 0, 2) : 0);
        after.dims[axis] = dim(gen, is_padded || item_size(x, axis) == 0 ? draw(gen, 0, 3) : 0);
    }
    Item fill = pick_typed(gen, &(Type){.dtype = x.value->type.dtype}, false);
    return either(x, fill, build_pad(x.value, fill.value, &before, &after));
}

Item step_concat(Generator *gen) {
    Item x = pick_ranked(gen, 1, MAX_ITEM_RANK);
    int axis = draw(gen, 0, value_rank(x.value) - 1);
    int count = draw(gen, 2, 4);
    int place = draw(gen, 0, count - 1);
    Value *pieces[4];
    Item all = x;
    for (int i = 0; i < count; i++) {
        Type type = x.value->type;
        if (one_in(gen, 2))
            type.shape.dims[axis] =
                dim(gen, one_in(gen, 8) ? 0 : random_size(gen, item_size(x, axis) + 2));
        Item piece = i == place ? x : pick_typed(gen, &type, false);
        pieces[i] = piece.value;
        all = either(all, piece, NULL);
    }
    return moved(all, build_concat(pieces, count, axis));
}

/* From -size to size - 1. */
static Value *random_indices(Generator *gen, int64_t size, const Shape *shape) {
    Value *numbers;
    if (shape->rank == 1 && one_in(gen, 3))
        numbers = build_with_number(FN_MUL, build_iota(gen->graph, shape->dims[0]), 3);
    else
        numbers =
            pick_typed(gen, &(Type){one_in(gen, 2) ? DTYPE_I32 : DTYPE_I64, *shape}, true).value;
    return build_with_number(one_in(gen, 2) ? FN_MOD : FN_FMOD, numbers, (double)size);
}

Item step_gather(Generator *gen) {
    Item x = pick_ranked(gen, 1, MAX_ITEM_RANK - 1);
    int axis = draw(gen, 0, value_rank(x.value) - 1);
    int64_t size = item_size(x, axis);
    if (size == 0)
        return moved(x, build_gather(x.value, build_iota(gen->graph, dim(gen, 0)), axis));
    Shape shape = {0};
    int64_t left = min_i64(size * room(x), 100);
    for (int rank = draw(gen, 0, 2); shape.rank < rank;
         left /= shape.dims[shape.rank - 1]->constant)
        shape_push(&shape, dim(gen, random_size(gen, left)));
    return moved(x, build_gather(x.value, random_indices(gen, size, &shape), axis));
}
