/* Growable arrays in a context's memory. A zeroed one is empty. */
#ifndef BASE_VEC_H
#define BASE_VEC_H

#include "base/context.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): T is a type */
#define VEC(T)                                                                                     \
    struct {                                                                                       \
        T *at;                                                                                     \
        int count, capacity;                                                                       \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* `item` must not itself push onto `vec`. */
#define VEC_PUSH(ctx, vec, item)                                                                   \
    do {                                                                                           \
        (vec).at = vec_make_room(ctx, (vec).at, (vec).count, &(vec).capacity, sizeof *(vec).at);   \
        (vec).at[(vec).count] = (item);                                                            \
        (vec).count++;                                                                             \
    } while (0)
#define VEC_POP(vec) ((vec).at[--(vec).count])
#define VEC_LAST(vec) ((vec).at[(vec).count - 1])

typedef VEC(const char *) NameList;

void *vec_make_room(Context *ctx, void *items, int count, int *capacity, size_t item_size);

#endif
