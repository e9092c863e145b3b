/* The order of evaluation, and the lives of the values. */
#include "interp/interp.h"

#include "interp/evaluate.h"
#include "ir/build.h"

static Evaluator *const evaluators[OP_END] = {
    [OP_IOTA] = evaluate_iota,       [OP_MAP] = evaluate_map,       [OP_REDUCE] = evaluate_reduce,
    [OP_RESHAPE] = evaluate_reshape, [OP_PAD] = evaluate_pad,       [OP_CONCAT] = evaluate_concat,
    [OP_GATHER] = evaluate_gather,   [OP_MATMUL] = evaluate_matmul, [OP_CONV] = evaluate_conv,
    [OP_POOL] = evaluate_pool,       [OP_SIZE] = evaluate_size,     [OP_UPDATE] = evaluate_update,
    [OP_SCATTER] = evaluate_scatter,
};

/* A value's state. A view counts as a reader of its owner for as long as it lives. */
typedef struct Slot {
    const Node *node;
    bool is_planned;
    int planned_operands;
    int readers; /* still to come */
    View view;
    void *block;        /* the heap block that it owns, if any */
    struct Slot *owner; /* or the slot whose memory it shows, if any */
} Slot;

typedef VEC(Slot *) SlotList;

typedef struct Run {
    Context *ctx;
    const Sizes *sizes;
    Map slots; /* by the value's id */
    VEC(View) operands;
} Run;

static View *run_values(Run *run, const Value *const *values, int count);

static Slot *slot_of(Run *run, const Value *value) {
    Slot *slot = map_get(&run->slots, &value->id, sizeof value->id);
    if (!slot) {
        slot = NEW(run->ctx, Slot);
        slot->node = value->node;
        map_put(run->ctx, &run->slots, &value->id, sizeof value->id, slot);
    }
    return slot;
}

static void supply(Run *run, const Value *value, const View *view) {
    Slot *slot = slot_of(run, value);
    slot->view = *view;
    slot->is_planned = true;
}

static void release(Slot *slot) {
    for (; slot && --slot->readers == 0; slot = slot->owner)
        heap_free(slot->block);
}

/* Appends the slots behind `goal` to `order`, operands first, and counts their readers. */
static void plan(Run *run, Slot *goal, SlotList *order) {
    SlotList path = {0};
    for (Slot *next = goal; next || path.count;) {
        if (next) {
            next->readers++;
            if (!next->is_planned)
                VEC_PUSH(run->ctx, path, next);
            next->is_planned = true;
            next = NULL;
            continue;
        }
        Slot *slot = VEC_LAST(path);
        if (slot->planned_operands < slot->node->input_count)
            next = slot_of(run, slot->node->inputs[slot->planned_operands++]);
        else
            VEC_PUSH(run->ctx, *order, VEC_POP(path));
    }
}

/* A dense view of a new heap block. */
static View evaluate_composite(const Call *call) {
    const Node *node = call->node;
    Graph *scratch = graph_create(node->graph->exprs);
    scratch->origin = node->origin;
    Run run = {.ctx = call->ctx, .sizes = call->sizes};
    Value **inputs = NEW_ARRAY(call->ctx, Value *, node->input_count);
    for (int i = 0; i < node->input_count; i++) {
        inputs[i] = build_input(scratch, "operand", &node->inputs[i]->type);
        supply(&run, inputs[i], &call->inputs[i]);
    }
    const Value *result = op_info(node->op)->decompose(scratch, node, inputs);
    return run_values(&run, &result, 1)[0];
}

static View evaluate_to_new_block(const Call *call, const Tensor *form) {
    const Node *node = call->node;
    bool is_empty = tensor_elements(form) == 0;
    if (!is_empty && op_info(node->op)->decompose)
        return evaluate_composite(call);
    if (!is_empty && !evaluators[node->op])
        node_fail(node, TSM_INTERNAL, "the value is not known at compile time");
    View result = view_allocate(call->ctx, form->dtype, &form->sizes);
    if (!is_empty)
        evaluators[node->op](call, &result);
    return result;
}

static void evaluate(Run *run, Slot *slot) {
    const Node *node = slot->node;
    const Type *type = &node->results[0].type;
    Tensor form = {type->dtype, sizes_evaluate_counts(run->sizes, node, &type->shape)};
    run->operands.count = 0;
    for (int i = 0; i < node->input_count; i++)
        VEC_PUSH(run->ctx, run->operands, slot_of(run, node->inputs[i])->view);
    Call call = {run->ctx, node, run->sizes, run->operands.at};
    if (node->op == OP_CONSTANT && node->attrs.constant.recipe) {
        slot->block = (void *)interp_constant(node->attrs.constant.recipe).data;
        slot->view = view_dense(form.dtype, &form.sizes, slot->block);
    } else if (node->op == OP_CONSTANT) {
        slot->view = view_dense(form.dtype, &form.sizes, node->attrs.constant.data);
    } else if (op_info(node->op)->is_view && tensor_elements(&form) > 0 &&
               evaluate_in_place(&call, &form.sizes, &slot->view)) {
        Slot *source = slot_of(run, node->inputs[0]);
        slot->owner = source->owner ? source->owner : source;
        slot->owner->readers++;
    } else {
        slot->view = evaluate_to_new_block(&call, &form);
        slot->block = slot->view.data;
    }
    for (int i = 0; i < node->input_count; i++)
        release(slot_of(run, node->inputs[i]));
}

/* The value in a block of its own: the one that it fills, if nothing else reads that. */
static View take(Context *ctx, Slot *slot) {
    Slot *owner = slot->owner ? slot->owner : slot;
    View view = slot->view;
    if (slot->readers == 1 && owner->readers == 1 && owner->block == view.data &&
        view_is_dense(&view) && view_elements(&view) == view_elements(&owner->view)) {
        owner->block = NULL;
    } else {
        view = view_allocate(ctx, view.dtype, &view.sizes);
        view_copy(&view, &slot->view);
    }
    release(slot);
    return view;
}

static View *run_values(Run *run, const Value *const *values, int count) {
    SlotList order = {0};
    for (int i = 0; i < count; i++)
        plan(run, slot_of(run, values[i]), &order);
    for (int i = 0; i < order.count; i++)
        evaluate(run, order.at[i]);
    View *results = NEW_ARRAY(run->ctx, View, count);
    for (int i = 0; i < count; i++)
        results[i] = take(run->ctx, slot_of(run, values[i]));
    return results;
}

static Tensor as_tensor(const View *dense) {
    return (Tensor){dense->dtype, dense->sizes, dense->data};
}

Tensor interp_constant(const Value *value) {
    const Sizes none = {0};
    Run run = {.ctx = value->node->graph->ctx, .sizes = &none};
    return as_tensor(run_values(&run, &value, 1));
}

Tensor *interp_values(const Graph *graph, const Tensor *inputs, Value *const *values, int count) {
    Sizes sizes = sizes_bind(graph, inputs);
    Run run = {.ctx = graph->ctx, .sizes = &sizes};
    for (int i = 0; i < graph->inputs.count; i++) {
        View view = view_dense(inputs[i].dtype, &inputs[i].sizes, inputs[i].data);
        supply(&run, graph->inputs.at[i]->results, &view);
    }
    const View *views = run_values(&run, (const Value *const *)values, count);
    Tensor *results = NEW_ARRAY(graph->ctx, Tensor, count);
    for (int i = 0; i < count; i++)
        results[i] = as_tensor(&views[i]);
    return results;
}

Tensor *interp_graph(const Graph *graph, const Tensor *inputs) {
    Value **values = NEW_ARRAY(graph->ctx, Value *, graph->outputs.count);
    for (int i = 0; i < graph->outputs.count; i++)
        values[i] = graph->outputs.at[i]->inputs[0];
    return interp_values(graph, inputs, values, graph->outputs.count);
}
