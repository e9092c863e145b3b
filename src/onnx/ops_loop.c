/* Loop. The body is first taken to run every turn and to keep its values' sizes, and is lowered
 * again if it turns out not to. What no loop in C can do, such as to lengthen a sequence, is
 * unrolled if the number of turns is known. */
#include "ir/dynamic.h"
#include "ir/shape_values.h"
#include "onnx/data_sizes.h"
#include "onnx/formula.h"
#include "onnx/loop_guard.h"
#include "onnx/padded.h"
#include "onnx/stack.h"
#include "onnx/subgraph.h"

enum {
    MOST_UNROLLED_TURNS = 1024
};

typedef struct Looping {
    Call *call;
    const ProtoModel *body;
    Value *limit, *condition; /* the limit may be NULL */
    ItemList initial;
    bool is_conditional, is_guarded;
    bool (*varies)[MAX_RANK]; /* by carried tensor and axis */
    ItemList outputs;
} Looping;

/* One try at the loop in C. */
typedef struct Pass {
    Looping *looping;
    Graph *graph;
    const Expr *turns, *capacity;
    bool counts_turns; /* the limit is no size, and is part of the condition */
    Node *guard;
    Loop loop;
    ValueList initial, stored, current; /* by carried tensor */
    ValueList next;                     /* by value of the loop */
} Pass;

static Value *truth(Graph *graph) {
    return build_number(graph, DTYPE_BOOL, 1);
}

static const Expr *capacity_of(Pass *pass) {
    if (!pass->capacity)
        pass->capacity = call_capacity(pass->looping->call, NULL);
    return pass->capacity;
}

static void find_turns(Pass *pass) {
    const Value *limit = pass->looping->limit;
    const Expr *known = limit ? call_known_size(pass->looping->call, pass->looping->limit) : NULL;
    bool is_size = known && known->max < INT32_MAX; /* more is no bound for a tensor */
    pass->counts_turns = limit && !is_size && !(known && known->min >= ENDLESS);
    pass->turns = is_size ? expr_max(known, expr_const(pass->graph->exprs, 0))
                          : expr_const(pass->graph->exprs, ENDLESS);
}

static bool is_conditional(const Pass *pass) {
    return pass->looping->is_conditional || pass->counts_turns;
}

static Value *goes_on(const Pass *pass, Value *condition, const Expr *turn) {
    if (!pass->counts_turns)
        return condition;
    return build_binary(FN_AND, condition,
                        build_binary(FN_LESS, build_size(pass->graph, turn), pass->looping->limit));
}

/* Checks a size that changes against the loop's capacity. */
static const Expr *within_capacity(Pass *pass, const Expr *size) {
    return build_measure(build_size(pass->graph, size), capacity_of(pass), capacity_of(pass));
}

/* The loop's values: any condition; then each tensor, after those of its sizes that change. */
static void begin(Pass *pass) {
    Graph *graph = pass->graph;
    Looping *looping = pass->looping;
    ValueList values = {0};
    if (is_conditional(pass)) {
        Value *first = goes_on(pass, looping->condition, expr_const(graph->exprs, 0));
        VEC_PUSH(graph->ctx, values, first);
    }
    for (int i = 0; i < pass->initial.count; i++) {
        Shape storage = pass->initial.at[i]->type.shape;
        for (int axis = 0; axis < storage.rank; axis++) {
            if (!looping->varies[i][axis])
                continue;
            Value *size = build_size(graph, within_capacity(pass, storage.dims[axis]));
            VEC_PUSH(graph->ctx, values, size);
            storage.dims[axis] = capacity_of(pass);
        }
        Value *padded = pad_to(pass->initial.at[i], &storage);
        VEC_PUSH(graph->ctx, values, padded);
    }
    Node *outside = graph->region;
    if (looping->is_guarded)
        pass->guard = guard_begin(graph, pass->turns, is_conditional(pass) ? values.at[0] : NULL);
    pass->loop = loop_begin(graph, pass->turns, values.at, values.count, is_conditional(pass));
    pass->loop.outside = outside;
}

/* The tensors, from values in that order. */
static ValueList unpack(Pass *pass, Value *const *values, ValueList *stored) {
    ValueList tensors = {0};
    values += is_conditional(pass);
    for (int i = 0; i < pass->initial.count; i++) {
        Shape sizes = pass->initial.at[i]->type.shape;
        for (int axis = 0; axis < sizes.rank; axis++)
            if (pass->looping->varies[i][axis])
                sizes.dims[axis] = build_measure(*values++, capacity_of(pass), NULL);
        VEC_PUSH(pass->graph->ctx, *stored, *values);
        Value *tensor = read_corner(*values++, &sizes);
        VEC_PUSH(pass->graph->ctx, tensors, tensor);
    }
    return tensors;
}

static ItemList body_inputs(Context *ctx, Value *turn, Value *condition, const ItemList *carried) {
    ItemList inputs = {0};
    VEC_PUSH(ctx, inputs, (Item){turn});
    VEC_PUSH(ctx, inputs, (Item){condition});
    for (int i = 0; i < carried->count; i++)
        VEC_PUSH(ctx, inputs, carried->at[i]);
    return inputs;
}

/* What one turn gives. */
typedef struct Turn {
    Value *condition;
    ItemList carried;
    ValueList rows;
} Turn;

static Turn lower_turn(const Looping *looping, const Expr *turn, const ItemList *carried) {
    Call *call = looping->call;
    Value *number = build_size(call->graph, turn);
    if (turn->max >= INT32_MAX) /* sizes that follow from it must be measured, to get a bound */
        number = build_unary(FN_COPY, number);
    ItemList inputs = body_inputs(call->ctx, number, truth(call->graph), carried);
    ItemList outputs = lower_subgraph(call, looping->body, &inputs);
    call_require(call, outputs.count > carried->count, "its body has too few outputs");
    Turn result = {call_condition(call, outputs.at[0].value)};
    for (int i = 1; i < outputs.count; i++) {
        call_require(call, i <= carried->count || outputs.at[i].value,
                     "only tensors can be stacked");
        if (i <= carried->count)
            VEC_PUSH(call->ctx, result.carried, outputs.at[i]);
        else
            VEC_PUSH(call->ctx, result.rows, outputs.at[i].value);
    }
    return result;
}

/* Returns whether the pass assumed too much. */
static bool learn(Pass *pass, const Turn *turn, const ValueList *next) {
    Looping *looping = pass->looping;
    bool learnt = !looping->is_conditional && known_truth(turn->condition) != 1;
    looping->is_conditional |= learnt;
    if (!looping->is_guarded && loop_needs_guard(&pass->loop))
        learnt = looping->is_guarded = true;
    for (int i = 0; i < next->count && i < pass->current.count; i++) {
        for (int axis = 0; axis < value_rank(next->at[i]); axis++) {
            bool differs = value_dim(next->at[i], axis) != value_dim(pass->current.at[i], axis);
            learnt |= differs && !looping->varies[i][axis];
            looping->varies[i][axis] |= differs;
        }
    }
    return learnt;
}

static void pack_next(Pass *pass, const Turn *turn, const ValueList *next) {
    Graph *graph = pass->graph;
    if (is_conditional(pass)) {
        Value *condition = goes_on(pass, turn->condition, expr_addi(pass->loop.turn, 1));
        VEC_PUSH(graph->ctx, pass->next, condition);
    }
    for (int i = 0; i < next->count && i < pass->stored.count; i++) {
        Value *tensor = next->at[i];
        for (int axis = 0; axis < value_rank(tensor); axis++) {
            if (!pass->looping->varies[i][axis])
                continue;
            Value *size = build_size(graph, within_capacity(pass, value_dim(tensor, axis)));
            VEC_PUSH(graph->ctx, pass->next, size);
        }
        Value *stored = appends_to(tensor, pass->current.at[i])
                            ? append_to_corner(pass->stored.at[i], tensor->node)
                            : write_corner(pass->stored.at[i], tensor);
        VEC_PUSH(graph->ctx, pass->next, stored);
    }
}

static void end(Pass *pass, const ValueList *rows) {
    Looping *looping = pass->looping;
    Context *ctx = pass->graph->ctx;
    const Expr *room = pass->turns;
    const Expr *done = expr_addi(pass->loop.turn, 1);
    if (rows->count > 0 && is_conditional(pass)) {
        room = expr_is(room, ENDLESS) ? capacity_of(pass) : call_capacity(looping->call, room);
        build_measure(build_size(pass->graph, done), room, room);
    }
    Stack *stacks = NEW_ARRAY(ctx, Stack, rows->count);
    for (int i = 0; i < rows->count; i++)
        stacks[i] = stack_row(&pass->loop, &pass->next, rows->at[i], room, pass->loop.turn);
    int counter = room != pass->turns ? carry_size_out(&pass->loop, &pass->next, done) : -1;
    Value **results = loop_end(&pass->loop, pass->next.at);
    if (pass->guard)
        results = guard_end(pass->guard, &pass->loop, results);
    looping->outputs =
        items_like(ctx, &looping->initial, unpack(pass, results, &(ValueList){0}).at);
    const Expr *count = counter < 0 ? room : build_measure(results[counter], room, NULL);
    for (int i = 0; i < rows->count; i++) {
        Value *stacked = stack_result(&stacks[i], results, count);
        VEC_PUSH(ctx, looping->outputs, (Item){stacked});
    }
}

static bool try_pass(Looping *looping) {
    Context *ctx = looping->call->ctx;
    Pass pass = {looping, looping->call->graph, .initial = flatten_items(ctx, &looping->initial)};
    find_turns(&pass);
    begin(&pass);
    pass.current = unpack(&pass, pass.loop.carried.at, &pass.stored);
    ItemList carried = items_like(ctx, &looping->initial, pass.current.at);
    Turn turn = lower_turn(looping, pass.loop.turn, &carried);
    if (!items_correspond(ctx, &carried, &turn.carried))
        fail(ctx, TSM_UNSUPPORTED,
             "a value changes its rank, type or length from turn to turn, which needs a number of "
             "turns that is known at compile time");
    ValueList next = flatten_items(ctx, &turn.carried);
    if (learn(&pass, &turn, &next))
        return false;
    call_require(looping->call, is_conditional(&pass) || !expr_is(pass.turns, ENDLESS),
                 "the loop never ends");
    pack_next(&pass, &turn, &next);
    end(&pass, &turn.rows);
    return true;
}

static void lower_as_loop(Context *ctx, void *data) {
    (void)ctx;
    Looping *looping = data;
    Graph *graph = looping->call->graph;
    Node *region = graph->region;
    int start = graph->nodes.count;
    while (!try_pass(looping)) {
        graph_roll_back(graph, start);
        graph->region = region;
    }
}

static bool is_true_now(Call *call, Value *condition) {
    int known = known_truth(call_specialize(call, condition));
    if (known < 0)
        call_fail_unknown(call, condition, "the loop has to be unrolled, so its condition");
    return known;
}

static void unroll(Context *ctx, void *data) {
    Looping *looping = data;
    Call *call = looping->call;
    const Expr *limit = looping->limit
                            ? call_known_size(call, call_specialize(call, looping->limit))
                            : call_expr(call, ENDLESS);
    if (!limit || !expr_is_const(limit))
        call_fail_unknown(call, looping->limit,
                          "the loop has to be unrolled, so its number of turns");
    Turn turn = {looping->condition, looping->initial};
    ValueList *rows = NEW_ARRAY(ctx, ValueList, looping->body->outputs.count);
    for (int64_t i = 0; i < limit->constant && is_true_now(call, turn.condition); i++) {
        if (i == MOST_UNROLLED_TURNS)
            fail(ctx, TSM_UNSUPPORTED, "the loop has too many turns to be unrolled");
        turn = lower_turn(looping, call_expr(call, i), &turn.carried);
        for (int k = 0; k < turn.rows.count; k++) {
            Value *row = insert_axis(turn.rows.at[k], 0);
            VEC_PUSH(ctx, rows[k], row);
        }
    }
    looping->outputs = turn.carried;
    for (int k = 0; k < turn.rows.count; k++) {
        Value *stacked = build_concat(rows[k].at, rows[k].count, 0);
        VEC_PUSH(ctx, looping->outputs, (Item){stacked});
    }
}

static Value *lower_loop(Call *call) {
    Looping looping = {call, call_subgraph(call, "body"), call_scalar_input(call, 0)};
    call_require(call, !looping.limit || looping.limit->type.dtype == DTYPE_I64,
                 "the number of turns must be an int64");
    Value *condition = call_optional_input(call, 1);
    looping.condition = condition ? call_condition(call, condition) : truth(call->graph);
    looping.is_conditional = known_truth(looping.condition) != 1;
    looping.initial = call_items_from(call, 2);
    looping.varies =
        context_alloc(call->ctx, (size_t)flatten_items(call->ctx, &looping.initial).count,
                      sizeof *looping.varies);
    Attempt as_loop = call_attempt(call, lower_as_loop, &looping);
    if (as_loop.status != TSM_OK) {
        Attempt unrolled = call_attempt(call, unroll, &looping);
        if (unrolled.status != TSM_OK)
            fail_as(call, as_loop.status == TSM_UNSUPPORTED && unrolled.status == TSM_INCOMPLETE
                              ? unrolled
                              : as_loop);
    }
    return call_set_items(call, &looping.outputs);
}

const Operator loop_operators[] = {
    {"Loop", 1, lower_loop, KEPT},
    {NULL},
};
