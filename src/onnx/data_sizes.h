/* Sizes and constants that come from the values in tensors. */
#ifndef ONNX_DATA_SIZES_H
#define ONNX_DATA_SIZES_H

#include "onnx/operator.h"

/* An integer of one element, as a size: exact if it follows from constants and sizes, and otherwise
 * a dimension that is named after the node, and found at run time. `most` is a bound that always
 * holds; with NULL the user has to give one. A negative value is an error of the call. */
const Expr *call_measure(Call *call, Value *count, const Expr *most);
/* The same for an int64, but NULL where it would have to be measured. */
const Expr *call_known_size(const Call *call, const Value *count);
/* A new dimension for the most that such a size may be. */
const Expr *call_capacity(Call *call, const Expr *most);
/* The elements of a short list of integers that the node takes as sizes. If they follow from small
 * inputs of the model, the examples give them or the user is asked; if not, they are measured. */
SizeList call_measure_list(Call *call, Value *list, const Expr *most);

/* The value as a constant, if the examples of the small inputs that decide it can make it one;
 * otherwise the value as it is. */
Value *call_specialize(Call *call, Value *value);
/* Fails with the way to make the value known at compile time. `what` names it. */
_Noreturn void call_fail_unknown(const Call *call, const Value *value, const char *what);

#endif
