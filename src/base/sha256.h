/* SHA-256, for names that must differ whenever their contents do. */
#ifndef BASE_SHA256_H
#define BASE_SHA256_H

#include <stddef.h>
#include <stdint.h>

typedef struct Sha256 {
    uint32_t state[8];
    uint64_t length;
    uint8_t block[64];
} Sha256;

/* Lower-case hexadecimal, terminated. */
typedef struct Digest {
    char hex[65];
} Digest;

Sha256 sha256_start(void);
void sha256_add(Sha256 *sha, const void *data, size_t size);
/* Adds the terminator too, so that consecutive strings cannot run together. */
void sha256_add_string(Sha256 *sha, const char *string);
Digest sha256_finish(Sha256 sha);

#endif
