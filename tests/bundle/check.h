/* What the programs that check a bundle named "model" share. */
#ifndef BUNDLE_CHECK_H
#define BUNDLE_CHECK_H

#include <stdio.h>
#include <stdlib.h>

#include "runtime/bundle.h"

const tsb_model *model_model(void);

#define CHECK(condition) check_that(condition, #condition, __LINE__)

static inline void check_that(int condition, const char *text, int line) {
    if (!condition) {
        fprintf(stderr, "line %d: %s\n", line, text);
        exit(1);
    }
}

static inline void *read_weights(const char *path, void *weights) {
    size_t bytes = model_model()->weights_bytes;
    FILE *file = fopen(path, "rb");
    CHECK(file && fread(weights, 1, bytes, file) == bytes);
    fclose(file);
    return weights;
}

#endif
