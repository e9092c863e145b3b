/* Where the tensors of a written model go: inline, or into one file beside it. */
#ifndef ONNX_STORAGE_H
#define ONNX_STORAGE_H

#include "onnx/draft.h"

typedef struct Storage {
    Context *ctx;
    ExternalFiles *sources;
    FileWriter *writer;   /* NULL to keep every tensor inline */
    const char *location; /* the writer's file, from the model's folder */
    uint64_t size;        /* of that file */
} Storage;

/* The messages in which a tensor can lie. */
typedef enum Holder {
    HOLDER_NONE,
    HOLDER_FUNCTION,
    HOLDER_GRAPH,
    HOLDER_NODE,
    HOLDER_ATTRIBUTE,
    HOLDER_SPARSE_TENSOR,
    HOLDER_TENSOR
} Holder;

/* The TensorProto of a constant. */
Message storage_tensor(Storage *storage, const Edge *constant);
/* As message_without, but every tensor within moves to this storage. */
Message storage_copy(Storage *storage, Holder holder, Bytes encoded, uint64_t dropped);

#endif
