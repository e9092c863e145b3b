/* When each buffer of the arena is alive. Time counts the program's steps and controls. */
#ifndef MEMORY_LIFETIMES_H
#define MEMORY_LIFETIMES_H

#include "base/integer.h"
#include "loop/program.h"
#include "runtime/bundle.h"

typedef struct Lifetime {
    Buffer *buffer;
    int first, last; /* both included */
    int64_t bytes;
} Lifetime;

typedef VEC(Lifetime) Lifetimes;

Lifetimes find_lifetimes(const Program *program);

static inline int count_moments(const Program *program) {
    return program->steps.count + program->controls.count;
}

/* At the largest sizes. */
static inline int64_t aligned_bytes(const Buffer *buffer) {
    return round_up(type_max_bytes(&buffer->type), TSB_ALIGNMENT);
}

#endif
