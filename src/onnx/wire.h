/* The protocol buffer wire format, read in place. Malformed input fails with TSM_INVALID. */
#ifndef ONNX_WIRE_H
#define ONNX_WIRE_H

#include "base/file.h"

typedef enum WireType {
    WIRE_VARINT = 0,
    WIRE_FIXED64 = 1,
    WIRE_BYTES = 2,
    WIRE_FIXED32 = 5
} WireType;

/* The bytes that are still to be read. */
typedef struct Wire {
    Context *ctx;
    Bytes rest;
} Wire;

typedef struct WireField {
    uint32_t number;
    WireType type;
    Wire payload;
} WireField;

/* False at the end of the message. It never looks inside a field, so nesting costs nothing. */
bool wire_next(Wire *message, WireField *field);

/* These check the field's wire type. */
int64_t wire_int(const WireField *field);
Wire wire_message(const WireField *field);
Bytes wire_bytes(const WireField *field);
/* A terminated copy. */
const char *wire_string(const WireField *field);

/* The numbers in one occurrence of a repeated field, packed or not, for wire_read_number. */
Wire wire_numbers(const WireField *field, WireType type);
/* A float comes as its bits. */
uint64_t wire_read_number(Wire *numbers, WireType type);

#endif
