/* Integer arithmetic that float32 does exactly runs in float32, which has vectors and tiles. */
#ifndef LOWER_INTEGERS_H
#define LOWER_INTEGERS_H

#include "ir/build.h"

/* Float32 holds every whole number up to this. */
#define LARGEST_EXACT 0x1p24

/* Inclusive bounds. Beyond 2^53 they are rounded, which is far too large to matter. */
typedef struct Interval {
    double low, high;
} Interval;

static inline double range_magnitude(Interval range) {
    return range.high > -range.low ? range.high : -range.low;
}

void run_integers_in_floats(Graph *graph);

/* An integer matmul or convolution of the operands in float32, given their ranges. It is the
 * result in float32 if one run is exact, and otherwise in the node's type, as a sum of exact runs.
 * `range` is set to the result's. Returns NULL if the runs would be too short to pay. */
Value *product_in_floats(const Node *node, Value *const *floats, const Interval *ranges,
                         Interval *range);

#endif
