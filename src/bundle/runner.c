#include "bundle/runner.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/pool.h"

/* One more in the child of each fork. Only the forking thread lives on there, so a session that was
 * taken in an earlier generation is idle, and a pool that was made in one has lost its threads. */
static atomic_uint generation = 1;
static pthread_once_t fork_handler_once = PTHREAD_ONCE_INIT;

typedef struct Slot {
    Session session; /* first, so that a session is its slot */
    struct Slot *next;
    atomic_uint taken_in; /* a generation, or 0 */
    unsigned pool_made_in;
    tsb_tensor tensors[];
} Slot;

struct Runner {
    const Bundle *bundle;
    size_t threads;
    _Atomic(Slot *) slots; /* only ever grows */
};

static void start_generation(void) {
    generation++;
}

static void install_fork_handler(void) {
    pthread_atfork(NULL, NULL, start_generation);
}

static void free_slots(void *data) {
    Runner *runner = data;
    for (Slot *slot = runner->slots, *next; slot; slot = next) {
        next = slot->next;
        tsr_pool_destroy(slot->session.call.pool);
        free(slot->session.call.arena);
        free(slot);
    }
}

Runner *runner_create(Context *ctx, const Bundle *bundle, size_t threads) {
    size_t most = bundle->model->max_threads;
    if (threads > most)
        fail(ctx, TSM_INVALID,
             "the bundle '%s' was compiled for at most %zu thread%s; compile the model "
             "again with --threads %zu",
             bundle->name, most, most == 1 ? "" : "s", threads);
    pthread_once(&fork_handler_once, install_fork_handler);
    Runner *runner = NEW(ctx, Runner);
    runner->bundle = bundle;
    runner->threads = threads ? threads : most;
    context_defer(ctx, free_slots, runner);
    return runner;
}

const tsb_model *runner_model(const Runner *runner) {
    return runner->bundle->model;
}

size_t runner_threads(const Runner *runner) {
    return runner->threads;
}

static Slot *add_slot(Runner *runner, unsigned now) {
    const tsb_model *model = runner_model(runner);
    Slot *slot =
        calloc(1, sizeof *slot + (model->input_count + model->output_count) * sizeof(tsb_tensor));
    void *arena;
    if (!slot ||
        posix_memalign(&arena, TSB_ALIGNMENT, model->arena_bytes ? model->arena_bytes : 1) != 0) {
        free(slot);
        return NULL;
    }
    Session *session = &slot->session;
    session->inputs = slot->tensors;
    session->outputs = slot->tensors + model->input_count;
    session->call = (tsb_call){.size = sizeof(tsb_call),
                               .weights = runner->bundle->weights.data,
                               .weights_bytes = runner->bundle->weights.size,
                               .arena = arena,
                               .arena_bytes = model->arena_bytes,
                               .inputs = session->inputs,
                               .outputs = session->outputs,
                               .parallel_for = runner->threads > 1 ? tsr_pool_run : NULL,
                               .threads = runner->threads};
    atomic_init(&slot->taken_in, now);
    slot->next = runner->slots;
    while (!atomic_compare_exchange_weak(&runner->slots, &slot->next, slot)) {
    }
    return slot;
}

static Slot *take_idle_slot(Runner *runner, unsigned now) {
    for (Slot *slot = runner->slots; slot; slot = slot->next) {
        unsigned seen = atomic_load_explicit(&slot->taken_in, memory_order_relaxed);
        if (seen != now && atomic_compare_exchange_strong(&slot->taken_in, &seen, now))
            return slot;
    }
    return NULL;
}

static bool renew_pool(Slot *slot, unsigned now) {
    tsb_call *call = &slot->session.call;
    tsr_pool *lost = call->pool;
    call->pool = NULL; /* before it is freed, in case of another fork */
    tsr_pool_destroy(lost);
    call->pool = tsr_pool_create(call->threads);
    if (call->pool)
        slot->pool_made_in = now;
    return call->pool;
}

Session *runner_take(Runner *runner) {
    unsigned now = generation;
    Slot *slot = take_idle_slot(runner, now);
    if (!slot)
        slot = add_slot(runner, now);
    if (!slot)
        return NULL;
    if (runner->threads > 1 && slot->pool_made_in != now && !renew_pool(slot, now)) {
        session_release(&slot->session);
        return NULL;
    }
    return &slot->session;
}

void session_release(Session *session) {
    atomic_store_explicit(&((Slot *)session)->taken_in, 0, memory_order_release);
}

_Noreturn void runner_fail(Context *ctx, const Runner *runner, tsb_status status) {
    switch (status) {
    case TSB_NO_MEMORY:
        fail(ctx, TSM_NO_MEMORY, "out of memory (a run needs an arena of %zu bytes)",
             runner_model(runner)->arena_bytes);
    case TSB_BAD_INDEX:
        fail(ctx, TSM_INVALID,
             "an index is out of range; check the inputs that hold indices or token ids");
    case TSB_WRONG_SIZES: fail(ctx, TSM_INVALID, "an input has sizes that the model does not take");
    case TSB_WRONG_WEIGHTS:
        fail(ctx, TSM_INVALID,
             "the weights file was overwritten while in use; load the bundle again");
    default: fail(ctx, TSM_INTERNAL, "the bundle refused a call with status %d", (int)status);
    }
}

static void release_session(void *session) {
    session_release(session);
}

static tsb_tensor copy_input(Context *ctx, const Tensor *input) {
    return (tsb_tensor){context_copy(ctx, input->data, tensor_bytes(input)),
                        context_copy(ctx, input->sizes.at, sizeof input->sizes.at)};
}

static tsb_tensor create_output(Context *ctx, const tsb_port *port, Tensor *output) {
    *output = (Tensor){.dtype = (DType)port->dtype, .sizes.count = port->rank};
    for (int axis = 0; axis < port->rank; axis++)
        output->sizes.at[axis] = port->max_sizes[axis];
    void *data = context_alloc(ctx, tensor_bytes(output), 1);
    output->data = data;
    return (tsb_tensor){data, output->sizes.at};
}

PreparedRun runner_prepare(Context *ctx, Runner *runner, const Tensor *inputs) {
    const tsb_model *model = runner_model(runner);
    Session *session = runner_take(runner);
    if (!session)
        runner_fail(ctx, runner, TSB_NO_MEMORY);
    PreparedRun run = {runner, session->call,
                       .release = context_defer(ctx, release_session, session)};
    run.outputs = NEW_ARRAY(ctx, Tensor, model->output_count);
    for (size_t i = 0; i < model->input_count; i++)
        session->inputs[i] = copy_input(ctx, &inputs[i]);
    for (size_t i = 0; i < model->output_count; i++)
        session->outputs[i] = create_output(ctx, model->outputs[i], &run.outputs[i]);
    return run;
}

void prepared_run(Context *ctx, const PreparedRun *run) {
    tsb_status status = runner_model(run->runner)->run(&run->call);
    if (status != TSB_OK)
        runner_fail(ctx, run->runner, status);
}

Tensor *runner_evaluate(Context *ctx, Runner *runner, const Tensor *inputs) {
    PreparedRun run = runner_prepare(ctx, runner, inputs);
    prepared_run(ctx, &run);
    cleanup_run(run.release);
    return run.outputs;
}
