#include "base/vec.h"

#include <limits.h>
#include <string.h>

void *vec_make_room(Context *ctx, void *items, int count, int *capacity, size_t item_size) {
    if (count < *capacity)
        return items;
    if (count > INT_MAX / 2)
        fail(ctx, TSM_LIMIT, "a list has more than %d entries", INT_MAX / 2);
    int grown = count ? 2 * count : 4;
    void *moved = context_alloc(ctx, (size_t)grown, item_size);
    if (count)
        memcpy(moved, items, (size_t)count * item_size);
    *capacity = grown;
    return moved;
}
