/* Small codes that share a word. All of this works along the last axis, least significant first. */
#ifndef ONNX_DIGITS_H
#define ONNX_DIGITS_H

#include "ir/build.h"

/* 1, radix, radix squared... in x's type. */
Value *place_values(const Value *x, int64_t radix, int64_t count);
/* Each integer, which is not negative, becomes its `count` lowest digits. The type must hold the
 * radix to the power of `count`, less one. */
Value *split_digits(Value *words, int64_t radix, int64_t count);
/* The reverse. The axis is a multiple of `count` long. */
Value *join_digits(Value *digits, int64_t radix, int64_t count);
/* The first `count` fields of 1, 2, 4 or 8 bits that the uint8 bytes hold. */
Value *unpack_fields(Value *bytes, int bits, const Expr *count);
/* As int8, for fields in two's complement. */
Value *with_sign(Value *fields, int bits);
/* The last axis as [count, size]. */
Value *split_last_axis(Value *x, int64_t size);
Value *merge_last_axes(Value *x);
/* Drops the end of the last axis, or adds zeros to it. */
Value *truncate_last_axis(Value *x, const Expr *length);
Value *pad_last_axis(Value *x, int64_t multiple);

#endif
