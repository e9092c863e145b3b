/* The element types that each opset allows to the operators which the exporter writes. */
#ifndef ONNX_SCHEMA_H
#define ONNX_SCHEMA_H

#include "onnx/draft.h"

/* Nothing is allowed in an opset that we do not know. */
bool schema_allows(const Draft *draft, const char *op, DType dtype);

/* Adds a node. If the opset refuses the inputs' type, the node works on a wider one that gives the
 * same result; if there is none, the edge has a problem. */
Edge *emit_node(Draft *draft, const Message *attributes, const char *op, Edge *const *inputs,
                int count);
#define EMIT_WITH(draft, attributes, op, ...)                                                      \
    emit_node(draft, attributes, op, (Edge *[]){__VA_ARGS__}, COUNT_OF(((Edge *[]){__VA_ARGS__})))
#define EMIT(draft, op, ...) EMIT_WITH(draft, NULL, op, __VA_ARGS__)

Edge *emit_cast(Draft *draft, Edge *x, DType to);
/* A rank-0 constant. */
Edge *emit_number(Draft *draft, DType dtype, double number);
/* An edge with the problem that the opset lacks `what`. */
Edge *emit_lack(Draft *draft, DType dtype, const char *what);

#endif
