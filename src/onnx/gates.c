#include "onnx/gates.h"

#include <string.h>
#include <strings.h>

#include "onnx/formula.h"
#include "onnx/operands.h"

typedef struct GateKind {
    const char *name;
    int parameter_count;
    float defaults[2];
} GateKind;

static const GateKind kinds[] = {
    {"Affine", 2, {1, 0}},
    {"Elu", 1, {1}},
    {"HardSigmoid", 2, {0.2F, 0.5F}},
    {"LeakyRelu", 1, {0.01F}},
    {"Relu"},
    {"ScaledTanh", 2, {1, 1}},
    {"Sigmoid"},
    {"Softplus"},
    {"Softsign"},
    {"Tanh"},
    {"ThresholdedRelu", 1, {1}},
};

/* Exporters differ in the case of the letters. */
static const GateKind *kind_named(const Call *call, const char *name) {
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (strcasecmp(kinds[i].name, name) == 0)
            return &kinds[i];
    fail(call->ctx, TSM_INVALID, "there is no activation '%s' for a recurrent layer", name);
}

static FloatList read_floats(Call *call, const char *name) {
    const Attribute *attribute = call_attribute(call, name, ATTRIBUTE_FLOATS);
    return attribute ? attribute->floats : (FloatList){0};
}

const GateFunction *read_gate_functions(Call *call, const char *const *defaults, int count,
                                        int directions) {
    const Attribute *given = call_attribute(call, "activations", ATTRIBUTE_STRINGS);
    int named = given ? given->strings.count : 0;
    /* The schema's default for an RNN has two, whatever the direction. */
    if (named != 0 && named != count * directions && !(count == 1 && named == 2))
        fail(call->ctx, TSM_INVALID, "it needs %d activations, not %d", count * directions, named);
    const FloatList lists[2] = {read_floats(call, "activation_alpha"),
                                read_floats(call, "activation_beta")};
    int taken[2] = {0};
    GateFunction *functions =
        NEW_ARRAY(call->ctx, GateFunction, (size_t)count * (size_t)directions);
    for (int i = 0; i < count * directions; i++) {
        const Bytes *text = named ? &given->strings.at[i] : NULL;
        const GateKind *kind =
            kind_named(call, text ? context_strndup(call->ctx, (const char *)text->data, text->size)
                                  : defaults[i % count]);
        functions[i].name = kind->name;
        for (int k = 0; k < kind->parameter_count && k < 2; k++) {
            float value = taken[k] < lists[k].count ? lists[k].at[taken[k]++] : kind->defaults[k];
            VEC_PUSH(call->ctx, functions[i].parameters, value);
        }
    }
    return functions;
}

Value *apply_gate_function(const Call *call, const GateFunction *function, Value *x) {
    const float *parameters = function->parameters.at;
    if (strcmp(function->name, "Affine") == 0)
        return plus(times(x, parameters[0]), parameters[1]);
    if (strcmp(function->name, "ScaledTanh") == 0)
        return times(build_unary(FN_TANH, times(x, parameters[1])), parameters[0]);
    /* Unlike the operator of that name, this passes the threshold itself. */
    if (strcmp(function->name, "ThresholdedRelu") == 0)
        return build_select(is_below(x, parameters[0]), number_like(x, 0), x);
    return call_activate(call, function->name, x, function->parameters);
}
