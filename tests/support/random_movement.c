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
    Item x = pick_any(gen);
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

Item random_slice(Generator *gen, Item x) {
    static const int64_t choices[] = {1, 1, 1, 2, 3, -1, -2};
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

Item step_slice(Generator *gen) {
    return random_slice(gen, pick_ranked(gen, 1, MAX_ITEM_RANK));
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

Item random_pad(Generator *gen, Item x, Item fill) {
    Shape before = x.value->type.shape;
    Shape after = before;
    for (int axis = 0; axis < before.rank; axis++) {
        bool is_padded = draw(gen, 1, before.rank) <= 2 && item_size(x, axis) * room(x) >= 6;
        before.dims[axis] = dim(gen, is_padded ? draw(gen, 0, 2) : 0);
        after.dims[axis] = dim(gen, is_padded || item_size(x, axis) == 0 ? draw(gen, 0, 3) : 0);
    }
    return either(x, fill, build_pad(x.value, fill.value, &before, &after));
}

Item step_pad(Generator *gen) {
    Item x = pick_ranked(gen, 1, MAX_ITEM_RANK);
    return random_pad(gen, x, pick_typed(gen, &(Type){.dtype = x.value->type.dtype}, false));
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

Item step_update(Generator *gen) {
    Item x = pick_ranked(gen, 1, MAX_ITEM_RANK);
    const Node *region = random_slice(gen, x).value->node;
    if (region == x.value->node)
        return x;
    Item values = pick_typed(gen, &region->results->type, false);
    Value *updated =
        build_node(gen->graph, OP_UPDATE, (Value *[]){x.value, values.value}, 2, &region->attrs);
    if (one_in(gen, 6))
        updated = build_node(gen->graph, OP_SLICE, &updated, 1, &region->attrs);
    return either(x, values, updated);
}

/* [count, depth]: a column of indices for each axis. They may repeat. */
static Value *scattered_places(Generator *gen, Item x, int depth) {
    const Shape column = {2, {dim(gen, draw(gen, 1, 4)), dim(gen, 1)}};
    Value *columns[MAX_ITEM_RANK];
    for (int axis = 0; axis < depth; axis++)
        columns[axis] = build_cast(random_indices(gen, item_size(x, axis), &column), DTYPE_I64);
    return build_concat(columns, depth, 1);
}

/* The indices of a strided region of the first `depth` axes, as exporters compute them. */
static Value *regular_places(Generator *gen, Item x, int depth) {
    Shape grid = x.value->type.shape;
    grid.rank = depth;
    shape_push(&grid, dim(gen, 1));
    Value *columns[MAX_ITEM_RANK];
    for (int axis = 0; axis < depth; axis++) {
        Shape line = {0};
        while (line.rank <= depth)
            shape_push(&line, line.rank == axis ? grid.dims[axis] : dim(gen, 1));
        Value *all = build_reshape(build_iota(gen->graph, grid.dims[axis]), &line);
        columns[axis] = build_broadcast(all, &grid);
    }
    Value *places = build_concat(columns, depth, depth);
    int axis = draw(gen, 0, depth - 1);
    int64_t start = draw(gen, 0, item_size(x, axis) - 1);
    const Expr *size = dim(gen, draw(gen, 1, item_size(x, axis) - start));
    return build_slice_axis(places, axis, dim(gen, start), size);
}

Item step_scatter(Generator *gen) {
    static const Reduction kinds[] = {REDUCE_SUM, REDUCE_MIN, REDUCE_MAX};
    Item x = pick_ranked(gen, 1, MAX_ITEM_RANK - 1);
    if (value_max_elements(x.value) == 0)
        return x;
    Attrs attrs = {0};
    if (one_in(gen, 3)) {
        x = tame_float(gen, x);
        attrs.scatter.combines = true;
        attrs.scatter.kind = ONE_OF(gen, kinds);
    }
    int depth = draw(gen, 1, value_rank(x.value));
    Value *places =
        one_in(gen, 2) ? regular_places(gen, x, depth) : scattered_places(gen, x, depth);
    Type type = {x.value->type.dtype, places->type.shape};
    type.shape.rank--;
    for (int axis = depth; axis < value_rank(x.value); axis++)
        shape_push(&type.shape, value_dim(x.value, axis));
    Item values = attrs.scatter.combines ? new_input(gen, type.dtype, &type.shape)
                                         : pick_typed(gen, &type, false);
    Value *operands[] = {x.value, places, values.value};
    Item result = either(x, values, build_node(gen->graph, OP_SCATTER, operands, 3, &attrs));
    result.bound += attrs.scatter.combines ? 8 : 0;
    return attrs.scatter.combines ? rounded(result, 8) : result;
}

Item step_movement_chain(Generator *gen) {
    Item x = pick_ranked(gen, 1, MAX_ITEM_RANK);
    Item fill = pick_typed(gen, &(Type){.dtype = x.value->type.dtype}, false);
    int axis = draw(gen, 0, value_rank(x.value) - 1);
    for (int links = draw(gen, 2, 4); links > 0; links--) {
        int kind = room(x) < 2 ? 0 : draw(gen, 0, 3);
        if (kind < 2) {
            x = random_slice(gen, x);
        } else if (kind == 2) {
            x = random_pad(gen, x, fill);
        } else {
            Type type = x.value->type;
            type.shape.dims[axis] = dim(gen, draw(gen, 0, item_size(x, axis)));
            Item piece = pick_typed(gen, &type, false);
            x = either(x, piece, build_concat((Value *[]){piece.value, x.value}, 2, axis));
        }
    }
    return x;
}

Item step_split_and_join(Generator *gen) {
    Item x = pick_ranked(gen, 1, MAX_ITEM_RANK);
    int axis = draw(gen, 0, value_rank(x.value) - 1);
    int64_t size = item_size(x, axis);
    int turn = draw(gen, 0, 2);
    Value *pieces[3];
    for (int i = 0; i < 3; i++) {
        int64_t start = size * i / 3;
        pieces[(i + turn) % 3] =
            build_slice_axis(x.value, axis, dim(gen, start), dim(gen, size * (i + 1) / 3 - start));
    }
    return moved(x, build_concat(pieces, 3, axis));
}
