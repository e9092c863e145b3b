/* Reads an image between its pixels. */
#ifndef ONNX_SAMPLING_H
#define ONNX_SAMPLING_H

#include "ir/graph.h"

typedef enum Filter {
    FILTER_NEAREST,
    FILTER_LINEAR,
    FILTER_CUBIC
} Filter;

/* What each point reads along one axis of an image. Each member is [points..., taps]. */
typedef struct Taps {
    Value *positions; /* whole numbers, of any type */
    Value *weights;   /* NULL for ones */
    Value *is_inside; /* elsewhere the image counts as 0. NULL if all are */
} Taps;

/* The weight of a pixel at a signed distance. The filter is linear or cubic. */
Value *filter_weights(Value *distances, Filter filter, double cubic_coefficient);
/* The taps of points at float coordinates. They may lie outside the image. */
Taps taps_around(Value *coordinates, Filter filter);
/* One tap for each point, at a position inside the image. */
Taps taps_at(Value *positions);
/* Limits floats to the range from `low` to `size + high`. */
Value *clamped_near(Value *x, const Expr *size, double low, double high);
/* The same taps, but those outside an axis of this size read 0. */
Taps taps_over_zeros(Value *coordinates, Filter filter, const Expr *size);

/* From image[axes..., C] and the taps of each of those axes, which broadcast together, to
 * [points..., C]: the sum or the maximum of the weighted pixels at every combination of taps. */
Value *sample_image(Value *image, const Taps *taps, Reduction kind);

#endif
