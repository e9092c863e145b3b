/* Random branches and loops, around random steps. */
#include "ir/control.h"
#include "support/random_steps.h"

typedef VEC(Item) Items;

/* Takes some steps, and returns what they made. Later steps cannot see it. */
static Items inner_items(Generator *gen, int outer_count) {
    for (int steps = draw(gen, 1, 4); steps > 0; steps--)
        take_step(gen);
    Items made = {0};
    for (int i = outer_count; i < gen->items.count; i++)
        VEC_PUSH(gen->graph->ctx, made, gen->items.at[i]);
    gen->items.count = outer_count;
    return made;
}

static Item offer_all(Generator *gen, Items items, Value *const *values) {
    for (int i = 0; i < items.count; i++) {
        items.at[i].value = values[i];
        VEC_PUSH(gen->graph->ctx, gen->items, items.at[i]);
    }
    return VEC_POP(gen->items);
}

Item step_branch(Generator *gen) {
    Context *ctx = gen->graph->ctx;
    Value *number = new_input(gen, DTYPE_I32, &(Shape){0}).value;
    Value *condition = build_with_number(FN_LESS, number, 0);
    bool when = one_in(gen, 2);
    Node *branch = branch_begin(condition, when);
    Items items = inner_items(gen, gen->items.count);
    Value **values = NEW_ARRAY(ctx, Value *, items.count);
    for (int i = 0; i < items.count; i++)
        values[i] = items.at[i].value;
    Node *first = branch_end(branch, values, items.count);
    branch = branch_begin(condition, !when);
    for (int i = 0; i < items.count; i++) {
        Item other = pick_typed(gen, &items.at[i].value->type, true);
        values[i] = other.value;
        items.at[i] = either(items.at[i], other, NULL);
    }
    Node *second = branch_end(branch, values, items.count);
    return offer_all(gen, items, when ? build_join(first, second) : build_join(second, first));
}

/* Two values trade places in each turn, and all that the steps make is stacked. Nothing that has
 * been computed comes round again, so the bounds on errors hold. */
Item step_loop(Generator *gen) {
    Context *ctx = gen->graph->ctx;
    Item a = pick_any(gen);
    Item b = pick_typed(gen, &a.value->type, true);
    const Expr *turns = dim(gen, draw(gen, 1, 3));
    Loop loop = loop_begin(gen->graph, turns, (Value *[]){a.value, b.value}, 2, false);
    ValueList next = {0};
    Items results = {0};
    int outer_count = gen->items.count;
    for (int i = 0; i < 2; i++) {
        VEC_PUSH(ctx, next, loop.carried.at[1 - i]);
        VEC_PUSH(ctx, results, either(a, b, loop.carried.at[i]));
        VEC_PUSH(ctx, gen->items, VEC_LAST(results));
    }
    Items items = inner_items(gen, outer_count);
    for (int i = 0; i < items.count; i++) {
        Value *row = build_regroup(items.at[i].value, 0, 0, &(Shape){1, {dim(gen, 1)}});
        Shape all = row->type.shape;
        Shape starts = all;
        Ints steps = {all.rank};
        all.dims[0] = turns;
        for (int axis = 0; axis < all.rank; axis++) {
            starts.dims[axis] = axis == 0 ? loop.turn : dim(gen, 0);
            steps.at[axis] = 1;
        }
        Value *zeros = build_broadcast(build_number(gen->graph, row->type.dtype, 0), &all);
        Value *written = build_update(loop_carry(&loop, zeros), row, &starts, &steps);
        VEC_PUSH(ctx, next, written);
        VEC_PUSH(ctx, results, items.at[i]);
    }
    return offer_all(gen, results, loop_end(&loop, next.at));
}
