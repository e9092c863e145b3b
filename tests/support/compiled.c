#include "support/compiled.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/integer.h"
#include "driver/driver.h"
#include "interp/interp.h"
#include "runtime/pool.h"
#include "support/compare.h"

const char *runnable_target(Context *ctx, int position) {
    static const char *const names[] = {"x86-64-v4", "x86-64-v3", "aarch64", "generic"};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (target_runs_here(target_find(ctx, names[i])) && position-- == 0)
            return names[i];
    return NULL;
}

static void refuse_warnings(Context *ctx) {
    const char *compiler = getenv("CC");
    if (!compiler || !strstr(compiler, "-Werror"))
        setenv("CC",
               context_format(ctx, "%s -Wall -Wextra -Wpedantic -Wshadow -Werror",
                              compiler && *compiler ? compiler : "cc"),
               1);
}

const Bundle *compile_graph(Graph *graph, const char *target, int threads) {
    refuse_warnings(graph->ctx);
    const CompileOptions options = {.threads = threads, .target = target, .name = "tested"};
    return compile_and_load(graph->ctx, &(Source){.graph = graph}, &options);
}

Program *plan_graph(Graph *graph, const char *target, int threads) {
    const CompileOptions options = {.threads = threads, .target = target, .name = "tested"};
    Compilation compilation = {graph->ctx, &(Source){.graph = graph}, &options};
    pipeline_run(&compilation, STAGE_PROGRAM);
    return compilation.program;
}

typedef struct Fence {
    char *memory, *page;
} Fence;

static void remove_fence(void *data) {
    Fence *fence = data;
    mprotect(fence->page, 1, PROT_READ | PROT_WRITE);
    free(fence->memory);
}

void *fenced_alloc(Context *ctx, size_t bytes) {
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    size_t usable = (size_t)round_up((int64_t)bytes, (int64_t)page);
    Fence *fence = NEW(ctx, Fence);
    fence->memory = aligned_alloc(page, usable + page);
    if (!fence->memory)
        fail(ctx, TSM_NO_MEMORY, "out of memory");
    fence->page = fence->memory + usable;
    context_defer(ctx, remove_fence, fence);
    memset(fence->memory, 0xff, usable);
    mprotect(fence->page, 1, PROT_NONE);
    return fence->page - bytes;
}

void run_in_reverse(void *pool, void (*task)(void *closure, size_t index), void *closure,
                    size_t count) {
    if (pool)
        ++*(int *)pool;
    while (count-- > 0)
        task(closure, count);
}

Outcome run_fenced(Context *ctx, const Bundle *bundle, const Tensor *inputs,
                   tsb_parallel_for parallel_for, void *pool) {
    const tsb_model *model = bundle->model;
    tsb_tensor *given = NEW_ARRAY(ctx, tsb_tensor, model->input_count);
    for (size_t i = 0; i < model->input_count; i++) {
        size_t bytes = tensor_bytes(&inputs[i]);
        given[i].data = memcpy(fenced_alloc(ctx, bytes), inputs[i].data, bytes);
        given[i].sizes = context_copy(ctx, inputs[i].sizes.at, sizeof inputs[i].sizes.at);
    }
    Tensor *outputs = NEW_ARRAY(ctx, Tensor, model->output_count);
    tsb_tensor *taken = NEW_ARRAY(ctx, tsb_tensor, model->output_count);
    for (size_t i = 0; i < model->output_count; i++) {
        const tsb_port *port = model->outputs[i];
        outputs[i] = (Tensor){(DType)port->dtype, {.count = port->rank}};
        for (int axis = 0; axis < port->rank; axis++)
            outputs[i].sizes.at[axis] = port->max_sizes[axis];
        taken[i].data = fenced_alloc(ctx, tensor_bytes(&outputs[i]));
        taken[i].sizes = outputs[i].sizes.at;
        outputs[i].data = taken[i].data;
    }
    const tsb_call call = {sizeof call,
                           bundle->weights.data,
                           bundle->weights.size,
                           fenced_alloc(ctx, model->arena_bytes),
                           model->arena_bytes,
                           given,
                           taken,
                           parallel_for,
                           pool};
    tsb_status status = model->run(&call);
    for (size_t i = 0; i < model->input_count; i++)
        if (memcmp(given[i].data, inputs[i].data, tensor_bytes(&inputs[i])) != 0)
            fail(ctx, TSM_INTERNAL, "the call changed input %zu", i);
    return (Outcome){status, outputs};
}

static void destroy_pool(void *pool) {
    tsr_pool_destroy(pool);
}

void assert_compiles_right(Graph *graph, const Tensor *inputs, const char *target, int threads,
                           double tolerance, const char *what) {
    Context *ctx = graph->ctx;
    int count = graph->outputs.count;
    what = context_format(ctx, "%s, for %s on %d threads", what, target, threads);
    const Tensor *expected = interp_graph(graph, inputs);
    const char *subject = context_set_subject(ctx, what);
    const Bundle *bundle = compile_graph(graph, target, threads);
    context_set_subject(ctx, subject);
    Outcome serial = run_fenced(ctx, bundle, inputs, NULL, NULL);
    if (serial.status != TSB_OK)
        fail(ctx, TSM_INTERNAL, "%s: status %d", what, serial.status);
    assert_tensors_close(ctx, serial.outputs, expected, count, tolerance, what);
    if (threads == 1)
        return;
    tsr_pool *pool = tsr_pool_create((size_t)threads);
    Cleanup *cleanup = context_defer(ctx, destroy_pool, pool);
    Outcome threaded = run_fenced(ctx, bundle, inputs, tsr_pool_run, pool);
    cleanup_run(cleanup);
    assert_tensors_close(ctx, threaded.outputs, serial.outputs, count, 0, what);
}
