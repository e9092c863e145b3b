/* What the sub-graphs of a node, such as an If's branches, read from outside. */
#ifndef ONNX_CAPTURES_H
#define ONNX_CAPTURES_H

#include "base/map.h"
#include "onnx/proto.h"

/* Each name once, in the order of first use. Deep nesting fails with TSM_LIMIT. */
NameList node_captures(Context *ctx, const ProtoNode *node);
/* Adds the names that the node's sub-graphs define to `names`. */
void node_inner_names(Context *ctx, const ProtoNode *node, Map *names);

#endif
