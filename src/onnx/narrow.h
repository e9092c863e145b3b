/* Initializers of 2-bit and 4-bit integers. The graph has no such type, so only an operator that is
 * marked TAKES_NARROW can read them, as int8 or uint8. */
#ifndef ONNX_NARROW_H
#define ONNX_NARROW_H

#include "onnx/operator.h"

/* The unpacked input, or NULL if it is no such initializer or the operator takes none. */
Value *call_narrow_input(const Call *call, int index);
/* The bits of each element, if the input is such an initializer; otherwise 0. */
int call_narrow_bits(const Call *call, int index);
/* Such an input as it is stored, if each row fills whole bytes; otherwise NULL. */
Value *call_narrow_rows(const Call *call, int index);

#endif
