/* The program IR: buffers, and the steps that run kernels on them. It owns the threads. */
#ifndef LOOP_PROGRAM_H
#define LOOP_PROGRAM_H

#include "ir/graph.h"
#include "loop/kernel.h"
#include "target/target.h"

typedef enum Space {
    SPACE_INPUT,
    SPACE_OUTPUT,
    SPACE_WEIGHTS,
    SPACE_ARENA
} Space;

typedef struct Buffer {
    int id; /* its place in the program's list */
    Space space;
    Type type;
    const char *name; /* of a port */
    /* A port's position; otherwise bytes from the start of the weights file or the arena, which
     * the memory plan sets. */
    int64_t offset;
    const Value *constant; /* what a weight holds */
} Buffer;

typedef VEC(Buffer *) BufferList;

typedef struct Step {
    const char *name; /* of the source node */
    Kernel *kernel;
    BufferList buffers; /* one for each of the kernel's parameters */
    int64_t *starts; /* for each of those, the bytes before the element that the kernel calls 0 */
    int64_t parts[BOX_RANK]; /* how many boxes each axis is cut into, for the threads to share */
    double bytes;            /* read and written */
} Step;

typedef struct Program {
    Context *ctx;
    ExprPool *exprs;
    const Target *target;
    int threads;
    ExprList symbols; /* the sizes known only at run time; each is an axis of some input */
    BufferList buffers, inputs, outputs;
    VEC(Step) steps;

    /* Set by the memory plan. */
    int64_t scratch_bytes; /* each worker's; they lie at the start of the arena */
    int64_t arena_bytes, peak_live_bytes;
    int64_t weights_bytes; /* of the whole file */
} Program;

/* Every step with its kernel, for people to read. */
void program_print(Text *text, const Program *program);

#endif
