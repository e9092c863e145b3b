#include "onnx/pins.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/map.h"

typedef struct NamedDim {
    const char *name;
    int64_t size;       /* negative until it is pinned */
    const char *source; /* the flag that pinned it */
    bool is_reported;
    const Expr *symbol; /* stands for it, if it stays unpinned */
} NamedDim;

typedef struct Pins {
    Context *ctx;
    const ProtoPort *inputs;
    int input_count;
    const Ints **shapes; /* by input; NULL where there is no --shape */
    Map dims;            /* name to NamedDim */
    NameList dim_names;
} Pins;

/* Some exporters write a placeholder for a dimension that has no name. */
static bool is_named(const ProtoDim *dim) {
    static const char *const placeholders[] = {"", "?", "*", "-1", "None"};
    for (int i = 0; i < COUNT_OF(placeholders); i++)
        if (strcmp(dim->name, placeholders[i]) == 0)
            return false;
    return true;
}

static void collect_names(Pins *pins, const ProtoPort *input) {
    if (input->dims.count > MAX_RANK)
        fail(pins->ctx, TSM_LIMIT, "input '%s' has more than %d axes", input->name, MAX_RANK);
    for (int axis = 0; axis < input->dims.count; axis++) {
        const ProtoDim *dim = &input->dims.at[axis];
        if (!is_named(dim) || map_get_name(&pins->dims, dim->name))
            continue;
        NamedDim *named = NEW(pins->ctx, NamedDim);
        *named = (NamedDim){.name = dim->name, .size = -1};
        map_put_name(pins->ctx, &pins->dims, dim->name, named);
        VEC_PUSH(pins->ctx, pins->dim_names, dim->name);
    }
}

static const char *quoted_list(Context *ctx, const NameList *names) {
    Text text = {.ctx = ctx};
    for (int i = 0; i < names->count; i++)
        text_printf(&text, "%s'%s'", i ? ", " : "", names->at[i]);
    return names->count ? text_string(&text) : "none";
}

static const char *declared_shape(Context *ctx, const ProtoPort *input) {
    Text text = {.ctx = ctx};
    text_puts(&text, "[");
    for (int axis = 0; axis < input->dims.count; axis++) {
        const ProtoDim *dim = &input->dims.at[axis];
        text_puts(&text, axis ? ", " : "");
        if (dim->size >= 0)
            text_printf(&text, "%" PRId64, dim->size);
        else
            text_puts(&text, is_named(dim) ? dim->name : "?");
    }
    text_puts(&text, "]");
    return text_string(&text);
}

static void pin_name(Pins *pins, NamedDim *dim, int64_t size, const char *source) {
    if (dim->size >= 0 && dim->size != size)
        fail(pins->ctx, TSM_INVALID,
             "dimension '%s' is pinned to %" PRId64 " by %s, but to %" PRId64 " by %s", dim->name,
             dim->size, dim->source, size, source);
    dim->size = size;
    dim->source = source;
}

static void apply_dim(Pins *pins, const DimPin *pin) {
    const char *flag = context_format(pins->ctx, "--dim %s=%" PRId64, pin->name, pin->size);
    NamedDim *dim = map_get_name(&pins->dims, pin->name);
    if (!dim)
        fail(pins->ctx, TSM_INVALID, "%s: no input has a dimension '%s'; named dimensions: %s",
             flag, pin->name, quoted_list(pins->ctx, &pins->dim_names));
    if (pin->size < 0)
        fail(pins->ctx, TSM_INVALID, "%s: a size cannot be negative", flag);
    pin_name(pins, dim, pin->size, flag);
}

static const char *shape_flag(Context *ctx, const ShapePin *pin) {
    Text text = {.ctx = ctx};
    text_printf(&text, "--shape %s=", pin->input);
    for (int axis = 0; axis < pin->sizes.count; axis++)
        text_printf(&text, "%s%" PRId64, axis ? "x" : "", pin->sizes.at[axis]);
    return text_string(&text);
}

static int find_input(const Pins *pins, const char *name, const char *flag) {
    NameList names = {0};
    for (int i = 0; i < pins->input_count; i++) {
        if (strcmp(pins->inputs[i].name, name) == 0)
            return i;
        VEC_PUSH(pins->ctx, names, pins->inputs[i].name);
    }
    fail(pins->ctx, TSM_INVALID, "%s: there is no input '%s'; inputs: %s", flag, name,
         quoted_list(pins->ctx, &names));
}

static bool same_sizes(const Ints *a, const Ints *b) {
    return a->count == b->count && memcmp(a->at, b->at, (size_t)a->count * sizeof *a->at) == 0;
}

static void apply_shape(Pins *pins, const ShapePin *pin) {
    Context *ctx = pins->ctx;
    const char *flag = shape_flag(ctx, pin);
    int index = find_input(pins, pin->input, flag);
    const ProtoPort *input = &pins->inputs[index];
    if (pins->shapes[index] && !same_sizes(pins->shapes[index], &pin->sizes))
        fail(ctx, TSM_INVALID, "%s: input '%s' was already given another shape", flag, input->name);
    pins->shapes[index] = &pin->sizes;
    if (input->has_shape && input->dims.count != pin->sizes.count)
        fail(ctx, TSM_INVALID, "%s: input '%s' has rank %d, not %d: its shape is %s", flag,
             input->name, input->dims.count, pin->sizes.count, declared_shape(ctx, input));
    for (int axis = 0; axis < pin->sizes.count; axis++)
        if (pin->sizes.at[axis] < 0)
            fail(ctx, TSM_INVALID, "%s: a size cannot be negative", flag);
    for (int axis = 0; axis < input->dims.count; axis++) {
        const ProtoDim *dim = &input->dims.at[axis];
        if (dim->size >= 0 && dim->size != pin->sizes.at[axis])
            fail(ctx, TSM_INVALID,
                 "%s: the model fixes axis %d of input '%s' at %" PRId64 ": its shape is %s", flag,
                 axis, input->name, dim->size, declared_shape(ctx, input));
        if (is_named(dim))
            pin_name(pins, map_get_name(&pins->dims, dim->name), pin->sizes.at[axis], flag);
    }
}

/* Negative if it is not pinned. */
static int64_t size_of(const Pins *pins, const ProtoDim *dim) {
    return is_named(dim) ? ((NamedDim *)map_get_name(&pins->dims, dim->name))->size : dim->size;
}

/* The parts of the message about all that is unpinned. */
typedef struct Advice {
    Text problems, flags, python_dims, python_shapes;
} Advice;

/* So that the advice can be pasted into a shell. */
static void put_shell_word(Text *text, const char *word) {
    bool is_plain = true;
    for (const char *c = word; *c; c++)
        is_plain = is_plain && (isalnum((unsigned char)*c) || strchr("_-+.:/", *c));
    text_puts(text, is_plain ? "" : "'");
    for (const char *c = word; *c; c++)
        text_puts(text, *c == '\'' ? "'\\''" : (char[]){*c, '\0'});
    text_puts(text, is_plain ? "" : "'");
}

static void advise(Advice *advice, const char *flag, Text *python, const char *name,
                   const char *flag_value, const char *python_value) {
    text_printf(&advice->flags, " %s ", flag);
    put_shell_word(&advice->flags, name);
    text_printf(&advice->flags, "=%s", flag_value);
    text_puts(python, python->length ? ", " : "");
    text_json_string(python, name);
    text_printf(python, ": %s", python_value);
}

static const char *shape_pattern(const Pins *pins, const ProtoPort *input, const char *separator) {
    Text text = {.ctx = pins->ctx};
    for (int axis = 0; axis < input->dims.count; axis++) {
        int64_t size = size_of(pins, &input->dims.at[axis]);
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
        is_pinned &= size_of(pins, dim) >= 0;
        needs_shape |= dim->size < 0 && !is_named(dim);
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

static void require_all_pinned(const Pins *pins) {
    Context *ctx = pins->ctx;
    Advice advice = {{.ctx = ctx}, {.ctx = ctx}, {.ctx = ctx}, {.ctx = ctx}};
    for (int i = 0; i < pins->input_count; i++)
        if (!pins->shapes[i])
            advise_on_input(pins, &pins->inputs[i], &advice);
    if (advice.problems.length == 0)
        return;
    Text python = {.ctx = ctx};
    if (advice.python_dims.length)
        text_printf(&python, ", dims={%s}", text_string(&advice.python_dims));
    if (advice.python_shapes.length)
        text_printf(&python, ", shapes={%s}", text_string(&advice.python_shapes));
    fail(ctx, TSM_INVALID,
         "some input dimensions are not pinned: %s. Give each a size with%s (in Python%s)",
         text_string(&advice.problems), text_string(&advice.flags), text_string(&python));
}

static Pins apply_pins(Context *ctx, const ProtoPort *inputs, int count,
                       const ImportOptions *options) {
    Pins pins = {ctx, inputs, count, NEW_ARRAY(ctx, const Ints *, count)};
    for (int i = 0; i < count; i++)
        collect_names(&pins, &inputs[i]);
    for (int i = 0; i < options->dims.count; i++)
        apply_dim(&pins, &options->dims.at[i]);
    for (int i = 0; i < options->shapes.count; i++)
        apply_shape(&pins, &options->shapes.at[i]);
    return pins;
}

/* Negative where a size is not pinned. */
static Ints input_sizes(const Pins *pins, int index) {
    const ProtoPort *input = &pins->inputs[index];
    Ints sizes = pins->shapes[index] ? *pins->shapes[index] : (Ints){0};
    for (; sizes.count < input->dims.count; sizes.count++)
        sizes.at[sizes.count] = size_of(pins, &input->dims.at[sizes.count]);
    return sizes;
}

Shape *pin_shapes(ExprPool *exprs, const ProtoPort *inputs, int count,
                  const ImportOptions *options) {
    Pins pins = apply_pins(expr_pool_context(exprs), inputs, count, options);
    require_all_pinned(&pins);
    Shape *shapes = NEW_ARRAY(pins.ctx, Shape, count);
    for (int i = 0; i < count; i++) {
        Ints sizes = input_sizes(&pins, i);
        shapes[i] = shape_from_ints(exprs, sizes.at, sizes.count);
    }
    return shapes;
}

/* The number keeps the names of symbols apart. */
static const Expr *new_symbol(OnnxDocument *document, const char *name) {
    Context *ctx = document->graph->ctx;
    char *identifier =
        context_format(ctx, "%s%.40s_%d", isalpha((unsigned char)*name) ? "" : "size", name,
                       document->sizes.count);
    for (char *c = identifier; *c; c++)
        if (*c & 0x80 || !isalnum((unsigned char)*c))
            *c = '_';
    const Expr *symbol = expr_symbol(document->graph->exprs, identifier, 1, UNBOUNDED_SIZE);
    VEC_PUSH(ctx, document->sizes, ((NamedSize){symbol, name}));
    return symbol;
}

static const Expr *symbol_of(const Pins *pins, OnnxDocument *document, const ProtoDim *dim) {
    if (!is_named(dim))
        return new_symbol(document, "");
    NamedDim *named = map_get_name(&pins->dims, dim->name);
    if (!named->symbol)
        named->symbol = new_symbol(document, dim->name);
    return named->symbol;
}

Shape *pin_shapes_or_symbols(OnnxDocument *document, const ProtoPort *inputs, int count,
                             const ImportOptions *options) {
    Pins pins = apply_pins(document->graph->ctx, inputs, count, options);
    Shape *shapes = NEW_ARRAY(pins.ctx, Shape, count);
    for (int i = 0; i < count; i++) {
        Ints sizes = input_sizes(&pins, i);
        shapes[i] = shape_from_ints(document->graph->exprs, sizes.at, sizes.count);
        for (int axis = 0; axis < sizes.count; axis++)
            if (sizes.at[axis] < 0)
                shapes[i].dims[axis] = symbol_of(&pins, document, &inputs[i].dims.at[axis]);
    }
    return shapes;
}
