#include "onnx/pin_messages.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

const char *quoted_list(Context *ctx, const NameList *names) {
    Text text = {.ctx = ctx};
    for (int i = 0; i < names->count; i++)
        text_printf(&text, "%s'%s'", i ? ", " : "", names->at[i]);
    return names->count ? text_string(&text) : "none";
}

const char *declared_shape(Context *ctx, const ProtoPort *input) {
    Text text = {.ctx = ctx};
    text_puts(&text, "[");
    for (int axis = 0; axis < input->dims.count; axis++) {
        const ProtoDim *dim = &input->dims.at[axis];
        text_puts(&text, axis ? ", " : "");
        if (dim->size >= 0)
            text_printf(&text, "%" PRId64, dim->size);
        else
            text_puts(&text, dim_is_named(dim) ? dim->name : "?");
    }
    text_puts(&text, "]");
    return text_string(&text);
}

const char *range_string(Context *ctx, int64_t size, int64_t largest) {
    return largest > size ? context_format(ctx, "%" PRId64 "..%" PRId64, size, largest)
                          : context_format(ctx, "%" PRId64, size);
}

const char *dim_flag(Context *ctx, const DimPin *pin) {
    return context_format(ctx, "--dim %s=%s", pin->name,
                          range_string(ctx, pin->size, pin->largest));
}

/* What is wrong with the first --dim that is none of `names`, or NULL. */
static const char *unknown_dim(Context *ctx, const ImportOptions *options, const NameList *names) {
    for (int i = 0; i < options->dims.count; i++) {
        const DimPin *pin = &options->dims.at[i];
        bool is_known = false;
        for (int k = 0; k < names->count; k++)
            is_known |= strcmp(names->at[k], pin->name) == 0;
        if (!is_known)
            return context_format(ctx, "%s: no input has a dimension '%s'; named dimensions: %s",
                                  dim_flag(ctx, pin), pin->name, quoted_list(ctx, names));
    }
    return NULL;
}

void require_dims_known(Context *ctx, const ImportOptions *options, const NameList *names) {
    const char *fault = unknown_dim(ctx, options, names);
    if (fault)
        fail(ctx, TSM_INVALID, "%s", fault);
}

/* The parts of the message about all that is unpinned. */
typedef struct Advice {
    Text problems, flags, python_dims, python_shapes;
} Advice;

const char *shell_word(Context *ctx, const char *word) {
    Text text = {.ctx = ctx};
    bool is_plain = true;
    for (const char *c = word; *c; c++)
        is_plain = is_plain && (isalnum((unsigned char)*c) || strchr("_-+.:/", *c));
    text_puts(&text, is_plain ? "" : "'");
    for (const char *c = word; *c; c++)
        text_puts(&text, *c == '\'' ? "'\\''" : (char[]){*c, '\0'});
    text_puts(&text, is_plain ? "" : "'");
    return text_string(&text);
}

static void advise(Advice *advice, const char *flag, Text *python, const char *name,
                   const char *flag_value, const char *python_value) {
    text_printf(&advice->flags, " %s %s=%s", flag, shell_word(python->ctx, name), flag_value);
    text_puts(python, python->length ? ", " : "");
    text_json_string(python, name);
    text_printf(python, ": %s", python_value);
}

static const char *shape_pattern(const Pins *pins, const ProtoPort *input, const char *separator) {
    Text text = {.ctx = pins->ctx};
    for (int axis = 0; axis < input->dims.count; axis++) {
        int64_t size = pinned_size(pins, &input->dims.at[axis]);
        text_printf(&text, "%s%s", axis ? separator : "",
                    size < 0 ? "N" : context_format(pins->ctx, "%" PRId64, size));
    }
    return input->has_shape ? text_string(&text) : context_format(pins->ctx, "N%s...", separator);
}

static void advise_on_input(const Pins *pins, const ProtoPort *input, Advice *advice) {
    bool needs_shape = !input->has_shape;
    bool is_pinned = input->has_shape;
    for (int axis = 0; axis < input->dims.count; axis++) {
        const ProtoDim *dim = &input->dims.at[axis];
        is_pinned &= pinned_size(pins, dim) >= 0;
        needs_shape |= dim->size < 0 && !dim_is_named(dim);
    }
    if (is_pinned)
        return;
    text_printf(&advice->problems, "%s'%s' %s", advice->problems.length ? ", " : "", input->name,
                input->has_shape ? declared_shape(pins->ctx, input) : "of unknown rank");
    if (needs_shape) {
        advise(advice, "--shape", &advice->python_shapes, input->name,
               shape_pattern(pins, input, "x"),
               context_format(pins->ctx, "(%s%s)", shape_pattern(pins, input, ", "),
                              input->dims.count == 1 ? "," : ""));
        return;
    }
    for (int axis = 0; axis < input->dims.count; axis++) {
        NamedDim *dim = map_get_name(&pins->dims, input->dims.at[axis].name);
        if (dim && dim->size < 0 && !dim->is_reported) {
            dim->is_reported = true;
            advise(advice, "--dim", &advice->python_dims, dim->name, "N", "N");
        }
    }
}

void require_all_pinned(const Pins *pins, const ImportOptions *options) {
    Context *ctx = pins->ctx;
    Advice advice = {{.ctx = ctx}, {.ctx = ctx}, {.ctx = ctx}, {.ctx = ctx}};
    for (int i = 0; i < pins->input_count; i++)
        if (!pins->shapes[i])
            advise_on_input(pins, &pins->inputs[i], &advice);
    if (advice.problems.length == 0)
        return;
    /* No fault yet: it may name a size that comes from the data. */
    const char *unknown = unknown_dim(ctx, options, &pins->dim_names);
    Text python = {.ctx = ctx};
    if (advice.python_dims.length)
        text_printf(&python, ", dims={%s}", text_string(&advice.python_dims));
    if (advice.python_shapes.length)
        text_printf(&python, ", shapes={%s}", text_string(&advice.python_shapes));
    fail(ctx, TSM_INCOMPLETE,
         "some input dimensions are not pinned: %s. Give each a size with%s (in Python%s). N may "
         "be a range, such as 1..512%s",
         text_string(&advice.problems), text_string(&advice.flags), text_string(&python),
         unknown ? context_format(ctx, " (%s)", unknown) : "");
}
