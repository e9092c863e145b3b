/* ONNX Runtime's Attention, for its quantised twin. */
#ifndef ONNX_CONTRIB_ATTENTION_H
#define ONNX_CONTRIB_ATTENTION_H

#include "onnx/operator.h"

/* The positions of optional inputs; -1 for one that the operator lacks. */
typedef struct PackedInputs {
    int mask_index, past, attention_bias;
} PackedInputs;

/* All that follows the projection: `projected` is [batch, length, queries + keys + values], with
 * its bias. Reads all attributes, and sets both outputs in the type `dtype`. */
void attend_packed(Call *call, Value *projected, PackedInputs inputs, DType dtype);

#endif
