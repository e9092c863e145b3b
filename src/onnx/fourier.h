/* The discrete Fourier transform, as matrix products. */
#ifndef ONNX_FOURIER_H
#define ONNX_FOURIER_H

#include "ir/graph.h"

static const double PI = 3.14159265358979323846;

typedef struct Spectrum {
    int sign;          /* of the exponent: -1 forwards, 1 backwards. Nothing is normalised */
    const Expr *parts; /* 2, or 1 for the real part alone */
    const Expr *bins;  /* how many of the first are wanted */
} Spectrum;

/* From [rows, 1 or 2, length] to [rows, parts, bins]. Real parts come before imaginary ones. */
Value *fourier_transform(Value *x, const Spectrum *spectrum);

#endif
