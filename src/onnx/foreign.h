/* Recognises the files that people mistake for an ONNX model. */
#ifndef ONNX_FOREIGN_H
#define ONNX_FOREIGN_H

#include "base/file.h"

#define LFS_POINTER_ADVICE "fetch the real file with `git lfs pull`"

bool is_lfs_pointer(Bytes bytes);
/* What to say of bytes that could not be read as a model; NULL if they do start like one. */
const char *foreign_file_message(Context *ctx, Bytes bytes);

#endif
