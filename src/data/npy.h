/* NumPy's .npy files. NumPy has no bfloat16: as with ml_dtypes, it is stored as the type 'V2'. */
#ifndef DATA_NPY_H
#define DATA_NPY_H

#include "base/file.h"
#include "ir/type.h"

/* Takes versions 1 to 3, in either element order and byte order. The result is row-major and
 * native; its data may point into `bytes`. `path` is for messages. */
Tensor npy_parse(Context *ctx, Bytes bytes, const char *path);
Tensor npy_read(Context *ctx, const char *path);
/* The file appears whole or not at all. */
void npy_write(Context *ctx, const char *path, const Tensor *tensor);

#endif
