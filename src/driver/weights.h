/* Writes a planned program's weights file. */
#ifndef DRIVER_WEIGHTS_H
#define DRIVER_WEIGHTS_H

#include "loop/program.h"

/* Holds one tensor in memory at a time. Returns the file's identifier. */
uint64_t weights_write(const Program *program, const char *path);

#endif
