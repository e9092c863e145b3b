#include "base/hash.h"

#include <string.h>

/* One-to-one in each argument, so that a single changed word always changes the hash. */
static uint64_t mix(uint64_t state, uint64_t word) {
    state = (state ^ word) * 0x9e3779b97f4a7c15U;
    state ^= state >> 32;
    state *= 0xd6e8feb86659fd93U;
    return state ^ (state >> 29);
}

uint64_t hash_bytes(uint64_t seed, const void *data, size_t size) {
    const unsigned char *bytes = data;
    uint64_t state = mix(seed, size);
    uint64_t word;
    for (; size >= sizeof word; size -= sizeof word, bytes += sizeof word) {
        memcpy(&word, bytes, sizeof word);
        state = mix(state, word);
    }
    word = 0;
    if (size)
        memcpy(&word, bytes, size);
    return mix(state, word);
}
