/* Constant folding. What is too large to fold here keeps its nodes, with is_constant set. */
#include <string.h>

#include "base/integer.h"
#include "interp/interp.h"
#include "opt/rules.h"

enum {
    SMALL_BYTES = 16 * 1024,
    TINY_ELEMENTS = 64, /* folded even where that makes the constants larger */
    MAX_FOLDED_NODES = 64
};

/* Whether few unfolded nodes lie behind this one, so that no long chain is evaluated again for
 * each small result that hangs on it. */
static bool is_shallow(const Node *node) {
    const Node *found[MAX_FOLDED_NODES] = {node};
    int count = 1;
    for (int next = 0; next < count; next++) {
        for (int i = 0; i < found[next]->input_count; i++) {
            const Node *operand = found[next]->inputs[i]->node;
            if (operand->op == OP_CONSTANT ||
                (next == 0 && behind_broadcast(operand->results)->node->op == OP_CONSTANT))
                continue;
            if (count == MAX_FOLDED_NODES)
                return false;
            found[count++] = operand;
        }
    }
    return true;
}

/* How many different elements a value can have. */
static int64_t stored_elements(const Value *value) {
    int64_t elements = value_max_elements(value);
    while (op_info(value->node->op)->is_view) {
        value = value->node->inputs[0];
        elements = min_i64(elements, value_max_elements(value));
    }
    return elements;
}

static bool grows(const Node *node) {
    int64_t elements = 0;
    for (int i = 0; i < node->input_count; i++)
        elements += stored_elements(node->inputs[i]);
    return value_max_elements(node->results) > max_i64(elements, TINY_ELEMENTS);
}

Value *fold_constant(Node *node) {
    const Value *result = node->results;
    if (!result->is_constant || type_max_bytes(&result->type) > SMALL_BYTES || !is_shallow(node) ||
        grows(node))
        return NULL;
    Tensor tensor = interp_constant(result);
    return build_constant(node->graph, &tensor);
}

Value *constant_to_splat(Node *node) {
    const Type *type = &node->attrs.constant.type;
    const char *data = node->attrs.constant.data;
    size_t size = dtype_size(type->dtype);
    size_t bytes = (size_t)type_max_bytes(type);
    if (bytes <= size || bytes > SMALL_BYTES || memcmp(data, data + size, bytes - size) != 0)
        return NULL;
    Value *element = build_constant(node->graph, &(Tensor){.dtype = type->dtype, .data = data});
    return build_broadcast(element, &type->shape);
}
