#include "memory/plan.h"

#include <stdlib.h>

#include "base/integer.h"
#include "runtime/parallel.h"
#include "runtime/weights.h"

/* A buffer of the arena, alive from its first step to its last, both included. */
typedef struct Lifetime {
    Buffer *buffer;
    int first, last;
    int64_t bytes;
} Lifetime;

typedef VEC(Lifetime) Lifetimes;

static int64_t aligned_bytes(const Buffer *buffer) {
    return round_up(type_max_bytes(&buffer->type), TSB_ALIGNMENT);
}

static void place_weights(Program *program) {
    program->weights_bytes = sizeof(tsr_weights_header);
    for (int i = 0; i < program->buffers.count; i++) {
        Buffer *buffer = program->buffers.at[i];
        if (buffer->space == SPACE_WEIGHTS) {
            buffer->offset = program->weights_bytes;
            program->weights_bytes += aligned_bytes(buffer);
        }
    }
}

static int64_t worker_scratch(const Program *program) {
    int64_t bytes = 0;
    for (int i = 0; i < program->steps.count; i++)
        bytes = max_i64(bytes, program->steps.at[i].kernel->scratch_bytes);
    return round_up(bytes, TSB_ALIGNMENT) + (program->threads > 1 ? TSR_QUEUE_BYTES : 0);
}

static Lifetimes find_lifetimes(const Program *program) {
    Lifetimes lifetimes = {0};
    int *positions = NEW_ARRAY(program->ctx, int, program->buffers.count); /* from 1 */
    for (int time = 0; time < program->steps.count; time++) {
        const BufferList *used = &program->steps.at[time].buffers;
        for (int i = 0; i < used->count; i++) {
            Buffer *buffer = used->at[i];
            if (buffer->space != SPACE_ARENA)
                continue;
            if (!positions[buffer->id]) {
                VEC_PUSH(program->ctx, lifetimes,
                         ((Lifetime){buffer, time, time, aligned_bytes(buffer)}));
                positions[buffer->id] = lifetimes.count;
            }
            lifetimes.at[positions[buffer->id] - 1].last = time;
        }
    }
    return lifetimes;
}

static int64_t peak_live_bytes(const Program *program, const Lifetimes *lifetimes) {
    int64_t *changes = NEW_ARRAY(program->ctx, int64_t, program->steps.count + 1);
    for (int i = 0; i < lifetimes->count; i++) {
        changes[lifetimes->at[i].first] += lifetimes->at[i].bytes;
        changes[lifetimes->at[i].last + 1] -= lifetimes->at[i].bytes;
    }
    int64_t live = 0;
    int64_t peak = 0;
    for (int time = 0; time < program->steps.count; time++) {
        live += changes[time];
        peak = max_i64(peak, live);
    }
    return peak;
}

static int larger_first(const void *left, const void *right) {
    const Lifetime *a = left;
    const Lifetime *b = right;
    return a->bytes != b->bytes ? (a->bytes < b->bytes ? 1 : -1) : a->buffer->id - b->buffer->id;
}

/* The start of the tightest gap that holds `next`, among buffers in order of offset. */
static int64_t best_gap(const Lifetime *placed, int count, const Lifetime *next, int64_t floor) {
    int64_t best = -1;
    int64_t best_bytes = INT64_MAX;
    for (int i = 0; i < count; i++) {
        if (placed[i].last < next->first || placed[i].first > next->last)
            continue;
        int64_t gap = placed[i].buffer->offset - floor;
        if (gap >= next->bytes && gap < best_bytes) {
            best = floor;
            best_bytes = gap;
        }
        floor = max_i64(floor, placed[i].buffer->offset + placed[i].bytes);
    }
    return best >= 0 ? best : floor;
}

/* Largest first. Returns the end of the highest buffer. */
static int64_t place_in_arena(Lifetimes *lifetimes, int64_t floor) {
    int64_t top = floor;
    if (lifetimes->count > 1)
        qsort(lifetimes->at, (size_t)lifetimes->count, sizeof *lifetimes->at, larger_first);
    for (int count = 0; count < lifetimes->count; count++) {
        Lifetime next = lifetimes->at[count];
        next.buffer->offset = best_gap(lifetimes->at, count, &next, floor);
        top = max_i64(top, next.buffer->offset + next.bytes);
        int position = count; /* the placed ones are kept in order of offset */
        for (; position > 0 && lifetimes->at[position - 1].buffer->offset > next.buffer->offset;
             position--)
            lifetimes->at[position] = lifetimes->at[position - 1];
        lifetimes->at[position] = next;
    }
    return top;
}

void memory_plan(Program *program) {
    place_weights(program);
    program->scratch_bytes = worker_scratch(program);
    int64_t all_scratch = program->scratch_bytes * program->threads;
    Lifetimes lifetimes = find_lifetimes(program);
    program->peak_live_bytes = all_scratch + peak_live_bytes(program, &lifetimes);
    program->arena_bytes = place_in_arena(&lifetimes, all_scratch);
}
