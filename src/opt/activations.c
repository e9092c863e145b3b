/* Activations that exporters spell out. Most are x times a gate, with numbers anywhere between. */
#include <math.h>

#include "opt/formulas.h"

enum {
    LONGEST_GATE = 3
};

/* x * (slope * core + offset) */
typedef struct Gated {
    Value *x, *core;
    double slope, offset;
} Gated;

typedef bool Test(const Gated *gated);

static Value *core_of(Value *gate) {
    static const Function affine[] = {FN_ADD, FN_MUL, FN_DIV};
    for (int depth = 0; depth < LONGEST_GATE; depth++) {
        Value *inner = NULL;
        double number;
        for (int i = 0; i < COUNT_OF(affine) && !inner; i++)
            inner = beside_number(gate, affine[i], &number);
        if (!inner)
            break;
        gate = inner;
    }
    return gate;
}

/* `function` of x, if the node is a gated x that passes the test. */
static Value *replace_gated(Node *node, Test *test, Function function) {
    double outer = 1;
    Value *product = node->results;
    bool divides = value_is_map(product, FN_DIV);
    Value *scaled = beside_number(product, divides ? FN_DIV : FN_MUL, &outer);
    outer = !scaled ? 1 : divides ? 1 / outer : outer;
    product = scaled ? scaled : product;
    if (!is_float(product) || !value_is_map(product, FN_MUL))
        return NULL;
    for (int side = 0; side < 2; side++) {
        double factor = outer;
        Value *gate = product->node->inputs[1 - side];
        Gated gated = {behind_scaling(product->node->inputs[side], &factor), core_of(gate)};
        Cubic line;
        if (gated.core->node->op != OP_MAP || !as_polynomial(gate, gated.core, &line))
            continue;
        gated.slope = factor * line.at[1];
        gated.offset = factor * line.at[0];
        if (test(&gated))
            return build_unary(function, gated.x);
    }
    return NULL;
}

static bool is_gate(const Gated *gated, Function core, double slope, double offset,
                    Cubic argument) {
    return value_is_map(gated->core, core) && is_about(gated->slope, slope, gated->x) &&
           is_about(gated->offset, offset, gated->x) &&
           is_polynomial(gated->core->node->inputs[0], gated->x, argument);
}

static bool is_gelu(const Gated *gated) {
    return is_gate(gated, FN_ERF, 0.5, 0.5, (Cubic){{0, M_SQRT1_2}});
}

static bool is_gelu_tanh(const Gated *gated) {
    double slope = sqrt(M_2_PI);
    return is_gate(gated, FN_TANH, 0.5, 0.5, (Cubic){{0, slope, 0, 0.044715 * slope}});
}

Value *recognize_gelu(Node *node) {
    Value *exact = replace_gated(node, is_gelu, FN_GELU);
    return exact ? exact : replace_gated(node, is_gelu_tanh, FN_GELU_TANH);
}

/* e, if the node is a division by 1 + exp(e). */
static Value *logistic_exponent(const Node *node) {
    double one = 0;
    const Value *power =
        node->attrs.map.function == FN_DIV ? beside_number(node->inputs[1], FN_ADD, &one) : NULL;
    return power && one == 1 && value_is_map(power, FN_EXP) ? power->node->inputs[0] : NULL;
}

Value *recognize_sigmoid(Node *node) {
    const Value *exponent = logistic_exponent(node);
    if (!exponent || !is_splat_of(node->inputs[0], 1) || !value_is_map(exponent, FN_NEG))
        return NULL;
    return build_unary(FN_SIGMOID, exponent->node->inputs[0]);
}

static bool is_silu(const Gated *gated) {
    return is_gate(gated, FN_SIGMOID, 1, 0, (Cubic){{0, 1}});
}

Value *recognize_silu(Node *node) {
    Value *exponent = logistic_exponent(node);
    if (exponent && is_polynomial(exponent, node->inputs[0], (Cubic){{0, -1}}))
        return build_unary(FN_SILU, node->inputs[0]);
    return replace_gated(node, is_silu, FN_SILU);
}

static Value *clamped_operand(const Value *value, double *low, double *high) {
    const Value *inner = beside_number(value, FN_MIN, high);
    if (inner)
        return beside_number(inner, FN_MAX, low);
    inner = beside_number(value, FN_MAX, low);
    return inner ? beside_number(inner, FN_MIN, high) : NULL;
}

static bool is_hard_swish(const Gated *gated) {
    double low = 0;
    double high = 0;
    Value *line = clamped_operand(gated->core, &low, &high);
    return line && low == 0 && high > 0 && gated->offset == 0 &&
           is_about(gated->slope * high, 1, gated->x) &&
           is_polynomial(line, gated->x, (Cubic){{high / 2, high / 6}});
}

Value *recognize_hard_swish(Node *node) {
    return replace_gated(node, is_hard_swish, FN_HARD_SWISH);
}
