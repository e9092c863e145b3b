/* An ONNX model that is read in order to be written again. */
#ifndef ONNX_DOCUMENT_H
#define ONNX_DOCUMENT_H

#include "onnx/import.h"
#include "onnx/proto.h"

/* A node that the graph holds as an OP_EXTERNAL, whose `number` is its place in the list. The
 * external's operands are the node's inputs that are present, in order, and then its captures. */
typedef struct KeptNode {
    const ProtoNode *node; /* of the main graph; its `encoded` is the whole NodeProto */
    NameList captures;     /* the outer names that its sub-graphs read */
} KeptNode;

/* A symbol, and the dim_param that it stands for; "" for a dimension that has no name. */
typedef struct NamedSize {
    const Expr *symbol;
    const char *name;
} NamedSize;

typedef struct OnnxDocument {
    Bytes encoded; /* the whole ModelProto */
    const char *path;
    const ProtoModel *model;
    Graph *graph;
    VEC(KeptNode) kept;
    VEC(NamedSize) sizes;
    VEC(const char *) value_names; /* by value id: the model's name for it, or NULL; may be short */
} OnnxDocument;

/* As onnx_import, but pins are optional: any other dimension becomes a symbol of at least 1. A node
 * is lowered only if an exporter can spell the result in no more nodes, or if it is constant. Every
 * other node is kept, whether or not Tensmith knows its operator. */
OnnxDocument *onnx_open(Context *ctx, Bytes model, const char *path, const ImportOptions *options);

typedef struct ExportSummary {
    int node_count;
    int64_t bytes; /* with any external data */
} ExportSummary;

/* Writes the document, whose graph has been optimised and folded. */
ExportSummary onnx_export(const OnnxDocument *document, const char *path);

#endif
