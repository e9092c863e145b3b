/* Outputs that a bundle keeps as the next call's inputs.
 *
 * A state is stored at its largest sizes, and the model reads a corner of it. A size that only
 * states have is kept beside them, and starts at 0. */
#ifndef ONNX_STATE_H
#define ONNX_STATE_H

#include "onnx/importer.h"

/* The value of the input. The other inputs must have been defined. */
Value *state_open(Importer *importer, const char *input, DType dtype, const Extents *extents);
/* Returns whether the output is a state's. */
bool state_keep(Importer *importer, const char *output, Value *value);

#endif
