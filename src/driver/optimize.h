/* Optimises an ONNX model, and writes it as ONNX again. */
#ifndef DRIVER_OPTIMIZE_H
#define DRIVER_OPTIMIZE_H

#include "driver/pipeline.h"

/* Returns a line that says what came of it. The threads, the target and the name play no part. */
const char *optimize_to_file(Context *ctx, const Source *source, const CompileOptions *options,
                             const char *path);

#endif
