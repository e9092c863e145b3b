#include "opt/duplicates.h"

#include <string.h>

#include "base/hash.h"

/* Larger constants are told apart by their address, so that weights are not read. */
enum {
    MAX_COMPARED_BYTES = 16 * 1024
};

typedef struct KeyWriter {
    Context *ctx;
    Duplicates *duplicates;
} KeyWriter;

static void put(const KeyWriter *writer, int64_t word) {
    VEC_PUSH(writer->ctx, writer->duplicates->key, word);
}

static void put_ints(const KeyWriter *writer, const int64_t *words, int count) {
    put(writer, count);
    for (int i = 0; i < count; i++)
        put(writer, words[i]);
}

static void put_exprs(const KeyWriter *writer, const Expr *const *exprs, int count) {
    put(writer, count);
    for (int i = 0; i < count; i++)
        put(writer, exprs[i]->id);
}

static void put_window(const KeyWriter *writer, const Window *window) {
    put_ints(writer, window->kernel, window->rank);
    put_ints(writer, window->stride, window->rank);
    put_ints(writer, window->dilation, window->rank);
    put_exprs(writer, window->before, window->rank);
    put_exprs(writer, window->after, window->rank);
}

static int64_t data_fingerprint(const Node *constant) {
    const void *data = constant->attrs.constant.data;
    int64_t bytes = type_max_bytes(&constant->attrs.constant.type);
    return bytes > MAX_COMPARED_BYTES ? (int64_t)(intptr_t)data
                                      : (int64_t)hash_bytes(0, data, (size_t)bytes);
}

static void put_field(const KeyWriter *writer, const Node *node, const Field *field) {
    const void *at = (const char *)&node->attrs + field->offset;
    const Ints *ints = at;
    const Shape *shape = field->kind == FIELD_TYPE ? &((const Type *)at)->shape : at;
    int64_t bits = 0;
    switch (field->kind) {
    case FIELD_INT:
    case FIELD_DOUBLE: memcpy(&bits, at, sizeof bits); break;
    case FIELD_BOOL: bits = *(const bool *)at; break;
    case FIELD_STRING: bits = (int64_t)(intptr_t)(*(const char *const *)at); break;
    case FIELD_DTYPE: bits = *(const DType *)at; break;
    case FIELD_FUNCTION: bits = *(const Function *)at; break;
    case FIELD_REDUCTION: bits = *(const Reduction *)at; break;
    case FIELD_DATA: bits = data_fingerprint(node); break;
    case FIELD_EXPR: put_exprs(writer, at, 1); return;
    case FIELD_INTS: put_ints(writer, ints->at, ints->count); return;
    case FIELD_SHAPE: put_exprs(writer, shape->dims, shape->rank); return;
    case FIELD_WINDOW: put_window(writer, at); return;
    case FIELD_TYPE:
        put_exprs(writer, shape->dims, shape->rank);
        bits = ((const Type *)at)->dtype;
        break;
    }
    put(writer, bits);
}

/* A remembered node may have died or changed operands since, and a fingerprint is no proof. */
static bool still_matches(const Node *seen, const Node *node) {
    if (seen->is_removed)
        return false;
    if (node->op != OP_CONSTANT)
        return memcmp(seen->inputs, node->inputs, (size_t)node->input_count * sizeof(Value *)) == 0;
    return seen->attrs.constant.data == node->attrs.constant.data ||
           memcmp(seen->attrs.constant.data, node->attrs.constant.data,
                  (size_t)type_max_bytes(&node->attrs.constant.type)) == 0;
}

Node *find_duplicate(Duplicates *duplicates, Node *node) {
    const KeyWriter writer = {node->graph->ctx, duplicates};
    duplicates->key.count = 0;
    put(&writer, node->op);
    put(&writer, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        put(&writer, node->inputs[i]->id);
    for (const Field *field = op_info(node->op)->fields; field->name; field++)
        put_field(&writer, node, field);
    size_t key_size = (size_t)duplicates->key.count * sizeof *duplicates->key.at;
    Node *seen = map_get(&duplicates->seen, duplicates->key.at, key_size);
    if (seen == node)
        return NULL;
    if (seen && still_matches(seen, node))
        return seen;
    map_put(writer.ctx, &duplicates->seen, duplicates->key.at, key_size, node);
    return NULL;
}
