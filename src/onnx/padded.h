/* A tensor whose sizes change, held in the corner of one whose sizes do not. */
#ifndef ONNX_PADDED_H
#define ONNX_PADDED_H

#include "ir/build.h"

Value *read_corner(Value *storage, const Shape *sizes);
/* x in the corner of zeros. */
Value *pad_to(Value *x, const Shape *storage);
/* The storage with x in its corner. */
Value *write_corner(Value *storage, Value *x);
/* Whether `next` is a concat that starts with `corner`. */
bool appends_to(const Value *next, const Value *corner);
/* For such a concat: writes only its other pieces, after what the storage holds. */
Value *append_to_corner(Value *storage, const Node *concat);

#endif
