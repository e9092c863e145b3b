/* softmax(scale * q k + mask) v, with the scale in any of the places where exporters put it. */
#include "opt/formulas.h"

/* PyTorch turns the NaN of a row that is wholly masked into zeros. */
static Value *behind_nan_guard(const Value *weights) {
    if (!value_is_map(weights, FN_SELECT))
        return NULL;
    Value *const *inputs = weights->node->inputs;
    const Value *test = inputs[0];
    bool is_guard = value_is_map(test, FN_EQUAL) && test->node->inputs[0] == inputs[1] &&
                    test->node->inputs[1] == inputs[1] && is_splat_of(inputs[2], 0);
    return is_guard && test->use_count == 1 && inputs[1]->use_count == 3 ? inputs[1] : NULL;
}

static bool is_product_of_batches(const Value *value) {
    return value->node->op == OP_MATMUL && value_rank(value->node->inputs[1]) == value_rank(value);
}

static const Node *scaled_product(Value *scores, double *scale) {
    *scale = 1;
    const Value *product = behind_scaling(scores, scale);
    return product->use_count == 1 && is_product_of_batches(product) ? product->node : NULL;
}

/* A product of 16-bit floats may overflow without the scale. */
static Value *unscaled(Value *operand, double *scale) {
    if (!is_wide_float(operand))
        return operand;
    operand = behind_scaling(operand, scale);
    Value *inner = operand->use_count == 1 ? operand_of(operand, OP_TRANSPOSE) : NULL;
    Value *source = inner ? behind_scaling(inner, scale) : NULL;
    return source == inner ? operand : build_transpose(source, &operand->node->attrs.order);
}

Value *recognize_attention(Node *node) {
    const Value *weights = node->inputs[0];
    if (node->graph->is_lowered || !is_product_of_batches(node->results) || weights->use_count != 1)
        return NULL;
    const Value *guarded = behind_nan_guard(weights);
    const Node *softmax = (guarded ? guarded : weights)->node;
    if (softmax->op != OP_SOFTMAX || softmax->attrs.axis != value_rank(weights) - 1)
        return NULL;
    Attrs attrs = {.attention.zeroes_nan = guarded != NULL};
    Value *scores = softmax->inputs[0];
    Value *mask = NULL;
    const Node *product = scaled_product(scores, &attrs.attention.scale);
    for (int side = 0; side < 2 && !product && value_is_map(scores, FN_ADD); side++) {
        product = scaled_product(scores->node->inputs[side], &attrs.attention.scale);
        mask = scores->node->inputs[1 - side];
    }
    if (!product || scores->use_count != 1)
        return NULL;
    Value *q = unscaled(product->inputs[0], &attrs.attention.scale);
    Value *k = unscaled(product->inputs[1], &attrs.attention.scale);
    return build_node(node->graph, OP_ATTENTION, (Value *[]){q, k, node->inputs[1], mask},
                      mask && !is_splat_of(mask, 0) ? 4 : 3, &attrs);
}
