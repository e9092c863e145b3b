/* What can still be said of the result of a node that cannot be lowered. */
#ifndef ONNX_KEPT_TYPE_H
#define ONNX_KEPT_TYPE_H

#include "onnx/operator.h"

/* The type that the first output has whenever the node runs, with NULL for each unknown size; its
 * element type is DTYPE_NONE if not even the rank is known. No input may be opaque, and lowering
 * must have been tried. It fails on a malformed node. */
Type kept_result_type(Call *call);

#endif
