/* Why a Tensmith call failed. */
#ifndef TENSMITH_STATUS_H
#define TENSMITH_STATUS_H

typedef enum tsm_status {
    TSM_OK = 0,
    TSM_INVALID = 1,     /* the input is malformed or does not match */
    TSM_UNSUPPORTED = 2, /* the input is valid, but Tensmith cannot compile it */
    TSM_LIMIT = 3,       /* a stated limit was missed */
    TSM_NO_MEMORY = 4,
    TSM_TOOLCHAIN = 5,  /* the C compiler is missing or failed */
    TSM_IO = 6,         /* a file could not be read or written */
    TSM_INTERNAL = 7,   /* a fault in Tensmith */
    TSM_INCOMPLETE = 8, /* a size, a bound or an input's value is needed, and has not been given */
    TSM_MISFIT = 9      /* each size of a run is in its range, but an operator cannot take them */
} tsm_status;

#endif
