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

static bool has_suffix(const char *text, const char *suffix) {
    return strlen(text) >= strlen(suffix) &&
           strcmp(text + strlen(text) - strlen(suffix), suffix) == 0;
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

Tensors inputs_read(const Arguments *arguments, const tsm_model *model, bool allows_random) {
    const char **files = allocate(tsm_model_input_count(model), sizeof *files);
    check_image_flags_apply(arguments);
    assign_named(arguments, model, files);
    assign_in_order(arguments, model, files);
    Tensors inputs = {0};
    for (size_t i = 0; i < tsm_model_input_count(model); i++) {
        const tsm_port *port = tsm_model_input(model, i);
        tsm_tensor *tensor;
        if (files[i])
            check(tsm_tensor_read(files[i], port, arguments->preparation, &tensor));
        else if (allows_random)
            check(tsm_tensor_random(port, arguments->seed << 32 | i, &tensor));
        else
            exit_failed("input '%s' has no file; give it one with -i %s=FILE", port->name,
                        port->name);
        tensors_add(&inputs, tensor);
    }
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
