/* A hash table from byte strings to pointers. A zeroed one is empty. */
#ifndef BASE_MAP_H
#define BASE_MAP_H

#include "base/context.h"

typedef struct MapEntry MapEntry;

typedef struct Map {
    MapEntry *entries;
    size_t count, capacity;
} Map;

/* NULL when the key is absent. */
void *map_get(const Map *map, const void *key, size_t key_size);
/* Copies the key, and replaces any value that it had. */
void map_put(Context *ctx, Map *map, const void *key, size_t key_size, const void *value);

void *map_get_name(const Map *map, const char *name);
void map_put_name(Context *ctx, Map *map, const char *name, const void *value);

#endif
