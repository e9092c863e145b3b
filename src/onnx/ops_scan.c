/* Scan: a loop over the slices of its inputs. */
#include "ir/dynamic.h"
#include "onnx/formula.h"
#include "onnx/operands.h"
#include "onnx/padded.h"
#include "onnx/stack.h"
#include "onnx/subgraph.h"

typedef struct Scanning {
    Call *call;
    const ProtoModel *body;
    int state_count;
    IntList input_axes, input_directions, output_axes, output_directions;
} Scanning;

static int64_t entry(IntList list, int position) {
    return list.at && position < list.count ? list.at[position] : 0;
}

static Value *row_of(Value *x, int axis, const Expr *index) {
    if (value_dim(x, axis)->max > 0)
        return pick_along(x, axis, index);
    const Expr *zero = expr_const(index->pool, 0);
    return pick_along(pad_axis(x, number_like(x, 0), axis, zero, expr_addi(zero, 1)), axis, zero);
}

static const Expr *directed(const Loop *loop, int64_t direction) {
    return direction ? expr_sub(expr_addi(loop->turn->limit, -1), loop->turn) : loop->turn;
}

static int scanned_axis(const Scanning *scanning, const Value *x, int position) {
    return call_axis(scanning->call, entry(scanning->input_axes, position), value_rank(x));
}

/* From the states and the scanned inputs, to the last states and the stacked outputs. */
static ValueList scan(const Scanning *scanning, const ValueList *inputs) {
    Call *call = scanning->call;
    int states = scanning->state_count;
    const Expr *turns =
        value_dim(inputs->at[states], scanned_axis(scanning, inputs->at[states], 0));
    for (int i = states; i < inputs->count; i++)
        call_require(
            call,
            build_require_equal(
                call->graph, turns,
                value_dim(inputs->at[i], scanned_axis(scanning, inputs->at[i], i - states))),
            "the scanned inputs differ in length");
    Loop loop = loop_begin(call->graph, turns, inputs->at, states, false);
    ItemList given = {0};
    for (int i = 0; i < inputs->count; i++) {
        Value *x = inputs->at[i];
        x = i < states ? loop.carried.at[i]
                       : row_of(x, scanned_axis(scanning, x, i - states),
                                directed(&loop, entry(scanning->input_directions, i - states)));
        VEC_PUSH(call->ctx, given, (Item){x});
    }
    ItemList outputs = lower_subgraph(call, scanning->body, &given);
    call_require(call, outputs.count >= states, "its body has too few outputs");
    ValueList next = {0};
    Stack *stacks = NEW_ARRAY(call->ctx, Stack, outputs.count);
    for (int i = 0; i < outputs.count; i++) {
        Value *x = outputs.at[i].value;
        call_require(call, x, "its body may give only tensors");
        if (i >= states) {
            stacks[i] = stack_row(&loop, &next, x, turns,
                                  directed(&loop, entry(scanning->output_directions, i - states)));
            continue;
        }
        x = build_conform(x, &inputs->at[i]->type.shape);
        VEC_PUSH(call->ctx, next, x);
    }
    Value **results = loop_end(&loop, next.at);
    ValueList values = {0};
    for (int i = 0; i < outputs.count; i++) {
        Value *x = i < states ? results[i] : stack_result(&stacks[i], results, turns);
        if (i >= states)
            x = build_move_axis(
                x, 0, call_axis(call, entry(scanning->output_axes, i - states), value_rank(x)));
        VEC_PUSH(call->ctx, values, x);
    }
    return values;
}

/* Opset 8 has a batch axis, and a length for each of its entries. */
static ValueList scan_batch(const Scanning *scanning, const ValueList *inputs, Value *lengths) {
    Call *call = scanning->call;
    const Value *first = inputs->at[scanning->state_count];
    call_require(call, value_rank(first) >= 2,
                 "a scanned input needs a batch axis and a sequence axis");
    const Expr *batch = value_dim(first, 0);
    Loop loop = loop_begin(call->graph, batch, NULL, 0, false);
    const Expr *length = value_dim(first, 1);
    if (lengths)
        length = build_measure(
            build_reshape(row_of(lengths, call_axis(call, 0, value_rank(lengths)), loop.turn),
                          &(Shape){0}),
            length, NULL);
    ValueList entries = *inputs;
    entries.at = NEW_ARRAY(call->ctx, Value *, inputs->count);
    for (int i = 0; i < inputs->count; i++) {
        Value *x = row_of(inputs->at[i], call_axis(call, 0, value_rank(inputs->at[i])), loop.turn);
        if (i >= scanning->state_count)
            x = build_slice_axis(x, call_axis(call, 0, value_rank(x)), call_expr(call, 0), length);
        entries.at[i] = x;
    }
    ValueList values = scan(scanning, &entries);
    ValueList next = {0};
    Stack *stacks = NEW_ARRAY(call->ctx, Stack, values.count);
    for (int i = 0; i < values.count; i++) {
        Shape whole = values.at[i]->type.shape;
        if (i >= scanning->state_count)
            whole.dims[0] = value_dim(first, 1);
        stacks[i] = stack_row(&loop, &next, pad_to(values.at[i], &whole), batch, loop.turn);
    }
    Value **results = loop_end(&loop, next.at);
    for (int i = 0; i < values.count; i++)
        values.at[i] = stack_result(&stacks[i], results, batch);
    return values;
}

static Value *lower_scan(Call *call) {
    bool has_batch = call->opset < 9;
    Scanning scanning = {call, call_subgraph(call, "body")};
    scanning.input_directions = call_ints(call, has_batch ? "directions" : "scan_input_directions");
    if (!has_batch) {
        scanning.input_axes = call_ints(call, "scan_input_axes");
        scanning.output_axes = call_ints(call, "scan_output_axes");
        scanning.output_directions = call_ints(call, "scan_output_directions");
    }
    ValueList inputs = {0};
    for (int i = has_batch; i < call->node->inputs.count; i++) {
        Value *x = call_input(call, i);
        VEC_PUSH(call->ctx, inputs, x);
    }
    int64_t scanned = call_required_int(call, "num_scan_inputs");
    if (scanned < 1 || scanned > inputs.count)
        fail(call->ctx, TSM_INVALID, "num_scan_inputs does not fit the inputs");
    scanning.state_count = inputs.count - (int)scanned;
    ValueList values = has_batch ? scan_batch(&scanning, &inputs, call_optional_input(call, 0))
                                 : scan(&scanning, &inputs);
    for (int i = 0; i < values.count; i++)
        call_set_output(call, i, values.at[i]);
    return call->outputs[0];
}

const Operator scan_operators[] = {
    {"Scan", 8, lower_scan, KEPT},
    {NULL},
};
