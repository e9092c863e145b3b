#include "base/map.h"

#include <string.h>

#include "base/hash.h"

struct MapEntry {
    const void *key; /* NULL in a free slot */
    size_t key_size;
    uint64_t hash;
    const void *value;
};

static MapEntry *find_slot(const Map *map, const void *key, size_t key_size, uint64_t hash) {
    for (size_t i = (size_t)hash;; i++) {
        MapEntry *entry = &map->entries[i & (map->capacity - 1)];
        if (!entry->key || (entry->hash == hash && entry->key_size == key_size &&
                            (key_size == 0 || memcmp(entry->key, key, key_size) == 0)))
            return entry;
    }
}

static void grow(Context *ctx, Map *map) {
    Map grown = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 16};
    grown.entries = NEW_ARRAY(ctx, MapEntry, grown.capacity);
    for (size_t i = 0; i < map->capacity; i++) {
        const MapEntry *entry = &map->entries[i];
        if (entry->key)
            *find_slot(&grown, entry->key, entry->key_size, entry->hash) = *entry;
    }
    *map = grown;
}

void *map_get(const Map *map, const void *key, size_t key_size) {
    if (map->count == 0)
        return NULL;
    return (void *)find_slot(map, key, key_size, hash_bytes(0, key, key_size))->value;
}

void map_put(Context *ctx, Map *map, const void *key, size_t key_size, const void *value) {
    if (2 * map->count >= map->capacity)
        grow(ctx, map);
    uint64_t hash = hash_bytes(0, key, key_size);
    MapEntry *entry = find_slot(map, key, key_size, hash);
    if (!entry->key) {
        *entry = (MapEntry){context_copy(ctx, key, key_size), key_size, hash, NULL};
        map->count++;
    }
    entry->value = value;
}

void *map_get_name(const Map *map, const char *name) {
    return map_get(map, name, strlen(name));
}

void map_put_name(Context *ctx, Map *map, const char *name, const void *value) {
    map_put(ctx, map, name, strlen(name), value);
}
