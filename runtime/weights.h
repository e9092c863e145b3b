/* The start of a weights file. The tensors follow, each at a multiple of TSB_ALIGNMENT. */
#ifndef TSR_WEIGHTS_H
#define TSR_WEIGHTS_H

#include <stdint.h>

#define TSR_WEIGHTS_MAGIC "TSMWGHT"
#define TSR_WEIGHTS_VERSION 1

/* Little-endian, 64 bytes. */
typedef struct tsr_weights_header {
    char magic[8];
    uint64_t version;
    uint64_t bytes;      /* of the whole file */
    uint64_t identifier; /* a hash of every tensor's place and content, which the code also holds */
    uint64_t unused[4];
} tsr_weights_header;

#endif
