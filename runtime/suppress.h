/* Greedy non-maximum suppression. A row is the scores of one class in one image. */
#ifndef TSR_SUPPRESS_H
#define TSR_SUPPRESS_H

#include "sort.h"

enum {
    TSR_GROUP_BOXES = 32
};

/* Kept boxes, laid out for vectors. Unused places are empty boxes. */
typedef struct tsr_box_group {
    float low[2][TSR_GROUP_BOXES], high[2][TSR_GROUP_BOXES], area[TSR_GROUP_BOXES];
} tsr_box_group;

typedef struct tsr_suppress_args {
    const float *boxes, *scores;
    const float *overlap, *bar; /* one element each */
    int64_t *positions;         /* `count` for each row, ending in -1 where fewer are kept */
    tsr_index classes, length, count;
    tsr_room room; /* 2 * length of tsr_ranked, and then groups for `count` boxes */
} tsr_suppress_args;

TSR_API void tsr_suppress(const tsr_suppress_args *args, const tsr_task *task);

#endif
