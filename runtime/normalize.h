/* Layer norm and RMS norm of each row, without scale or shift: those belong to the epilogue. */
#ifndef TSR_NORMALIZE_H
#define TSR_NORMALIZE_H

#include "rows.h"

typedef struct tsr_normalize_args {
    tsr_rows rows;
    float epsilon;
    int centers;
} tsr_normalize_args;

TSR_API void tsr_normalize(const tsr_normalize_args *args, const tsr_task *task);

#endif
