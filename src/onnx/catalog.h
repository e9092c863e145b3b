/* What each node of a model calls: one of our operators, or one of the model's functions. */
#ifndef ONNX_CATALOG_H
#define ONNX_CATALOG_H

#include "base/map.h"
#include "onnx/operator.h"

typedef struct Catalog {
    Context *ctx;
    const ProtoModel *model;
    Map operators;         /* name to Operator */
    Map functions;         /* OperatorId, as a string, to ProtoFunction */
    bool takes_old_opsets; /* those before 7, which the exporter cannot write */
} Catalog;

/* At most one member is set. */
typedef struct Callee {
    const Operator *op;
    const ProtoFunction *function;
} Callee;

/* Refuses functions that recurse, nest deeply or expand too far, so they are safe to inline. With
 * `needs_all`, it checks that every node which the graph reaches has a callee, and lists all that
 * have none. */
Catalog catalog_create(Context *ctx, const ProtoModel *model, bool needs_all);
bool opset_is_supported(int64_t opset);
/* The table of operators, a family at a time; NULL past the last. */
const Operator *catalog_family(int index);
Callee catalog_find(const Catalog *catalog, const ProtoNode *node, int64_t opset);
/* NULL if the model defines none for the node. */
const ProtoFunction *catalog_find_function(const Catalog *catalog, const ProtoNode *node);
/* The opset that a function's nodes follow. */
int64_t catalog_function_opset(const Catalog *catalog, const ProtoFunction *function);

#endif
