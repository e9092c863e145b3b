/* The loop around routines that take a whole row at a time: softmax and the norms. */
#ifndef TSR_ROWS_H
#define TSR_ROWS_H

#include "kernel.h"

/* A long sum is a sum of partial sums over this many elements, which bounds its rounding error. */
#define TSR_SUM_CHUNK 1024

typedef struct tsr_rows {
    const float *data;
    tsr_index step, length;
    tsr_index block_rows, block_stride; /* the stride is the length in whole vectors */
} tsr_rows;

TSR_INLINE size_t tsr_rows_scratch(const tsr_rows *rows) {
    return (size_t)(rows->block_rows * rows->block_stride) * sizeof(float);
}

TSR_INLINE void tsr_each_row(const tsr_rows *rows, const tsr_task *task,
                             void (*compute)(const void *args, const float *row, float *out),
                             const void *args) {
    float *out = task->work->scratch;
    const tsr_index end = task->box->end[TSR_ROWS];
    tsr_block block = {out, rows->block_stride, task->batch, 0, 0, 0, rows->length};
    for (block.row_begin = task->box->begin[TSR_ROWS]; block.row_begin < end;
         block.row_begin = block.row_end) {
        block.row_end = tsr_min(block.row_begin + rows->block_rows, end);
        for (tsr_index row = block.row_begin; row < block.row_end; row++)
            compute(args, rows->data + row * rows->step,
                    out + (row - block.row_begin) * block.stride);
        task->epilogue(task->work, &block);
    }
}

#endif
