/* Shares one kernel's domain between threads. */
#ifndef TSR_PARALLEL_H
#define TSR_PARALLEL_H

#include "step.h"

/* The end of each worker's scratch holds its queue of boxes. */
#define TSR_QUEUE_BYTES 64

/* Each axis is cut into at most `parts` pieces, at multiples of its grain. */
typedef struct tsr_grid {
    tsr_index extents[TSR_BOX_RANK], grains[TSR_BOX_RANK], parts[TSR_BOX_RANK];
} tsr_grid;

TSR_API void tsr_run_parallel(tsr_frame *frame, tsr_kernel *kernel, void *const *buffers,
                              const tsr_grid *grid);

#endif
