/* Operations on images. Each returns a new image, with the pixels that Pillow would give. */
#ifndef DATA_TRANSFORM_H
#define DATA_TRANSFORM_H

#include "data/image.h"

/* From colour, by the weights of ITU-R BT.601. */
Image image_to_grey(Context *ctx, const Image *image);
/* Bilinear. When shrinking, the filter widens so that every pixel counts. */
Image image_resize(Context *ctx, const Image *image, int64_t width, int64_t height);

typedef struct Window {
    int64_t left, top, width, height;
} Window;

/* The window must overlap the image. Whatever lies outside the image becomes `fill`. */
Image image_window(Context *ctx, const Image *image, Window window, uint8_t fill);

#endif
