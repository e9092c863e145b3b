/* The positions of the first elements of each row, in a stable order. */
#ifndef TSR_SORT_H
#define TSR_SORT_H

#include "kernel.h"

enum {
    TSR_SORT_BOOLS,
    TSR_SORT_FLOATS,
    TSR_SORT_DOUBLES,
    TSR_SORT_INTEGERS /* int64 */
};

/* An element that has a smaller key comes first. */
typedef struct tsr_ranked {
    uint64_t key;
    int64_t position;
} tsr_ranked;

/* Working memory: so many bytes for each row, or with no data the worker's scratch. */
typedef struct tsr_room {
    uint8_t *data;
    tsr_index row_bytes;
} tsr_room;

TSR_INLINE void *tsr_room_of(const tsr_room *room, const tsr_task *task) {
    return room->data ? room->data + task->box->begin[TSR_ROWS] * room->row_bytes
                      : task->work->scratch;
}

typedef struct tsr_sort_args {
    const void *rows;
    int64_t *positions; /* `count` for each row */
    tsr_index type, length, count, descends;
    tsr_room room; /* 2 * min(2 * count, length) of tsr_ranked; none for bools */
} tsr_sort_args;

TSR_API void tsr_sort(const tsr_sort_args *args, const tsr_task *task);

/* Ranks at most `count` of the floats, which is positive, largest first. Those that are at or below
 * `bar` are left out. `ranked` has a sort's room. Returns how many it found. */
TSR_API tsr_index tsr_rank_largest(const float *row, tsr_index length, tsr_index count, float bar,
                                   tsr_ranked *ranked);

#endif
