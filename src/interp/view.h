/* Strided views of memory, and the loops that read, write and copy them. */
#ifndef INTERP_VIEW_H
#define INTERP_VIEW_H

#include "ir/type.h"

typedef struct View {
    DType dtype;
    Ints sizes;
    int64_t strides[MAX_RANK]; /* in bytes */
    char *data;                /* need not be aligned */
} View;

View view_dense(DType dtype, const Ints *sizes, const void *data);
/* A dense view of a new heap block. */
View view_allocate(Context *ctx, DType dtype, const Ints *sizes);
/* Repeats the axes of size 1, and a view of rank 0 along every axis. */
View view_broadcast(const View *view, const Ints *sizes);
bool view_is_dense(const View *view);
int64_t view_elements(const View *view);
/* The product of the sizes from `begin` to before `end`. */
int64_t view_span(const View *view, int begin, int end);

/* The two have the same type and sizes. */
void view_copy(const View *to, const View *from);
/* The elements in row-major order, as a heap block. */
Scalar *view_widen(Context *ctx, const View *view);

/* `count` elements, `step` bytes apart. */
void load_row(DType dtype, const char *data, int64_t step, int64_t count, Scalar *row);
void store_row(DType dtype, char *data, int64_t step, int64_t count, const Scalar *row);

enum {
    MAX_WALKED_VIEWS = 4,
    MAX_ROW_LENGTH = 512
};

/* Visits views of equal sizes together, a row of at most MAX_ROW_LENGTH elements at a time, in
 * row-major order: `for (Walk walk = walk_start(...); walk.length; walk_next(&walk))`. */
typedef struct Walk {
    int64_t length; /* 0 at the end */
    char *row[MAX_WALKED_VIEWS];
    int64_t step[MAX_WALKED_VIEWS];

    int view_count, rank; /* axes that run on from each other are joined; the innermost is first */
    int64_t sizes[MAX_RANK], index[MAX_RANK], strides[MAX_RANK][MAX_WALKED_VIEWS];
} Walk;

Walk walk_start(const View *views, int count);
void walk_next(Walk *walk);

#endif
