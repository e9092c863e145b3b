#include "onnx/operands.h"

#include <string.h>

#include "ir/dynamic.h"
#include "onnx/formula.h"
#include "onnx/importer.h"

static _Noreturn void fail_shape(const Call *call, int index, const Shape *shape) {
    Text sizes = {.ctx = call->ctx};
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(&sizes, "%s%s", axis ? ", " : "",
                    shape->dims[axis] ? expr_string(shape->dims[axis]) : "?");
    fail(call->ctx, TSM_INVALID, "input %d ('%s') must have the shape [%s], not %s", index,
         call->node->inputs.at[index], text_string(&sizes),
         shape_string(call->ctx, &call->inputs[index]->type.shape));
}

Value *call_optional_shaped(Call *call, int index, Shape shape) {
    Value *x = call_optional_input(call, index);
    if (!x)
        return NULL;
    if (value_rank(x) != shape.rank)
        fail_shape(call, index, &shape);
    Shape full = shape;
    for (int axis = 0; axis < shape.rank; axis++)
        full.dims[axis] = shape.dims[axis] ? shape.dims[axis] : value_dim(x, axis);
    x = build_conform(x, &full);
    if (!shape_equal(&x->type.shape, &full))
        fail_shape(call, index, &shape);
    return x;
}

Value *call_shaped(Call *call, int index, Shape shape) {
    call_input(call, index);
    return call_optional_shaped(call, index, shape);
}

Value *call_optional_integers(Call *call, int index, Shape shape) {
    Value *x = call_optional_shaped(call, index, shape);
    if (x && !dtype_is(x->type.dtype, CLASS_SIGNED))
        fail(call->ctx, TSM_INVALID, "input %d ('%s') must be signed integers, not %s", index,
             call->node->inputs.at[index], dtype_name(call->inputs[index]->type.dtype));
    return x ? build_cast(x, DTYPE_I64) : NULL;
}

Value *call_integers(Call *call, int index, Shape shape) {
    call_input(call, index);
    return call_optional_integers(call, index, shape);
}

void call_set_narrowed(Call *call, int index, Value *value) {
    call_set_output(call, index, build_cast(value, call->inputs[0]->type.dtype));
}

void call_refuse_if(const Call *call, bool condition, const char *what) {
    if (condition)
        fail(call->ctx, TSM_UNSUPPORTED, "%s is not supported", what);
}

Value *checked_below(Value *indices, const Expr *end) {
    Graph *graph = indices->node->graph;
    Value *from_start = build_select(is_below(indices, 0), build_size(graph, end), indices);
    return build_gather(build_iota(graph, end), from_start, 0);
}

Value *pick_along(Value *x, int axis, const Expr *index) {
    Value *slice = build_slice_axis(x, axis, index, expr_const(index->pool, 1));
    return build_regroup(slice, axis, axis + 1, &(Shape){0});
}

static const Operator *operator_named(const Call *call, const char *name) {
    return map_get_name(&call->importer->catalog.operators, name);
}

Value *call_lower_as(Call *call, const char *name) {
    return operator_named(call, name)->lower(call);
}

Value *call_lower_on(const Call *call, const char *name, Value **inputs, int count) {
    ProtoNode node = *call->node;
    node.inputs = (NameList){0};
    for (int i = 0; i < count; i++)
        VEC_PUSH(call->ctx, node.inputs, context_format(call->ctx, "of the inner %s", name));
    Call inner = *call;
    inner.node = &node;
    inner.op = operator_named(call, name);
    inner.inputs = inputs;
    inner.input_sequences = NEW_ARRAY(call->ctx, const Sequence *, count);
    inner.was_input_read = NEW_ARRAY(call->ctx, bool, count);
    return inner.op->lower(&inner);
}

typedef struct Activation {
    const char *name;
    const char *parameters[2];
} Activation;

static const Activation activations[] = {
    {"Elu", {"alpha"}},
    {"HardSigmoid", {"alpha", "beta"}},
    {"HardSwish"},
    {"LeakyRelu", {"alpha"}},
    {"Relu"},
    {"Selu", {"alpha", "gamma"}},
    {"Sigmoid"},
    {"Softplus"},
    {"Softsign"},
    {"Tanh"},
    {"ThresholdedRelu", {"alpha"}},
};

static const Activation *activation_named(const char *name) {
    for (int i = 0; i < COUNT_OF(activations); i++)
        if (strcmp(activations[i].name, name) == 0)
            return &activations[i];
    return NULL;
}

Value *call_activate(const Call *call, const char *name, Value *x, FloatList parameters) {
    const Activation *activation = activation_named(name);
    if (!activation)
        fail(call->ctx, TSM_UNSUPPORTED, "the activation '%s' is not supported", name);
    Call inner = *call;
    inner.was_attribute_read = (bool[]){false, false};
    inner.attributes = (AttributeList){0};
    for (int i = 0; i < parameters.count && i < 2 && activation->parameters[i]; i++) {
        Attribute attribute = {activation->parameters[i], "", ATTRIBUTE_FLOAT, parameters.at[i]};
        VEC_PUSH(call->ctx, inner.attributes, attribute);
    }
    return call_lower_on(&inner, name, &x, 1);
}
