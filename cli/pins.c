/* The flags that say what a model's inputs are: sizes, values and state. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "command.h"

/* Splits the value at `equals`, and returns a new copy of what comes before. */
static char *name_before(const Arguments *arguments, const char *flag, const char *value,
                         const char *equals, const char *rest) {
    if (!equals || equals == value)
        exit_usage(arguments->command, "--%s takes a name, '=' and %s, not '%s'", flag, rest,
                   value);
    return format_text("%.*s", (int)(equals - value), value);
}

/* Splits NAME=SIZES at the last '=', since a name may hold one. */
static char *split_sizes(const Arguments *arguments, const char *flag, const char *value,
                         const char **sizes) {
    char *name = name_before(arguments, flag, value, strrchr(value, '='), "a size");
    *sizes = value + strlen(name) + 1;
    return name;
}

/* N or N..M; otherwise as read_integer. */
static const char *read_range(const char *text, int64_t *least, int64_t *greatest) {
    text = read_integer(text, least);
    *greatest = *least;
    return text && strncmp(text, "..", 2) == 0 ? read_integer(text + 2, greatest) : text;
}

static void apply_shape(Arguments *arguments, const char *flag, const char *value) {
    const char *next;
    char *input = split_sizes(arguments, flag, value, &next);
    int64_t *least = allocate(2 * strlen(next), sizeof *least), *greatest = least + strlen(next);
    size_t rank = 0;
    for (; next && *next; rank++)
        next = rank && *next != 'x' ? NULL
                                    : read_range(next + (rank > 0), &least[rank], &greatest[rank]);
    if (!next)
        exit_usage(arguments->command,
                   "--%s takes sizes such as %s=1x3x224x224 or %s=1..8x3x224x224, not '%s'", flag,
                   input, input, value);
    check_flag(arguments, flag,
               tsm_options_set_shape_range(arguments->options, input, least, greatest, rank));
    free(least);
    free(input);
}

static void apply_dim(Arguments *arguments, const char *flag, const char *value) {
    const char *text;
    char *name = split_sizes(arguments, flag, value, &text);
    int64_t least, greatest;
    text = read_range(text, &least, &greatest);
    if (!text || *text)
        exit_usage(arguments->command, "--%s takes a size such as %s=128 or %s=1..512, not '%s'",
                   flag, name, name, value);
    check_flag(arguments, flag,
               tsm_options_set_dim_range(arguments->options, name, least, greatest));
    free(name);
}

void apply_at(Arguments *arguments, const char *flag, const char *value) {
    const char *text;
    NamedSize *size = &arguments->sizes[arguments->size_count++];
    size->name = split_sizes(arguments, flag, value, &text);
    size->size = flag_integer(arguments, flag, text, 0, INT64_MAX);
}

/* Reads a number, and returns where it ends. */
typedef const char *NumberReader(const char *text, void *numbers, size_t index);

static const char *read_whole(const char *text, void *numbers, size_t index) {
    int64_t *number = (int64_t *)numbers + index;
    *number = strncmp(text, "true", 4) == 0;
    if (*number || strncmp(text, "false", 5) == 0)
        return text + (*number ? 4 : 5);
    char *end;
    errno = 0;
    *number = strtoll(text, &end, 10);
    return errno ? text : end;
}

static const char *read_real(const char *text, void *numbers, size_t index) {
    char *end;
    ((double *)numbers)[index] = strtod(text, &end);
    return end;
}

/* How many there are, or -1 if the text is no list of them. */
static int64_t read_list(const char *text, NumberReader *read, void *numbers) {
    size_t count = 0;
    while (*text) {
        const char *end = read(text, numbers, count++);
        if (end == text || (*end && *end != ','))
            return -1;
        text = end + (*end == ',');
    }
    return (int64_t)count;
}

static void set_from_file(const Arguments *arguments, const char *input, const char *path) {
    tsm_tensor *tensor;
    check(tsm_tensor_read(path, NULL, NULL, &tensor));
    check(tsm_options_set_constant(arguments->options, input, tensor));
    tsm_free(tensor);
}

static void set_from_text(const Arguments *arguments, const char *input, const char *text) {
    void *numbers = allocate(strlen(text), sizeof(int64_t));
    int64_t count = read_list(text, read_whole, numbers);
    tsm_tensor tensor = {numbers, count < 0 ? TSM_FLOAT64 : TSM_INT64, !*text || strchr(text, ','),
                         &count};
    if (count < 0)
        count = read_list(text, read_real, numbers);
    if (count < 0)
        exit_usage(
            arguments->command,
            "--const %s takes a number, numbers with commas, or a .npy or .pb file, not '%s'",
            input, text);
    check(tsm_options_set_constant(arguments->options, input, &tensor));
    free(numbers);
}

static void apply_const(Arguments *arguments, const char *flag, const char *value) {
    char *input = name_before(arguments, flag, value, strchr(value, '='), "a value");
    const char *text = value + strlen(input) + 1;
    bool is_file = has_suffix(text, ".npy") || has_suffix(text, ".pb");
    (is_file ? set_from_file : set_from_text)(arguments, input, text);
    free(input);
}

static void apply_state(Arguments *arguments, const char *flag, const char *value) {
    char *output = name_before(arguments, flag, value, strchr(value, '='), "an input's name");
    check_flag(arguments, flag,
               tsm_options_set_state(arguments->options, output, value + strlen(output) + 1));
    free(output);
}

const Flag size_flags[] = {
    {"shape", "NAME=1x3x8x8", "an input's shape; a size may be a range: 1..8", apply_shape},
    {"dim", "NAME=SIZE", "a named dimension's size, or its range: 1..512", apply_dim},
    {NULL},
};

const Flag value_flags[] = {
    {"const", "NAME=VALUE", "compile an input in: 3, 1,2,3 or a .npy or .pb file", apply_const},
    {"state", "OUT=IN", "keep an output as the next input; * matches any text", apply_state},
    {NULL},
};
