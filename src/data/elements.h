/* What the readers of tensors share. */
#ifndef DATA_ELEMENTS_H
#define DATA_ELEMENTS_H

#include "ir/type.h"

/* "float32[1, 3, 224, 224]" */
const char *describe_tensor(Context *ctx, DType dtype, const Ints *sizes);
/* Files may hold any non-zero byte for true, but compiled code needs 1. Other types pass as is. */
Tensor normalize_bools(Context *ctx, Tensor tensor);

#endif
