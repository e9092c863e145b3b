#include "bundle/state_block.h"

#include <stdatomic.h>
#include <string.h>
#include <time.h>

#include "base/integer.h"
#include "bundle/generation.h"
#include "ir/dtype.h"

enum {
    WAIT_NANOSECONDS = 20000
};

struct StateBlock {
    const tsb_model *model;
    char *data;
    atomic_uint taken_in; /* a generation, or 0 */
    bool is_torn;
};

StateBlock *state_block_create(Context *ctx, const tsb_model *model) {
    generation_start_counting();
    StateBlock *block = NEW(ctx, StateBlock);
    block->model = model;
    block->data = heap_alloc(ctx, model->state_bytes);
    model->reset(block->data);
    return block;
}

const tsb_model *state_block_model(const StateBlock *block) {
    return block->model;
}

/* Not a mutex, which a fork could leave locked. */
void *state_block_take(StateBlock *block) {
    unsigned now = generation_now(), before;
    while ((before = atomic_exchange(&block->taken_in, now)) == now)
        nanosleep(&(struct timespec){0, WAIT_NANOSECONDS}, NULL);
    block->is_torn |= before != 0;
    return block->is_torn ? NULL : block->data;
}

void state_block_release(StateBlock *block) {
    atomic_store_explicit(&block->taken_in, 0, memory_order_release);
}

static void clear(StateBlock *block) {
    block->model->reset(block->data);
    block->is_torn = false;
}

void state_block_reset(StateBlock *block) {
    state_block_take(block);
    clear(block);
    state_block_release(block);
}

static const tsb_port *find_alike(const tsb_model *model, const tsb_port *port) {
    for (size_t i = 0; i < model->state_count; i++) {
        const tsb_port *other = model->states[i];
        if (strcmp(other->name, port->name) == 0 && other->dtype == port->dtype &&
            other->rank == port->rank)
            return other;
    }
    return NULL;
}

static size_t bytes_from_axis(const tsb_port *port, int first) {
    size_t bytes = dtype_size((DType)port->dtype);
    for (int axis = first; axis < port->rank; axis++)
        bytes *= (size_t)port->max_sizes[axis];
    return bytes;
}

static void copy_corner(char *to, const tsb_port *to_port, const char *from,
                        const tsb_port *from_port, int axis) {
    bool is_alike = true;
    for (int inner = axis; inner < to_port->rank; inner++)
        is_alike &= to_port->max_sizes[inner] == from_port->max_sizes[inner];
    if (is_alike) {
        memcpy(to, from, bytes_from_axis(to_port, axis));
        return;
    }
    size_t count = (size_t)min_i64(to_port->max_sizes[axis], from_port->max_sizes[axis]);
    for (size_t i = 0; i < count; i++)
        copy_corner(to + i * bytes_from_axis(to_port, axis + 1), to_port,
                    from + i * bytes_from_axis(from_port, axis + 1), from_port, axis + 1);
}

static void copy_ports(StateBlock *to, const StateBlock *from) {
    clear(to);
    for (size_t i = 0; i < to->model->state_count; i++) {
        const tsb_port *port = to->model->states[i], *source = find_alike(from->model, port);
        copy_corner(to->data + port->state_offset, port, from->data + source->state_offset, source,
                    0);
    }
}

void state_block_copy(Context *ctx, StateBlock *to, StateBlock *from) {
    bool is_alike = to->model->state_count == from->model->state_count;
    for (size_t i = 0; is_alike && i < to->model->state_count; i++)
        is_alike = find_alike(from->model, to->model->states[i]);
    if (!is_alike)
        fail(ctx, TSM_INVALID, "the two states belong to models that keep different tensors");
    if (to == from)
        return;
    bool is_first = (uintptr_t)to < (uintptr_t)from; /* one order, so that no two copies deadlock */
    state_block_take(is_first ? to : from);
    state_block_take(is_first ? from : to);
    bool is_torn = from->is_torn;
    if (!is_torn)
        copy_ports(to, from);
    state_block_release(to);
    state_block_release(from);
    if (is_torn)
        fail(ctx, TSM_INVALID, TORN_STATE_MESSAGE);
}
