/* Convolution of each channel with a filter of its own. */
#ifndef TSR_DEPTHWISE_H
#define TSR_DEPTHWISE_H

#include "slide.h"

typedef struct tsr_depthwise_args {
    tsr_slide slide;
    const float *weights; /* for each vector of channels, a vector for each tap */
} tsr_depthwise_args;

TSR_API void tsr_depthwise(const tsr_depthwise_args *args, const tsr_task *task);

#endif
