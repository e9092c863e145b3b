#include "tensors.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void *grow(void *items, size_t count, size_t size) {
    void *grown = realloc(items, (count + 1) * size);
    if (!grown)
        exit_failed("out of memory");
    return grown;
}

void tensors_add(Tensors *tensors, tsm_tensor *tensor) {
    tensors->at = grow(tensors->at, tensors->count, sizeof *tensors->at);
    tensors->owners = grow(tensors->owners, tensors->count, sizeof *tensors->owners);
    tensors->at[tensors->count] = *tensor;
    tensors->owners[tensors->count++] = tensor;
}

void tensors_free(Tensors *tensors) {
    for (size_t i = 0; i < tensors->count; i++)
        tsm_free(tensors->owners[i]);
    free(tensors->owners);
    free(tensors->at);
}

static char *input_names(const tsm_model *model) {
    char *names = format_text("%s", tsm_model_input_count(model) ? "" : "none");
    for (size_t i = 0; i < tsm_model_input_count(model); i++) {
        char *longer =
            format_text("%s%s'%s'", names, i ? ", " : "", tsm_model_input(model, i)->name);
        free(names);
        names = longer;
    }
    return names;
}

/* Names and paths may both hold '=', so the longest name that starts the word wins. Returns the
 * file, or NULL if the word names no input. */
static const char *split_named(const tsm_model *model, const char *word, size_t *index) {
    const char *file = NULL;
    for (size_t i = 0; i < tsm_model_input_count(model); i++) {
        const char *name = tsm_model_input(model, i)->name;
        size_t length = strlen(name);
        if (strncmp(word, name, length) == 0 && word[length] == '=' &&
            (!file || word + length >= file)) {
            file = word + length + 1;
            *index = i;
        }
    }
    return file;
}

static void assign_named(const Arguments *arguments, const tsm_model *model, const char **files) {
    for (size_t i = 0, index; i < arguments->input_count; i++) {
        const char *word = arguments->inputs[i], *file = split_named(model, word, &index);
        if (file && files[index])
            exit_usage(arguments->command, "input '%s' is given twice",
                       tsm_model_input(model, index)->name);
        if (file)
            files[index] = file;
        else if (strchr(word, '=') && access(word, F_OK) != 0)
            exit_failed("the model has no input named '%.*s'; its inputs are %s",
                        (int)strcspn(word, "="), word, input_names(model));
    }
}

static void assign_in_order(const Arguments *arguments, const tsm_model *model,
                            const char **files) {
    for (size_t i = 0, next = 0, index; i < arguments->input_count; i++) {
        if (split_named(model, arguments->inputs[i], &index))
            continue;
        while (next < tsm_model_input_count(model) && files[next])
            next++;
        if (next == tsm_model_input_count(model))
            exit_failed("no input is left for the file '%s'; the model's inputs are %s",
                        arguments->inputs[i], input_names(model));
        files[next] = arguments->inputs[i];
    }
}

/* Otherwise --mean on a .npy file would be ignored in silence. */
static void check_image_flags_apply(const Arguments *arguments) {
    static const char *const tensor_suffixes[] = {".npy", ".pb", ".raw", ".bin"};
    size_t tensor_files = 0;
    for (size_t i = 0; i < arguments->input_count; i++)
        for (size_t k = 0; k < sizeof tensor_suffixes / sizeof *tensor_suffixes; k++)
            tensor_files += has_suffix(arguments->inputs[i], tensor_suffixes[k]);
    if (arguments->image_flag && tensor_files == arguments->input_count)
        exit_usage(arguments->command, "--%s is for JPEG and PNG inputs, and there is none",
                   arguments->image_flag);
}

/* The inputs that have been made so far; NULL for the others. */
typedef struct Reading {
    const Arguments *arguments;
    const tsm_model *model;
    tsm_tensor **tensors;
} Reading;

/* Returns the size that an input has given the dimension; -2 if none has it, and -1 if those that
 * have it are still to be made. */
static int64_t size_in_inputs(const Reading *reading, const char *dimension) {
    int64_t size = -2;
    for (size_t i = 0; i < tsm_model_input_count(reading->model) && size < 0; i++) {
        const tsm_port *port = tsm_model_input(reading->model, i);
        const tsm_tensor *tensor = reading->tensors[i];
        for (size_t axis = 0; axis < port->rank; axis++)
            if (port->dimensions[axis] && strcmp(port->dimensions[axis], dimension) == 0)
                size = tensor && tensor->rank == port->rank ? tensor->sizes[axis] : -1;
    }
    return size;
}

/* Negative if nothing has chosen it. */
static int64_t chosen_size(const Reading *reading, const char *dimension) {
    for (size_t i = reading->arguments->size_count; i-- > 0;)
        if (strcmp(reading->arguments->sizes[i].name, dimension) == 0)
            return reading->arguments->sizes[i].size;
    return size_in_inputs(reading, dimension);
}

static void make_input(const Reading *reading, size_t index, const char *file) {
    tsm_port port = *tsm_model_input(reading->model, index);
    int64_t *least = allocate(2 * port.rank, sizeof *least), *greatest = least + port.rank;
    for (size_t axis = 0; axis < port.rank; axis++) {
        int64_t size = port.dimensions[axis] ? chosen_size(reading, port.dimensions[axis]) : -1;
        least[axis] = size < 0 ? port.least_sizes[axis] : size;
        greatest[axis] = size < 0 ? port.sizes[axis] : size;
    }
    port.least_sizes = least;
    port.sizes = greatest;
    const Arguments *arguments = reading->arguments;
    check(file ? tsm_tensor_read(file, &port, arguments->preparation, &reading->tensors[index])
               : tsm_tensor_random(&port, arguments->seed << 32 | index, &reading->tensors[index]));
    free(least);
}

static void check_sizes_were_used(const Reading *reading) {
    for (size_t i = 0; i < reading->arguments->size_count; i++) {
        const char *name = reading->arguments->sizes[i].name;
        int64_t size = size_in_inputs(reading, name);
        if (size == -2)
            exit_failed(
                "--at: no input has a dimension '%s' with a range; `tensmith inspect` lists them",
                name);
        if (size >= 0 && size != chosen_size(reading, name))
            exit_failed("--at: a file gives dimension '%s' the size %" PRId64, name, size);
    }
}

Tensors inputs_read(const Arguments *arguments, const tsm_model *model, bool allows_random) {
    size_t count = tsm_model_input_count(model);
    const char **files = allocate(count, sizeof *files);
    check_image_flags_apply(arguments);
    assign_named(arguments, model, files);
    assign_in_order(arguments, model, files);
    Reading reading = {arguments, model, allocate(count, sizeof(tsm_tensor *))};
    for (size_t i = 0; i < count; i++) {
        const char *name = tsm_model_input(model, i)->name;
        if (files[i])
            make_input(&reading, i, files[i]);
        else if (!allows_random)
            exit_failed("input '%s' has no file; give it one with -i %s=FILE", name, name);
    }
    Tensors inputs = {0};
    for (size_t i = 0; i < count; i++) {
        if (!files[i])
            make_input(&reading, i, NULL);
        tensors_add(&inputs, reading.tensors[i]);
    }
    check_sizes_were_used(&reading);
    free(reading.tensors);
    free(files);
    return inputs;
}

void print_tensor(const char *role, const char *name, const tsm_tensor *tensor) {
    printf("%s ", role);
    for (const unsigned char *next = (const unsigned char *)name; *next; next++)
        printf(*next < ' ' ? "\\x%02x" : "%c", *next);
    printf(": %s[", tsm_dtype_name(tensor->dtype));
    for (size_t axis = 0; axis < tensor->rank; axis++)
        printf("%s%" PRId64, axis ? ", " : "", tensor->sizes[axis]);
    printf("]");
    double least, greatest;
    check(tsm_tensor_range(tensor, &least, &greatest));
    if (!isnan(least))
        printf(", from %g to %g", least, greatest);
}
