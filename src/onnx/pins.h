/* The shapes of a model's inputs, from what it declares and what the user pins. */
#ifndef ONNX_PINS_H
#define ONNX_PINS_H

#include "onnx/import.h"
#include "onnx/proto.h"

/* One shape for each input. Fails unless every dimension gets a size and every pin is used. */
Shape *pin_shapes(ExprPool *exprs, const ProtoPort *inputs, int count,
                  const ImportOptions *options);

#endif
