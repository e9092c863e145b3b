#include "onnx/storage.h"

#include <inttypes.h>

#include "base/integer.h"
#include "onnx/fields.h"
#include "onnx/tensor.h"

enum {
    SMALLEST_EXTERNAL = 1024, /* shape inference cannot read external data */
    SMALLEST_PAGED = 1 << 20, /* from here on, a tensor is placed where it can be mapped */
    PAGE_BYTES = 1 << 16,
    LINE_BYTES = 64,
    MAX_DEPTH = 256 /* of messages; a level of sub-graphs takes three */
};

static void put_entry(Message *tensor, const char *key, const char *value) {
    Message entry = {{tensor->text.ctx}};
    message_put_string(&entry, ENTRY_KEY, key);
    message_put_string(&entry, ENTRY_VALUE, value);
    message_put(tensor, TENSOR_EXTERNAL_DATA, &entry);
}

static void put_data(Storage *storage, Message *tensor, Payload payload) {
    if (!storage->writer || payload.size < SMALLEST_EXTERNAL) {
        message_put_payload(tensor, TENSOR_RAW_DATA, payload);
        return;
    }
    uint64_t offset = (uint64_t)round_up((int64_t)storage->size,
                                         payload.size < SMALLEST_PAGED ? LINE_BYTES : PAGE_BYTES);
    payload_write(&payload, storage->writer, offset);
    storage->size = offset + payload.size;
    put_entry(tensor, "location", storage->location);
    put_entry(tensor, "offset", context_format(storage->ctx, "%" PRIu64, offset));
    put_entry(tensor, "length", context_format(storage->ctx, "%" PRIu64, payload.size));
    message_put_int(tensor, TENSOR_DATA_LOCATION, 1);
}

Message storage_tensor(Storage *storage, const Edge *constant) {
    Message tensor = {{storage->ctx}};
    for (int axis = 0; axis < constant->sizes.count; axis++)
        message_put_int(&tensor, TENSOR_DIMS, constant->sizes.at[axis]);
    message_put_int(&tensor, TENSOR_DATA_TYPE, constant->dtype);
    message_put_string(&tensor, TENSOR_NAME, constant->name);
    put_data(storage, &tensor, constant->payload);
    return tensor;
}

static Message copy_tensor(Storage *storage, Bytes encoded) {
    Bytes data = tensor_external_bytes(storage->sources, encoded);
    Wire wire = {storage->ctx, encoded};
    for (WireField field; !data.data && wire_next(&wire, &field);)
        if (field.number == TENSOR_RAW_DATA && wire_bytes(&field).size > 0)
            data = wire_bytes(&field);
    if (!data.data)
        return message_without(storage->ctx, encoded, 0);
    Message tensor = message_without(storage->ctx, encoded,
                                     FIELD_BIT(TENSOR_RAW_DATA) | FIELD_BIT(TENSOR_EXTERNAL_DATA) |
                                         FIELD_BIT(TENSOR_DATA_LOCATION));
    put_data(storage, &tensor, (Payload){data.size, data.data});
    return tensor;
}

static Holder holder_of_field(Holder outer, uint32_t number) {
    static const struct {
        Holder outer;
        uint32_t number;
        Holder inner;
    } fields[] = {
        {HOLDER_FUNCTION, FUNCTION_NODE, HOLDER_NODE},
        {HOLDER_FUNCTION, FUNCTION_DEFAULT, HOLDER_ATTRIBUTE},
        {HOLDER_GRAPH, GRAPH_NODE, HOLDER_NODE},
        {HOLDER_GRAPH, GRAPH_INITIALIZER, HOLDER_TENSOR},
        {HOLDER_GRAPH, GRAPH_SPARSE_INITIALIZER, HOLDER_SPARSE_TENSOR},
        {HOLDER_NODE, NODE_ATTRIBUTE, HOLDER_ATTRIBUTE},
        {HOLDER_ATTRIBUTE, ATTRIBUTE_T, HOLDER_TENSOR},
        {HOLDER_ATTRIBUTE, ATTRIBUTE_TS, HOLDER_TENSOR},
        {HOLDER_ATTRIBUTE, ATTRIBUTE_G, HOLDER_GRAPH},
        {HOLDER_ATTRIBUTE, ATTRIBUTE_GS, HOLDER_GRAPH},
        {HOLDER_ATTRIBUTE, ATTRIBUTE_SPARSE_T, HOLDER_SPARSE_TENSOR},
        {HOLDER_ATTRIBUTE, ATTRIBUTE_SPARSE_TS, HOLDER_SPARSE_TENSOR},
        {HOLDER_SPARSE_TENSOR, SPARSE_VALUES, HOLDER_TENSOR},
        {HOLDER_SPARSE_TENSOR, SPARSE_INDICES, HOLDER_TENSOR},
    };
    for (int i = 0; i < COUNT_OF(fields); i++)
        if (fields[i].outer == outer && fields[i].number == number)
            return fields[i].inner;
    return HOLDER_NONE;
}

static Message copy(Storage *storage, Holder holder, Bytes encoded, uint64_t dropped, int depth) {
    if (holder == HOLDER_TENSOR)
        return copy_tensor(storage, encoded);
    if (depth > MAX_DEPTH)
        fail(storage->ctx, TSM_LIMIT, "sub-graphs are nested too deeply");
    Message message = {{storage->ctx}};
    Wire wire = {storage->ctx, encoded};
    for (WireField field; wire_next(&wire, &field);) {
        Holder inner = holder_of_field(holder, field.number);
        if (field_is_among(&field, dropped))
            continue;
        if (inner == HOLDER_NONE) {
            message_copy_field(&message, &field);
            continue;
        }
        Message part = copy(storage, inner, wire_bytes(&field), 0, depth + 1);
        message_put(&message, field.number, &part);
    }
    return message;
}

Message storage_copy(Storage *storage, Holder holder, Bytes encoded, uint64_t dropped) {
    return copy(storage, holder, encoded, dropped, 0);
}
