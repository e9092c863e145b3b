#include "memory/plan.h"

#include <stdlib.h>

#include "memory/lifetimes.h"
#include "runtime/parallel.h"
#include "runtime/weights.h"

/* One after another. Returns their end. */
static int64_t place_in_row(Program *program, Space space, int64_t end) {
    for (int i = 0; i < program->buffers.count; i++) {
        Buffer *buffer = program->buffers.at[i];
        if (buffer->space == space) {
            buffer->offset = end;
            end += aligned_bytes(buffer);
        }
    }
    return end;
}

static int64_t worker_scratch(const Program *program) {
    int64_t bytes = 0;
    for (int i = 0; i < program->steps.count; i++)
        bytes = max_i64(bytes, program->steps.at[i].kernel->scratch_bytes);
    return round_up(bytes, TSB_ALIGNMENT) + (program->threads > 1 ? TSR_QUEUE_BYTES : 0);
}

static int64_t peak_live_bytes(const Program *program, const Lifetimes *lifetimes) {
    int64_t *changes = NEW_ARRAY(program->ctx, int64_t, count_moments(program) + 1);
    for (int i = 0; i < lifetimes->count; i++) {
        changes[lifetimes->at[i].first] += lifetimes->at[i].bytes;
        changes[lifetimes->at[i].last + 1] -= lifetimes->at[i].bytes;
    }
    int64_t live = 0;
    int64_t peak = 0;
    for (int time = 0; time < count_moments(program); time++) {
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

static bool overlap_in_time(const Lifetime *a, const Lifetime *b) {
    return a->first <= b->last && b->first <= a->last;
}

/* The start of the tightest gap that holds `next`, among buffers in order of offset. */
static int64_t best_gap(const Lifetime *placed, int count, const Lifetime *next, int64_t floor) {
    int64_t best = -1;
    int64_t best_bytes = INT64_MAX;
    for (int i = 0; i < count; i++) {
        if (!overlap_in_time(&placed[i], next))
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

/* Smaller sizes keep the order of the buffers, and close the gaps. */
static void stack_buffers(Program *program, const Lifetimes *placed) {
    for (int i = 0; i < placed->count; i++) {
        Buffer *buffer = placed->at[i].buffer;
        buffer->level = i;
        VEC_PUSH(program->ctx, program->stack, buffer);
        for (int k = 0; k < i && placed->at[i].bytes > 0; k++)
            if (placed->at[k].bytes > 0 && overlap_in_time(&placed->at[k], &placed->at[i]))
                VEC_PUSH(program->ctx, buffer->under, placed->at[k].buffer);
    }
}

void memory_plan(Program *program, bool reuses_buffers) {
    program->weights_bytes = place_in_row(program, SPACE_WEIGHTS, sizeof(tsr_weights_header));
    program->state_bytes = place_in_row(program, SPACE_STATE, 0);
    program->scratch_bytes = worker_scratch(program);
    int64_t all_scratch = program->scratch_bytes * program->threads;
    Lifetimes lifetimes = find_lifetimes(program);
    program->peak_live_bytes = all_scratch + peak_live_bytes(program, &lifetimes);
    for (int i = 0; i < lifetimes.count && !reuses_buffers; i++)
        lifetimes.at[i].first = 0;
    program->arena_bytes = place_in_arena(&lifetimes, all_scratch);
    if (program->dimensions.count > 0)
        stack_buffers(program, &lifetimes);
}
