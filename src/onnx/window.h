/* The attributes that describe a sliding window. */
#ifndef ONNX_WINDOW_H
#define ONNX_WINDOW_H

#include "onnx/operator.h"

typedef enum AutoPad {
    EXPLICIT_PADS,
    NO_PADS,
    SAME_UPPER,
    SAME_LOWER
} AutoPad;

/* The number of x's spatial axes. */
int window_rank(const Call *call, const Value *x);
/* Leaves `values` alone if the attribute is absent. */
void read_window_list(Call *call, const char *name, int count, int64_t lowest, int64_t *values);
AutoPad read_auto_pad(Call *call);
/* The kernel's shape defaults to that of the weights, if there are any. */
Window read_window(Call *call, const Value *x, const Value *weights);
/* The same, but its pads are left NULL. */
Window read_unpadded_window(Call *call, const Value *x, const Value *weights);

static inline int64_t window_span(const Window *window, int axis) {
    return (window->kernel[axis] - 1) * window->dilation[axis] + 1;
}

#endif
