/* TensorProto and SparseTensorProto. */
#ifndef ONNX_TENSOR_H
#define ONNX_TENSOR_H

#include "ir/type.h"
#include "onnx/external.h"
#include "onnx/wire.h"

/* Our type for one of ONNX's; it fails for the rest. */
DType tensor_element_type(Context *ctx, int64_t number);

const char *tensor_read_name(Wire message, bool is_sparse);
/* The data stays where it is, unless its encoding differs from an array's. */
Tensor tensor_read(ExternalFiles *files, Bytes encoded);
Tensor tensor_read_sparse(ExternalFiles *files, Bytes encoded);

/* A tensor of 2-bit or 4-bit integers, as it is stored: the lowest bits of a byte come first. */
typedef struct NarrowTensor {
    int bits; /* 0 if the tensor has any other type */
    bool is_signed;
    Ints sizes;
    Tensor bytes;
} NarrowTensor;

NarrowTensor tensor_read_narrow(ExternalFiles *files, Bytes encoded);
/* The external data of a tensor of any type; no data if it is inline. */
Bytes tensor_external_bytes(ExternalFiles *files, Bytes encoded);

#endif
