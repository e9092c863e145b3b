/* Resamples a tensor one axis at a time, by gathers with constant tables of indices and weights. */
#ifndef ONNX_RESAMPLE_H
#define ONNX_RESAMPLE_H

#include "ir/graph.h"

typedef enum Filter {
    FILTER_NEAREST,
    FILTER_LINEAR,
    FILTER_CUBIC
} Filter;

/* How an output's coordinate maps to the input's. The names are ONNX's. */
typedef enum Mapping {
    MAPPING_HALF_PIXEL,
    MAPPING_HALF_PIXEL_SYMMETRIC,
    MAPPING_PYTORCH_HALF_PIXEL,
    MAPPING_ALIGN_CORNERS,
    MAPPING_ASYMMETRIC,
    MAPPING_TF_HALF_PIXEL_FOR_NN,
    MAPPING_TF_CROP_AND_RESIZE
} Mapping;

typedef enum Rounding {
    ROUNDING_HALF_DOWN,
    ROUNDING_HALF_UP,
    ROUNDING_DOWN,
    ROUNDING_UP,
    ROUNDING_UP_IF_SHRINKING /* otherwise down: the rule before opset 11 */
} Rounding;

typedef struct AxisResampling {
    int64_t from, to; /* sizes */
    float scale;
    float crop_start, crop_end; /* as fractions of the axis */
} AxisResampling;

typedef struct Resampling {
    Filter filter;
    Mapping mapping;
    Rounding rounding;
    bool antialiases, excludes_outside;
    double cubic_coefficient;
    double extrapolation; /* the value of what a crop finds outside the input */
    AxisResampling axes[MAX_RANK];
} Resampling;

Value *resample(Value *x, const Resampling *resampling);

#endif
