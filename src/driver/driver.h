/* Compiles a model into a folder, or into this process. */
#ifndef DRIVER_DRIVER_H
#define DRIVER_DRIVER_H

#include "bundle/bundle.h"
#include "driver/pipeline.h"

void compile_to_folder(Context *ctx, const Source *source, const CompileOptions *options,
                       const char *folder);
/* Leaves no files behind. Unless the source is a graph, `ctx` keeps nothing but the bundle. */
const Bundle *compile_and_load(Context *ctx, const Source *source, const CompileOptions *options);

/* Runs `body` in a context of its own, which then ends. A failure there becomes one of `ctx`. */
void run_apart(Context *ctx, void (*body)(Context *inner, void *data), void *data);

#endif
