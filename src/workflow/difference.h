/* How far a tensor is from what it should be. */
#ifndef WORKFLOW_DIFFERENCE_H
#define WORKFLOW_DIFFERENCE_H

#include "ir/type.h"

typedef struct Difference {
    bool agrees;
    const char *description;
} Difference;

/* Floats may be off by `tolerance` times the larger of 1 and the largest finite expected value.
 * Types, shapes, integers, infinities and NaNs must match. */
Difference tensor_difference(Context *ctx, const Tensor *actual, const Tensor *expected,
                             double tolerance);
/* "float32[1, 3]", for any rank. */
const char *sized_type_string(Context *ctx, DType dtype, const int64_t *sizes, size_t rank);

#endif
