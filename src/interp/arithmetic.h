/* The meaning of each scalar function. */
#ifndef INTERP_ARITHMETIC_H
#define INTERP_ARITHMETIC_H

#include "ir/function.h"

/* A function of one or two elements of `dtype`, other than a cast. The result is not yet rounded or
 * wrapped to its type. */
Scalar apply_function(Function function, DType dtype, Scalar a, Scalar b);
/* a[i] = function(a[i], b[i]) */
void apply_to_row(Function function, DType dtype, Scalar *a, const Scalar *b, int64_t count);

#endif
