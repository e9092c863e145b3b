/* The shapes of a model's inputs, from what it declares and what the user pins. */
#ifndef ONNX_PINS_H
#define ONNX_PINS_H

#include "onnx/document.h"

/* One shape for each input. Fails unless every dimension gets a size and every pin is used. */
Shape *pin_shapes(ExprPool *exprs, const ProtoPort *inputs, int count,
                  const ImportOptions *options);
/* The same in the document's graph, but a dimension without a pin becomes a symbol, which joins the
 * document's sizes. An input whose rank is unknown gets no axes. */
Shape *pin_shapes_or_symbols(OnnxDocument *document, const ProtoPort *inputs, int count,
                             const ImportOptions *options);

#endif
