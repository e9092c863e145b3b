/* The maximum or the mean of each channel over a window. */
#ifndef TSR_POOLING_H
#define TSR_POOLING_H

#include "slide.h"

typedef struct tsr_pooling_args {
    tsr_slide slide;
    int averages;
    int counts_pads; /* in a mean's divisor; what overhangs the pads never counts */
} tsr_pooling_args;

TSR_API void tsr_pooling(const tsr_pooling_args *args, const tsr_task *task);

#endif
