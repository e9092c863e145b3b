/* The case labels are the field numbers of onnx.proto. */
#include "onnx/proto.h"

#include <string.h>

#include "onnx/foreign.h"
#include "onnx/tensor.h"
#include "onnx/wire.h"

static float read_float(Wire *numbers) {
    uint32_t bits = (uint32_t)wire_read_number(numbers, WIRE_FIXED32);
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* Returns the type that the field implies, for writers that leave the type out. */
static AttributeType read_attribute_value(const WireField *field, Attribute *attribute) {
    Context *ctx = field->payload.ctx;
    Wire numbers;
    switch (field->number) {
    case 2:
        numbers = wire_numbers(field, WIRE_FIXED32);
        attribute->real = read_float(&numbers);
        return ATTRIBUTE_FLOAT;
    case 3: attribute->integer = wire_int(field); return ATTRIBUTE_INT;
    case 4: attribute->bytes = wire_bytes(field); return ATTRIBUTE_STRING;
    case 5: attribute->bytes = wire_bytes(field); return ATTRIBUTE_TENSOR;
    case 7:
        for (numbers = wire_numbers(field, WIRE_FIXED32); numbers.rest.size;)
            VEC_PUSH(ctx, attribute->floats, read_float(&numbers));
        return ATTRIBUTE_FLOATS;
    case 8:
        for (numbers = wire_numbers(field, WIRE_VARINT); numbers.rest.size;)
            VEC_PUSH(ctx, attribute->ints, (int64_t)wire_read_number(&numbers, WIRE_VARINT));
        return ATTRIBUTE_INTS;
    case 9: VEC_PUSH(ctx, attribute->strings, wire_bytes(field)); return ATTRIBUTE_STRINGS;
    case 22: attribute->bytes = wire_bytes(field); return ATTRIBUTE_SPARSE_TENSOR;
    default: return ATTRIBUTE_UNDEFINED;
    }
}

static Attribute read_attribute(Wire message) {
    Attribute attribute = {.name = "", .reference = ""};
    for (WireField field; wire_next(&message, &field);) {
        AttributeType implied = read_attribute_value(&field, &attribute);
        if (attribute.type == ATTRIBUTE_UNDEFINED)
            attribute.type = implied;
        switch (field.number) {
        case 1: attribute.name = wire_string(&field); break;
        case 6:
        case 11: VEC_PUSH(message.ctx, attribute.graphs, wire_bytes(&field)); break;
        case 20: attribute.type = wire_int(&field); break;
        case 21: attribute.reference = wire_string(&field); break;
        default: break;
        }
    }
    return attribute;
}

static const char *read_domain(const WireField *field) {
    const char *domain = wire_string(field);
    return strcmp(domain, "ai.onnx") == 0 ? "" : domain;
}

static ProtoNode read_node(Wire message) {
    Context *ctx = message.ctx;
    ProtoNode node = {.name = "", .id = {"", "", ""}, .encoded = message.rest};
    for (WireField field; wire_next(&message, &field);) {
        switch (field.number) {
        case 1: VEC_PUSH(ctx, node.inputs, wire_string(&field)); break;
        case 2: VEC_PUSH(ctx, node.outputs, wire_string(&field)); break;
        case 3: node.name = wire_string(&field); break;
        case 4: node.id.name = wire_string(&field); break;
        case 5: VEC_PUSH(ctx, node.attributes, read_attribute(wire_message(&field))); break;
        case 7: node.id.domain = read_domain(&field); break;
        case 8: node.id.overload = wire_string(&field); break;
        default: break;
        }
    }
    return node;
}

const char *proto_node_label(const ProtoNode *node) {
    if (*node->name)
        return node->name;
    return node->outputs.count && *node->outputs.at[0] ? node->outputs.at[0] : node->id.name;
}

static ProtoDim read_dim(Wire message) {
    ProtoDim dim = {-1, ""};
    for (WireField field; wire_next(&message, &field);) {
        if (field.number == 1)
            dim = (ProtoDim){wire_int(&field), ""};
        if (field.number == 2)
            dim = (ProtoDim){-1, wire_string(&field)};
    }
    return dim;
}

static void read_shape(Wire message, ProtoPort *port) {
    port->has_shape = true;
    for (WireField field; wire_next(&message, &field);)
        if (field.number == 1)
            VEC_PUSH(message.ctx, port->dims, read_dim(wire_message(&field)));
}

static void read_tensor_type(Wire message, ProtoPort *port) {
    port->is_tensor = true;
    for (WireField field; wire_next(&message, &field);) {
        if (field.number == 1)
            port->element_type = wire_int(&field);
        if (field.number == 2)
            read_shape(wire_message(&field), port);
    }
}

static void read_type(Wire message, ProtoPort *port) {
    for (WireField field; wire_next(&message, &field);)
        if (field.number == 1)
            read_tensor_type(wire_message(&field), port);
}

static ProtoPort read_port(Wire message) {
    ProtoPort port = {.name = "", .encoded = message.rest};
    for (WireField field; wire_next(&message, &field);) {
        if (field.number == 1)
            port.name = wire_string(&field);
        if (field.number == 2)
            read_type(wire_message(&field), &port);
    }
    return port;
}

static ProtoInitializer read_initializer(Wire message, bool is_sparse) {
    return (ProtoInitializer){tensor_read_name(message, is_sparse), message.rest, is_sparse};
}

static void read_graph(Wire message, ProtoModel *model) {
    Context *ctx = message.ctx;
    for (WireField field; wire_next(&message, &field);) {
        switch (field.number) {
        case 1: VEC_PUSH(ctx, model->nodes, read_node(wire_message(&field))); break;
        case 5:
        case 15:
            VEC_PUSH(ctx, model->initializers,
                     read_initializer(wire_message(&field), field.number == 15));
            break;
        case 11: VEC_PUSH(ctx, model->inputs, read_port(wire_message(&field))); break;
        case 12: VEC_PUSH(ctx, model->outputs, read_port(wire_message(&field))); break;
        case 13: VEC_PUSH(ctx, model->value_infos, wire_bytes(&field)); break;
        default: break;
        }
    }
}

ProtoModel proto_read_graph(Context *ctx, Bytes graph) {
    ProtoModel model = {0};
    read_graph((Wire){ctx, graph}, &model);
    return model;
}

ProtoPort proto_read_value_info(Context *ctx, Bytes value_info) {
    return read_port((Wire){ctx, value_info});
}

/* Leaves `opset` alone for any domain but ONNX's own. */
static void read_opset(Wire message, int64_t *opset) {
    const char *domain = "";
    int64_t version = 0;
    for (WireField field; wire_next(&message, &field);) {
        if (field.number == 1)
            domain = read_domain(&field);
        if (field.number == 2)
            version = wire_int(&field);
    }
    if (!*domain && version > *opset)
        *opset = version;
}

static ProtoFunction read_function(Wire message) {
    Context *ctx = message.ctx;
    ProtoFunction function = {.id = {"", "", ""}, .encoded = message.rest};
    for (WireField field; wire_next(&message, &field);) {
        switch (field.number) {
        case 1: function.id.name = wire_string(&field); break;
        case 4: VEC_PUSH(ctx, function.inputs, wire_string(&field)); break;
        case 5: VEC_PUSH(ctx, function.outputs, wire_string(&field)); break;
        case 7: VEC_PUSH(ctx, function.nodes, read_node(wire_message(&field))); break;
        case 9: read_opset(wire_message(&field), &function.opset); break;
        case 10: function.id.domain = read_domain(&field); break;
        case 11: VEC_PUSH(ctx, function.defaults, read_attribute(wire_message(&field))); break;
        case 13: function.id.overload = wire_string(&field); break;
        default: break;
        }
    }
    return function;
}

typedef struct ModelReading {
    Bytes bytes;
    ProtoModel model;
} ModelReading;

static void read_model(Context *ctx, void *data) {
    ModelReading *reading = data;
    ProtoModel *model = &reading->model;
    Wire message = {ctx, reading->bytes};
    bool has_graph = false;
    bool has_opsets = false;
    for (WireField field; wire_next(&message, &field);) {
        has_graph |= field.number == 7;
        has_opsets |= field.number == 8;
        switch (field.number) {
        case 7: read_graph(wire_message(&field), model); break;
        case 8: read_opset(wire_message(&field), &model->opset); break;
        case 25: VEC_PUSH(ctx, model->functions, read_function(wire_message(&field))); break;
        default: break;
        }
    }
    if (!has_graph || !has_opsets)
        fail(ctx, TSM_INVALID, "the file is truncated, or is not an ONNX model: it has no %s",
             has_graph ? "opset" : "graph");
}

const ProtoModel *proto_read_model(Context *ctx, Bytes bytes) {
    ModelReading *reading = NEW(ctx, ModelReading);
    reading->bytes = bytes;
    const char *subject = context_set_subject(ctx, NULL);
    tsm_status status = context_guard(ctx, read_model, reading);
    context_set_subject(ctx, subject);
    if (status == TSM_OK)
        return &reading->model;
    const char *foreign = status == TSM_INVALID ? foreign_file_message(ctx, bytes) : NULL;
    fail(ctx, status, "%s", foreign ? foreign : context_message(ctx));
}
