/* The options that say what a model's inputs are: sizes, values and state. */
#include <inttypes.h>
#include <string.h>

#include "api/internal.h"

enum {
    LARGEST_EXAMPLE = 4096 /* in bytes. Of a larger one, only the sizes can matter */
};

/* Puts `pin` in the place of one that has the same `key`, or else at the end. */
#define REPLACE_OR_PUSH(ctx, list, key, pin)                                                       \
    do {                                                                                           \
        int place = 0;                                                                             \
        while (place < (list).count && strcmp((list).at[place].key, (pin).key) != 0)               \
            place++;                                                                               \
        if (place == (list).count)                                                                 \
            VEC_PUSH(ctx, list, pin);                                                              \
        (list).at[place] = (pin);                                                                  \
    } while (0)

static const char *copy_name(Context *ctx, const char *name, const char *argument) {
    api_require(ctx, name, argument);
    return context_strdup(ctx, name);
}

static void check_range(Context *ctx, const char *name, int64_t least, int64_t greatest) {
    if (least < 0)
        fail(ctx, TSM_INVALID, "'%s' cannot have the negative size %" PRId64, name, least);
    if (greatest < least)
        fail(ctx, TSM_INVALID, "'%s' cannot have the empty range %" PRId64 "..%" PRId64, name,
             least, greatest);
}

static void set_shape(Context *ctx, void *data) {
    const Setting *setting = data;
    ShapePin pin = {copy_name(ctx, setting->input, "input"), {(int)setting->rank}};
    if (setting->rank > MAX_RANK)
        fail(ctx, TSM_LIMIT, "'%s' cannot have %zu axes; the limit is %d", pin.input, setting->rank,
             MAX_RANK);
    for (size_t axis = 0; axis < setting->rank; axis++) {
        api_require(ctx, setting->sizes, "sizes");
        api_require(ctx, setting->greatest_sizes, "greatest");
        check_range(ctx, pin.input, setting->sizes[axis], setting->greatest_sizes[axis]);
        pin.sizes.at[axis] = setting->sizes[axis];
        pin.largest.at[axis] = setting->greatest_sizes[axis];
    }
    REPLACE_OR_PUSH(ctx, setting->options->pins.shapes, input, pin);
}

tsm_status tsm_options_set_shape_range(tsm_options *options, const char *input,
                                       const int64_t *least, const int64_t *greatest, size_t rank) {
    return api_set(
        options, set_shape,
        (Setting){.input = input, .sizes = least, .greatest_sizes = greatest, .rank = rank});
}

tsm_status tsm_options_set_shape(tsm_options *options, const char *input, const int64_t *sizes,
                                 size_t rank) {
    return tsm_options_set_shape_range(options, input, sizes, sizes, rank);
}

static void set_dim(Context *ctx, void *data) {
    const Setting *setting = data;
    DimPin pin = {copy_name(ctx, setting->text, "name"), setting->number, setting->greatest};
    check_range(ctx, pin.name, pin.size, pin.largest);
    REPLACE_OR_PUSH(ctx, setting->options->pins.dims, name, pin);
}

tsm_status tsm_options_set_dim_range(tsm_options *options, const char *name, int64_t least,
                                     int64_t greatest) {
    return api_set(options, set_dim, (Setting){name, least, greatest});
}

tsm_status tsm_options_set_dim(tsm_options *options, const char *name, int64_t size) {
    return tsm_options_set_dim_range(options, name, size, size);
}

static ValuePin copy_value(Context *ctx, const char *input, const tsm_tensor *value,
                           size_t most_bytes) {
    ValuePin pin = {copy_name(ctx, input, "input"), api_tensor(ctx, value)};
    size_t bytes = tensor_bytes(&pin.value);
    pin.value.data = bytes <= most_bytes ? context_copy(ctx, pin.value.data, bytes) : NULL;
    return pin;
}

static void set_constant(Context *ctx, void *data) {
    const Setting *setting = data;
    ValuePin pin = copy_value(ctx, setting->input, setting->tensor, SIZE_MAX);
    REPLACE_OR_PUSH(ctx, setting->options->pins.constants, input, pin);
}

tsm_status tsm_options_set_constant(tsm_options *options, const char *input,
                                    const tsm_tensor *value) {
    return api_set(options, set_constant, (Setting){.input = input, .tensor = value});
}

static void set_example(Context *ctx, void *data) {
    const Setting *setting = data;
    api_require(ctx, setting->tensor, "example");
    tsm_tensor example = *setting->tensor;
    example.data = example.data ? example.data : "";
    ValuePin pin =
        copy_value(ctx, setting->input, &example, setting->tensor->data ? LARGEST_EXAMPLE : 0);
    for (int axis = 0; setting->greatest_sizes && axis < pin.value.sizes.count; axis++)
        pin.largest.at[axis] = setting->greatest_sizes[axis];
    REPLACE_OR_PUSH(ctx, setting->options->pins.examples, input, pin);
}

tsm_status tsm_options_set_example(tsm_options *options, const char *input,
                                   const tsm_tensor *example, const int64_t *greatest) {
    return api_set(options, set_example,
                   (Setting){.input = input, .tensor = example, .greatest_sizes = greatest});
}

static void set_state(Context *ctx, void *data) {
    const Setting *setting = data;
    StatePin pin = {copy_name(ctx, setting->text, "output"),
                    copy_name(ctx, setting->input, "input")};
    REPLACE_OR_PUSH(ctx, setting->options->pins.states, input, pin);
}

tsm_status tsm_options_set_state(tsm_options *options, const char *output, const char *input) {
    return api_set(options, set_state, (Setting){output, .input = input});
}

static void set_open_bound(Context *ctx, void *data) {
    const Setting *setting = data;
    if (setting->number < 1)
        fail(ctx, TSM_INVALID, "the open bound cannot be %" PRId64, setting->number);
    setting->options->pins.open_bound = setting->number;
}

tsm_status tsm_options_set_open_bound(tsm_options *options, int64_t bound) {
    return api_set(options, set_open_bound, (Setting){.number = bound});
}
