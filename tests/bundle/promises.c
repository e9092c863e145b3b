/* Checks what every bundle promises, on one named "model" with a float input and a float output.
 * The arguments are its weights file, and another model's of the same size. */
#include <pthread.h>
#include <string.h>

#include "check.h"

enum {
    GUARD_BYTES = 2 * TSB_ALIGNMENT,
    FILLER = 0xff /* four of these make a NaN */
};

/* Aligned, and followed by guard bytes. */
static unsigned char *allocate(size_t bytes) {
    size_t size = (bytes / TSB_ALIGNMENT + 1) * TSB_ALIGNMENT + GUARD_BYTES;
    unsigned char *memory = aligned_alloc(TSB_ALIGNMENT, size);
    CHECK(memory != NULL);
    return memset(memory, FILLER, size);
}

static void release(void *memory, size_t bytes) {
    for (size_t i = 0; i < GUARD_BYTES; i++)
        CHECK(((unsigned char *)memory)[bytes + i] == FILLER);
    free(memory);
}

static size_t port_bytes(const tsb_port *port) {
    size_t bytes = sizeof(float);
    for (int axis = 0; axis < port->rank; axis++)
        bytes *= (size_t)port->max_sizes[axis];
    return bytes;
}

typedef struct Job {
    tsb_call call;
    tsb_tensor input, output;
    size_t input_bytes, output_bytes;
    unsigned char *expected; /* from a serial run on a zeroed arena */
    pthread_t thread;
} Job;

static float input_element(size_t index, size_t seed) {
    return (float)((index + seed) * 37 % 101) / 50 - 1;
}

static void job_start(Job *job, const void *weights, size_t seed) {
    const tsb_model *model = model_model();
    *job = (Job){.input_bytes = port_bytes(model->inputs[0]),
                 .output_bytes = port_bytes(model->outputs[0])};
    job->input.data = allocate(job->input_bytes);
    job->output.data = allocate(job->output_bytes);
    for (size_t i = 0; i < job->input_bytes / sizeof(float); i++)
        ((float *)job->input.data)[i] = input_element(i, seed);
    job->call = (tsb_call){.size = sizeof(tsb_call),
                           .weights = weights,
                           .weights_bytes = model->weights_bytes,
                           .arena = memset(allocate(model->arena_bytes), 0, model->arena_bytes),
                           .arena_bytes = model->arena_bytes,
                           .inputs = &job->input,
                           .outputs = &job->output};
    CHECK(model->run(&job->call) == TSB_OK);
    job->expected = memcpy(allocate(job->output_bytes), job->output.data, job->output_bytes);
}

static void job_end(Job *job, size_t seed) {
    for (size_t i = 0; i < job->input_bytes / sizeof(float); i++)
        CHECK(((float *)job->input.data)[i] == input_element(i, seed));
    release(job->input.data, job->input_bytes);
    release(job->output.data, job->output_bytes);
    release(job->call.arena, job->call.arena_bytes);
    free(job->expected);
}

static void check_same_bits_from_a_dirty_arena(const Job *job) {
    memset(job->call.arena, FILLER, job->call.arena_bytes);
    memset(job->output.data, FILLER, job->output_bytes);
    CHECK(model_model()->run(&job->call) == TSB_OK);
    CHECK(memcmp(job->output.data, job->expected, job->output_bytes) == 0);
}

static void in_reverse(void *most_tasks, void (*task)(void *closure, size_t index), void *closure,
                       size_t count) {
    if (count > *(size_t *)most_tasks)
        *(size_t *)most_tasks = count;
    while (count > 0)
        task(closure, --count);
}

static void check_a_callers_parallel_for(Job job) {
    for (size_t threads = 2; threads <= model_model()->max_threads; threads++) {
        size_t most_tasks = 0;
        job.call.parallel_for = in_reverse;
        job.call.pool = &most_tasks;
        job.call.threads = threads;
        check_same_bits_from_a_dirty_arena(&job);
        CHECK(most_tasks > 1 && most_tasks <= threads);
    }
}

static void *run_often(void *job) {
    for (int i = 0; i < 100; i++)
        check_same_bits_from_a_dirty_arena(job);
    return NULL;
}

static void check_two_threads(Job *jobs) {
    CHECK(memcmp(jobs[0].expected, jobs[1].expected, jobs[0].output_bytes) != 0);
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&jobs[i].thread, NULL, run_often, &jobs[i]) == 0);
    for (int i = 0; i < 2; i++)
        pthread_join(jobs[i].thread, NULL);
}

static void check_refusals(const tsb_call *good, const void *foreign_weights) {
    tsb_call calls[] = {*good, *good, *good, *good, *good};
    calls[0].weights = foreign_weights;
    calls[1].weights_bytes--;
    calls[2].arena_bytes--;
    calls[3].arena = (char *)good->arena + TSB_ALIGNMENT / 2;
    calls[4].size = 0;
    const tsb_status expected[] = {TSB_WRONG_WEIGHTS, TSB_WRONG_WEIGHTS, TSB_SHORT_ARENA,
                                   TSB_MISALIGNED, TSB_BAD_CALL};
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        CHECK(model_model()->run(&calls[i]) == expected[i]);
}

int main(int argc, char **argv) {
    CHECK(argc == 3);
    void *weights = read_weights(argv[1], allocate(model_model()->weights_bytes));
    void *foreign_weights = read_weights(argv[2], allocate(model_model()->weights_bytes));
    Job jobs[2];
    for (size_t i = 0; i < 2; i++)
        job_start(&jobs[i], weights, i);
    check_same_bits_from_a_dirty_arena(&jobs[0]);
    check_a_callers_parallel_for(jobs[0]);
    check_two_threads(jobs);
    check_refusals(&jobs[0].call, foreign_weights);
    for (size_t i = 0; i < 2; i++)
        job_end(&jobs[i], i);
    free(weights);
    free(foreign_weights);
    return 0;
}
