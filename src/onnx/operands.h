/* Inputs whose shapes an operator dictates, and operators that are made of others. */
#ifndef ONNX_OPERANDS_H
#define ONNX_OPERANDS_H

#include "onnx/operator.h"

/* An optional input that must have this shape, at run time if need be. A NULL size may be any. */
Value *call_optional_shaped(Call *call, int index, Shape shape);
Value *call_shaped(Call *call, int index, Shape shape);
/* An optional input of integers in this shape, as int64. */
Value *call_optional_integers(Call *call, int index, Shape shape);
Value *call_integers(Call *call, int index, Shape shape);
/* Sets an output in the type of the first input. */
void call_set_narrowed(Call *call, int index, Value *value);
/* Refuses, as unsupported, a use that is valid. */
void call_refuse_if(const Call *call, bool condition, const char *what);

/* The int64s as they are, but one that is negative or not below `end` is an error of the call. */
Value *checked_below(Value *indices, const Expr *end);
/* The element at `index` along the axis, which is dropped. */
Value *pick_along(Value *x, int axis, const Expr *index);

/* Lowers the call's node as if it were of another operator. */
Value *call_lower_as(Call *call, const char *name);
/* The same on other inputs, of which some may be NULL. */
Value *call_lower_on(const Call *call, const char *name, Value **inputs, int count);
/* Applies the operator of one input that has this name. `parameters` are its attributes alpha and
 * beta or gamma, as far as it has them; it takes its defaults for those that are left out. */
Value *call_activate(const Call *call, const char *name, Value *x, FloatList parameters);

#endif
