/* Checks the bundle that test_sizes.py makes: sizes in a range, a capacity and a growing state.
 * Every buffer has exactly the size that the plan gives, for a sanitizer to watch. */
#define _POSIX_C_SOURCE 200809L /* NOLINT(bugprone-reserved-identifier) */

#include <string.h>

#include "check.h"

enum {
    MOST = 16, /* of n; the state has room for 10 */
    FOUND = 1  /* the capacity's place among the dimensions */
};

typedef struct Stream {
    void *weights, *state;
    int64_t capacities[2];
    float total; /* the outputs of the last run that succeeded */
    int64_t found;
} Stream;

static void *allocate(size_t bytes) {
    void *memory;
    CHECK(posix_memalign(&memory, TSB_ALIGNMENT, bytes ? bytes : 1) == 0);
    return memory;
}

/* Each element is the size, so that a total shows which calls the state has kept. */
static tsb_tensor filled(int64_t *size) {
    float *data = allocate((size_t)*size * sizeof *data);
    for (int64_t i = 0; i < *size; i++)
        data[i] = (float)*size;
    return (tsb_tensor){data, size, NULL};
}

static tsb_status run(Stream *stream, int64_t x_size, int64_t mask_size) {
    const tsb_model *model = model_model();
    int64_t sizes[2] = {0};
    tsb_tensor inputs[] = {filled(&x_size), filled(&mask_size)};
    tsb_tensor outputs[] = {{&stream->total, NULL, NULL}, {NULL, sizes, NULL}};
    tsb_call call = {.size = sizeof call,
                     .weights = stream->weights,
                     .weights_bytes = model->weights_bytes,
                     .inputs = inputs,
                     .outputs = outputs,
                     .state = stream->state,
                     .state_bytes = model->state_bytes,
                     .capacities = stream->capacities};
    tsb_status planned = model->plan(&call, &call.arena_bytes);
    call.arena = allocate(call.arena_bytes);
    outputs[1].data = allocate((size_t)(sizes[0] * sizes[1]) * sizeof(int64_t));
    tsb_status status = model->run(&call);
    CHECK(planned == TSB_OK || planned == status);
    CHECK(call.arena_bytes <= model->arena_bytes);
    stream->found = sizes[1];
    free(call.arena);
    free(outputs[1].data);
    free(inputs[0].data);
    free(inputs[1].data);
    return status;
}

int main(int argc, char **argv) {
    CHECK(argc == 2);
    const tsb_model *model = model_model();
    CHECK(model->dimension_count == 2 && model->dimensions[FOUND]->is_capacity);
    Stream stream = {read_weights(argv[1], allocate(model->weights_bytes)),
                     memset(allocate(model->state_bytes), 0xff, model->state_bytes),
                     {0, 3},
                     0,
                     0};
    model->reset(stream.state);
    CHECK(run(&stream, 3, 3) == TSB_OK && stream.total == 9 && stream.found == 3);

    CHECK(run(&stream, MOST + 1, MOST + 1) == TSB_WRONG_SIZES);
    CHECK(run(&stream, 0, 0) == TSB_WRONG_SIZES);
    CHECK(run(&stream, 2, 3) == TSB_WRONG_SIZES);
    CHECK(run(&stream, 5, 5) == TSB_OVER_CAPACITY);
    CHECK(stream.capacities[FOUND] == 5);
    CHECK(run(&stream, 5, 5) == TSB_OK && stream.total == 34 && stream.found == 5);

    CHECK(run(&stream, 3, 3) == TSB_OVER_CAPACITY); /* the state's */
    CHECK(stream.capacities[FOUND] == 5);
    CHECK(run(&stream, 2, 2) == TSB_OK && stream.total == 38 && stream.found == 2);
    model->reset(stream.state);
    CHECK(run(&stream, 1, 1) == TSB_OK && stream.total == 1);
    free(stream.weights);
    free(stream.state);
    return 0;
}
