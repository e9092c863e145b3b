/* Places every buffer in the arena or in the weights file. */
#ifndef MEMORY_PLAN_H
#define MEMORY_PLAN_H

#include "loop/program.h"

/* Sets the buffers' offsets and the program's sizes. Weights lie in the order of the buffer list.
 */
void memory_plan(Program *program, bool reuses_buffers);

#endif
