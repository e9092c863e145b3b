/* Folds that need no policy. Any other constant value keeps its nodes, with is_constant set. */
#include <string.h>

#include "interp/interp.h"
#include "ir/shape_values.h"
#include "opt/rules.h"

enum {
    TINY_BYTES = MAX_RANK * sizeof(int64_t), /* any shape */
    LARGEST_MASK = 1 << 22,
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

Value *fold_constant(Node *node) {
    const Value *result = node->results;
    if (!result->is_constant || type_max_bytes(&result->type) > TINY_BYTES || !is_shallow(node))
        return NULL;
    Tensor tensor = interp_constant(result);
    return build_constant(node->graph, &tensor);
}

/* The operands have been folded already, so most other integer arithmetic is ruled out at once. */
static bool may_hold_sizes(Value *value) {
    const Value *source = behind_broadcast(value);
    if (source->node->op == OP_RESHAPE)
        source = source->node->inputs[0];
    return source->is_constant || source->type.dtype != DTYPE_I64 || source->node->op == OP_SIZE ||
           source->node->op == OP_CONCAT;
}

Value *fold_sizes(Node *node) {
    const Value *result = node->results;
    if (result->is_constant || result->type.dtype != DTYPE_I64)
        return NULL;
    for (int i = 0; i < node->input_count; i++)
        if (!may_hold_sizes(node->inputs[i]))
            return NULL;
    Shape sizes;
    if (!value_as_sizes(result, &sizes))
        return NULL;
    return value_rank(result) == 0 ? build_size(node->graph, sizes.dims[0])
                                   : build_sizes(node->graph, &sizes);
}

/* NULL unless there are several elements, all with the same bits. */
static Value *splat_of(const Node *node, const char *data) {
    const Type *type = &node->results->type;
    size_t size = dtype_size(type->dtype);
    size_t bytes = (size_t)type_max_bytes(type);
    if (bytes <= size || memcmp(data, data + size, bytes - size) != 0)
        return NULL;
    const Tensor element = {.dtype = type->dtype,
                            .data = context_copy(node->graph->ctx, data, size)};
    return build_broadcast(build_constant(node->graph, &element), &type->shape);
}

Value *constant_to_splat(Node *node) {
    return splat_of(node, node->attrs.constant.data);
}

/* Exporters compute masks that hide nothing. */
Value *mask_to_splat(Node *node) {
    const Value *mask = node->results;
    if (!mask->is_constant || mask->type.dtype != DTYPE_BOOL ||
        value_max_elements(mask) > LARGEST_MASK || !is_shallow(node))
        return NULL;
    void *data = (void *)interp_constant(mask).data;
    Value *splat = splat_of(node, data);
    heap_free(data);
    return splat;
}
