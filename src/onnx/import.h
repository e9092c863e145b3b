/* ONNX models and tensors, read in place. */
#ifndef ONNX_IMPORT_H
#define ONNX_IMPORT_H

#include "base/file.h"
#include "ir/graph.h"

/* --shape NAME=1x3x224x224 */
typedef struct ShapePin {
    const char *input;
    Ints sizes;
} ShapePin;

/* --dim seq=128 */
typedef struct DimPin {
    const char *name;
    int64_t size;
} DimPin;

typedef struct ImportOptions {
    VEC(ShapePin) shapes;
    VEC(DimPin) dims;
} ImportOptions;

/* `model` must outlive the graph, whose constants point into it. `path` names it in messages and
 * locates external data; it is NULL for a model that came as bytes. The nodes are in the model's
 * order, and each has as its origin the name of its ONNX node (for an unnamed node, of that node's
 * first output): one pointer for all the nodes that an ONNX node became. */
Graph *onnx_import(Context *ctx, Bytes model, const char *path, const ImportOptions *options);

/* Reads a TensorProto. The result may point into `bytes`. */
Tensor onnx_read_tensor(Context *ctx, Bytes bytes, const char *path);

#endif
