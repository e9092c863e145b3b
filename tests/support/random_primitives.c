/* Random steps that the exporter does not spell. */
#include <math.h>

#include "support/random_steps.h"

static Value *as_integers(Generator *gen, Value *x) {
    return dtype_is(x->type.dtype, CLASS_INTEGER) ? x
                                                  : build_cast(x, random_dtype(gen, CLASS_INTEGER));
}

/* Through an integer, since the sign of a float's zero depends on the order of evaluation. */
static Value *bits_of_float(Generator *gen, Value *x) {
    DType dtype = random_dtype(gen, CLASS_FLOAT);
    DType bits = dtype == DTYPE_F64 ? DTYPE_I64 : dtype == DTYPE_F32 ? DTYPE_U32 : DTYPE_I16;
    return build_bit_cast(build_cast(build_cast(x, DTYPE_I8), dtype), bits);
}

Item step_bits(Generator *gen) {
    static const Function functions[] = {FN_AND, FN_OR, FN_XOR, FN_SHIFT_LEFT, FN_SHIFT_RIGHT};
    Item x = pick_exact(gen);
    Value *a = as_integers(gen, x.value);
    if (one_in(gen, 4))
        a = bits_of_float(gen, a);
    Value *b = pick_partner(gen, x, a->type.dtype, true).value;
    return (Item){build_binary(ONE_OF(gen, functions), a, b)};
}

/* The range and noise of the totals of `count` floats. */
static Item totals(Item x, Reduction kind, double count) {
    if (kind == REDUCE_SUM)
        return rounded((Item){x.value, x.bound * count, x.noise * count, x.grid}, count * x.bound);
    if (kind == REDUCE_LOG_SUM_EXP)
        return (Item){x.value, x.bound + log1p(count), x.noise + 10};
    return x;
}

Item step_scan(Generator *gen) {
    static const Reduction kinds[] = {REDUCE_SUM, REDUCE_SUM, REDUCE_PRODUCT, REDUCE_MIN,
                                      REDUCE_MAX};
    Item x = pick_ranked(gen, 1, MAX_ITEM_RANK);
    int axis = draw(gen, 0, value_rank(x.value) - 1);
    Reduction kind = ONE_OF(gen, kinds);
    bool excludes = one_in(gen, 3);
    bool reverses = one_in(gen, 3);
    if (x.value->type.dtype == DTYPE_BOOL && kind != REDUCE_MIN)
        kind = REDUCE_MAX;
    if (!dtype_is(x.value->type.dtype, CLASS_FLOAT))
        return (Item){build_scan(kind, x.value, axis, excludes, reverses)};
    x = tame_float(gen, x);
    double count = (double)item_size(x, axis);
    if (kind == REDUCE_PRODUCT || (kind == REDUCE_SUM && x.noise * count > 1000))
        kind = REDUCE_LOG_SUM_EXP;
    excludes &= kind == REDUCE_SUM; /* the others would start at infinity */
    Value *value = build_scan(kind, x.value, axis, excludes, reverses);
    Item result = totals(moved(x, value), kind, count);
    if (kind != REDUCE_LOG_SUM_EXP)
        return result;
    return (Item){build_binary(FN_LOG_ADD_EXP, value, x.value), result.bound + 1,
                  result.noise + 10};
}

Item step_sort(Generator *gen) {
    Item x = pick_exact(gen);
    if (value_rank(x.value) == 0)
        return x;
    int axis = draw(gen, 0, value_rank(x.value) - 1);
    int64_t length = item_size(x, axis);
    const Expr *count = dim(gen, one_in(gen, 3) ? length : draw(gen, 0, length));
    return (Item){build_sort(x.value, axis, count, one_in(gen, 2))};
}

Item step_suppress(Generator *gen) {
    const Expr *images = dim(gen, draw(gen, 1, 2));
    const Expr *classes = dim(gen, draw(gen, 1, 3));
    const Expr *length = dim(gen, draw(gen, 1, 200));
    const Shape shapes[] = {
        {3, {images, length, dim(gen, 4)}}, {3, {images, classes, length}}, {0}, {0}};
    Value *operands[COUNT_OF(shapes)];
    for (int i = 0; i < COUNT_OF(shapes); i++)
        operands[i] = pick_typed(gen, &(Type){DTYPE_F32, shapes[i]}, true).value;
    const Attrs attrs = {.count = dim(gen, draw(gen, 0, length->constant))};
    return (Item){build_node(gen->graph, OP_SUPPRESS, operands, COUNT_OF(operands), &attrs)};
}
