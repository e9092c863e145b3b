/* Comparing results. */
#ifndef TESTS_COMPARE_H
#define TESTS_COMPARE_H

#include "ir/type.h"

/* Fails, naming `what` and the first difference, unless `count` pairs of tensors agree. Floats may
 * differ by `tolerance` times the larger of 1 and the expected tensor's largest finite magnitude.
 * NaN matches NaN. Types, sizes, infinities and integers must be equal. */
void assert_tensors_close(Context *ctx, const Tensor *got, const Tensor *expected, int count,
                          double tolerance, const char *what);

#endif
