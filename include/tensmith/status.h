/* Why a Tensmith call failed. */
#ifndef TENSMITH_STATUS_H
#define TENSMITH_STATUS_H

typedef enum tsm_status {
    TSM_OK = 0,
    TSM_INVALID = 1,     /* the input is malformed or does not match */
    TSM_UNSUPPORTED = 2, /* the input is valid, but Tensmith cannot compile it */
    TSM_LIMIT = 3,       /* a stated limit was missed */
    TSM_NO_MEMORY = 4,
    TSM_TOOLCHAIN = 5, /* the C compiler is missing or failed */
    TSM_IO = 6,        /* a file could not be read or written */
    TSM_INTERNAL = 7,  /* a fault in Tensmith */
    TSM_INCOMPLETE = 8 /* compiling needs a size or an input's value that has not been given */
} tsm_status;

#endif
