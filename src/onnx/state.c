#include "onnx/state.h"

#include <string.h>

#include "ir/dynamic.h"
#include "onnx/padded.h"

typedef struct Length {
    Value *state;
    const Expr *size, *next;
} Length;

struct State {
    Value *storage, *value;
    Length *lengths[MAX_RANK]; /* NULL for an axis whose size is not kept */
};

static Value *build_state(Graph *graph, const char *name, const Type *type, bool grows) {
    return build_node(graph, OP_STATE, NULL, 0, &(Attrs){.state = {name, *type, grows}});
}

static void build_keep(Value *state, Value *next) {
    graph_add(state->node->graph, OP_KEEP, (Value *[]){state, next}, 2, NULL);
}

static Length *length_named(Importer *importer, const Extent *extent) {
    Length *length = map_get_name(&importer->state_lengths, extent->name);
    if (length)
        return length;
    length = NEW(importer->ctx, Length);
    length->state = build_state(importer->graph, extent->name, &(Type){.dtype = DTYPE_I64}, false);
    length->size =
        build_measure(length->state, expr_const(importer->graph->exprs, extent->max), NULL);
    map_put_name(importer->ctx, &importer->state_lengths, extent->name, length);
    return length;
}

/* A state that grows is never cleared, so a wider batch would read what no run wrote. The size is
 * kept plus 1, since a new state holds 0. */
static void hold_size(Importer *importer, const char *name, const Expr *size) {
    Graph *graph = importer->graph;
    bool may_change = !expr_is_const(size) || importer->options->examples.count > 0;
    if (!may_change || !map_get_name(&importer->input_sizes, name) ||
        map_get_name(&importer->held_sizes, name))
        return;
    Value *held = build_state(graph, name, &(Type){.dtype = DTYPE_I64}, false);
    map_put_name(importer->ctx, &importer->held_sizes, name, held);
    Value *now = build_size(graph, expr_addi(size, 1));
    Value *fits = build_binary(FN_OR, build_with_number(FN_EQUAL, held, 0),
                               build_binary(FN_EQUAL, held, now));
    build_measure(build_cast(build_unary(FN_NOT, fits), DTYPE_I64), expr_const(graph->exprs, 0),
                  NULL);
    build_keep(held, now);
}

Value *state_open(Importer *importer, const char *input, DType dtype, const Extents *extents) {
    Graph *graph = importer->graph;
    graph->origin = input;
    State *state = NEW(importer->ctx, State);
    Type stored = {dtype};
    Shape sizes = {0};
    bool grows = false;
    for (int axis = 0; axis < extents->rank; axis++) {
        const Extent *extent = &extents->at[axis];
        shape_push(&stored.shape, expr_const(graph->exprs, extent->max));
        const Expr *size = extent->min == extent->max
                               ? stored.shape.dims[axis]
                               : map_get_name(&importer->dimensions, extent->name);
        state->lengths[axis] = size ? NULL : length_named(importer, extent);
        grows |= !size;
        shape_push(&sizes, size ? size : state->lengths[axis]->size);
    }
    for (int axis = 0; grows && axis < extents->rank; axis++)
        if (!state->lengths[axis])
            hold_size(importer, extents->at[axis].name, sizes.dims[axis]);
    state->storage = build_state(graph, input, &stored, grows);
    state->value = read_corner(state->storage, &sizes);
    map_put_name(importer->ctx, &importer->states, input, state);
    return state->value;
}

/* The sizes that the next call will find. */
static Shape keep_lengths(const State *state, const Value *value) {
    Graph *graph = value->node->graph;
    Shape sizes = state->value->type.shape;
    for (int axis = 0; axis < sizes.rank; axis++) {
        Length *length = state->lengths[axis];
        if (length && !length->next) {
            length->next = value_dim(value, axis);
            build_require_room(graph, expr_sub(value_dim(state->storage, axis), length->next));
            build_keep(length->state, build_size(graph, length->next));
        }
        sizes.dims[axis] = length ? length->next : sizes.dims[axis];
    }
    return sizes;
}

static void keep(Importer *importer, const StatePin *pin, Value *value) {
    Context *ctx = importer->ctx;
    State *state = map_get_name(&importer->states, pin->input);
    const Type *type = &state->value->type;
    importer->graph->origin = pin->output;
    Shape sizes = value_rank(value) == type->shape.rank ? keep_lengths(state, value) : type->shape;
    Value *next = build_conform(value, &sizes);
    bool fits = next->type.dtype == type->dtype && shape_equal(&next->type.shape, &sizes);
    for (int axis = 0; fits && axis < sizes.rank; axis++)
        fits = sizes.dims[axis]->min <= value_dim(state->storage, axis)->constant;
    if (!fits)
        fail(ctx, TSM_INVALID,
             "--state %s=%s: the output is %s, but the input is %s; if a size grows, give it a "
             "range, as in --dim NAME=0..2048",
             pin->output, pin->input, type_string(ctx, &value->type), type_string(ctx, type));
    if (!appends_to(value, state->value)) {
        build_keep(state->storage, write_corner(state->storage, next));
        return;
    }
    Value *longer = append_to_corner(state->storage, value->node);
    graph_replace(value, read_corner(longer, &value->type.shape));
    build_keep(state->storage, longer);
}

bool state_keep(Importer *importer, const char *output, Value *value) {
    bool is_state = false;
    for (int i = 0; i < importer->options->states.count; i++) {
        const StatePin *pin = &importer->options->states.at[i];
        if (strcmp(pin->output, output) == 0) {
            keep(importer, pin, value);
            is_state = true;
        }
    }
    return is_state;
}
