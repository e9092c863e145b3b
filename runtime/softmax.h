/* Softmax of each row. */
#ifndef TSR_SOFTMAX_H
#define TSR_SOFTMAX_H

#include "rows.h"

typedef struct tsr_softmax_args {
    tsr_rows rows;
} tsr_softmax_args;

TSR_API void tsr_softmax(const tsr_softmax_args *args, const tsr_task *task);

#endif
