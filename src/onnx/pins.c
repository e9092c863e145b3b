#include "onnx/pins.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/integer.h"
#include "onnx/pin_messages.h"

/* Some exporters write a placeholder for a dimension that has no name. */
bool dim_is_named(const ProtoDim *dim) {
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
        if (!dim_is_named(dim) || map_get_name(&pins->dims, dim->name))
            continue;
        NamedDim *named = NEW(pins->ctx, NamedDim);
        *named = (NamedDim){.name = dim->name, .size = -1, .largest = -1};
        map_put_name(pins->ctx, &pins->dims, dim->name, named);
        VEC_PUSH(pins->ctx, pins->dim_names, dim->name);
    }
}

const DimPin *find_dim_pin(const ImportOptions *options, const char *name) {
    for (int i = options->dims.count - 1; i >= 0; i--)
        if (strcmp(options->dims.at[i].name, name) == 0)
            return &options->dims.at[i];
    return NULL;
}

const ValuePin *find_value_pin(const ValuePins *pins, const char *input) {
    for (int i = pins->count - 1; i >= 0; i--)
        if (strcmp(pins->at[i].input, input) == 0)
            return &pins->at[i];
    return NULL;
}

bool is_state_input(const ImportOptions *options, const char *input) {
    for (int i = 0; i < options->states.count; i++)
        if (strcmp(options->states.at[i].input, input) == 0)
            return true;
    return false;
}

static void pin_name(Pins *pins, NamedDim *dim, int64_t size, int64_t largest, const char *source) {
    largest = max_i64(size, largest);
    if (dim->size >= 0 && (dim->size != size || dim->largest != largest))
        fail(pins->ctx, TSM_INVALID, "dimension '%s' is pinned to %s by %s, but to %s by %s",
             dim->name, range_string(pins->ctx, dim->size, dim->largest), dim->source,
             range_string(pins->ctx, size, largest), source);
    *dim = (NamedDim){dim->name, size, largest, source};
}

static void apply_dim(Pins *pins, const DimPin *pin) {
    NamedDim *dim = map_get_name(&pins->dims, pin->name);
    if (pin->size < 0)
        fail(pins->ctx, TSM_INVALID, "%s: a size cannot be negative", dim_flag(pins->ctx, pin));
    if (dim)
        pin_name(pins, dim, pin->size, pin->largest, dim_flag(pins->ctx, pin));
}

static const char *shape_flag(Context *ctx, const ShapePin *pin) {
    Text text = {.ctx = ctx};
    text_printf(&text, "--shape %s=", pin->input);
    for (int axis = 0; axis < pin->sizes.count; axis++)
        text_printf(&text, "%s%s", axis ? "x" : "",
                    range_string(ctx, pin->sizes.at[axis], pin->largest.at[axis]));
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

static void apply_shape(Pins *pins, const ShapePin *pin) {
    Context *ctx = pins->ctx;
    const char *flag = shape_flag(ctx, pin);
    int index = find_input(pins, pin->input, flag);
    const ProtoPort *input = &pins->inputs[index];
    if (pins->shapes[index] && strcmp(shape_flag(ctx, pins->shapes[index]), flag) != 0)
        fail(ctx, TSM_INVALID, "%s: input '%s' was already given another shape", flag, input->name);
    pins->shapes[index] = pin;
    if (input->has_shape && input->dims.count != pin->sizes.count)
        fail(ctx, TSM_INVALID, "%s: input '%s' has rank %d, not %d: its shape is %s", flag,
             input->name, input->dims.count, pin->sizes.count, declared_shape(ctx, input));
    for (int axis = 0; axis < pin->sizes.count; axis++)
        if (pin->sizes.at[axis] < 0)
            fail(ctx, TSM_INVALID, "%s: a size cannot be negative", flag);
    for (int axis = 0; axis < input->dims.count; axis++) {
        const ProtoDim *dim = &input->dims.at[axis];
        if (dim->size >= 0 &&
            (dim->size != pin->sizes.at[axis] || dim->size < pin->largest.at[axis]))
            fail(ctx, TSM_INVALID,
                 "%s: the model fixes axis %d of input '%s' at %" PRId64 ": its shape is %s", flag,
                 axis, input->name, dim->size, declared_shape(ctx, input));
        if (dim_is_named(dim))
            pin_name(pins, map_get_name(&pins->dims, dim->name), pin->sizes.at[axis],
                     pin->largest.at[axis], flag);
    }
}

static Pins apply_pins(Context *ctx, const ProtoPort *inputs, int count,
                       const ImportOptions *options) {
    Pins pins = {ctx, inputs, count, NEW_ARRAY(ctx, const ShapePin *, count)};
    for (int i = 0; i < count; i++)
        collect_names(&pins, &inputs[i]);
    for (int i = 0; i < options->dims.count; i++)
        apply_dim(&pins, &options->dims.at[i]);
    for (int i = 0; i < options->shapes.count; i++)
        apply_shape(&pins, &options->shapes.at[i]);
    return pins;
}

/* Negative where a size is not pinned. */
static Extents input_extents(const Pins *pins, int index) {
    const ProtoPort *input = &pins->inputs[index];
    const ShapePin *shape = pins->shapes[index];
    Extents extents = {shape ? shape->sizes.count : input->dims.count};
    for (int axis = 0; axis < extents.rank; axis++) {
        const ProtoDim *dim = axis < input->dims.count ? &input->dims.at[axis] : NULL;
        const NamedDim *named = dim ? map_get_name(&pins->dims, dim->name) : NULL;
        Extent *extent = &extents.at[axis];
        extent->name = named ? named->name : context_format(pins->ctx, "%s:%d", input->name, axis);
        extent->min = shape ? shape->sizes.at[axis] : dim ? pinned_size(pins, dim) : -1;
        extent->max = max_i64(extent->min, shape   ? shape->largest.at[axis]
                                           : named ? named->largest
                                                   : -1);
    }
    return extents;
}

/* Gives a range to each axis of an input that has none: its example's, or up to the
 * open bound. */
static void pin_freely(Pins *pins, int index, const ImportOptions *options) {
    const ProtoPort *input = &pins->inputs[index];
    const ValuePin *example = find_value_pin(&options->examples, input->name);
    if (example && input->has_shape && example->value.sizes.count != input->dims.count)
        fail(pins->ctx, TSM_INVALID, "input '%s' must have the shape %s, but has rank %d",
             input->name, declared_shape(pins->ctx, input), example->value.sizes.count);
    if (pins->shapes[index] || (!example && (!options->open_bound || !input->has_shape)))
        return;
    ShapePin *pin = NEW(pins->ctx, ShapePin);
    *pin = (ShapePin){input->name, example ? example->value.sizes : (Ints){input->dims.count}};
    Extents given = input_extents(pins, index);
    for (int axis = 0; axis < pin->sizes.count; axis++) {
        bool is_free = axis >= given.rank || given.at[axis].min < 0;
        int64_t size = example ? example->value.sizes.at[axis] : 1;
        int64_t largest = example ? example->largest.at[axis] : options->open_bound;
        pin->sizes.at[axis] = !is_free         ? given.at[axis].min
                              : largest > size ? min_i64(size, 1)
                                               : size;
        pin->largest.at[axis] = is_free ? max_i64(size, largest) : given.at[axis].max;
        NamedDim *named =
            input->has_shape ? map_get_name(&pins->dims, input->dims.at[axis].name) : NULL;
        if (named && is_free)
            *named =
                (NamedDim){named->name, pin->sizes.at[axis], pin->largest.at[axis], "an example"};
    }
    pins->shapes[index] = pin;
}

static Extents *all_extents(const Pins *pins) {
    Extents *extents = NEW_ARRAY(pins->ctx, Extents, pins->input_count);
    for (int i = 0; i < pins->input_count; i++)
        extents[i] = input_extents(pins, i);
    return extents;
}

Extents *given_extents(Context *ctx, const ProtoPort *inputs, int count,
                       const ImportOptions *options) {
    Pins pins = apply_pins(ctx, inputs, count, options);
    return all_extents(&pins);
}

Extents *pin_extents(Context *ctx, const ProtoPort *inputs, int count, const ImportOptions *options,
                     NameList *names) {
    Pins pins = apply_pins(ctx, inputs, count, options);
    for (int i = 0; i < count; i++)
        if (!is_state_input(options, inputs[i].name))
            pin_freely(&pins, i, options);
    require_all_pinned(&pins, options);
    for (int i = 0; i < pins.dim_names.count; i++)
        VEC_PUSH(ctx, *names, pins.dim_names.at[i]);
    return all_extents(&pins);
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
    if (!dim_is_named(dim))
        return new_symbol(document, "");
    NamedDim *named = map_get_name(&pins->dims, dim->name);
    if (!named->symbol)
        named->symbol = new_symbol(document, dim->name);
    return named->symbol;
}

Shape *pin_shapes_or_symbols(OnnxDocument *document, const ProtoPort *inputs, int count,
                             const ImportOptions *options) {
    Pins pins = apply_pins(document->graph->ctx, inputs, count, options);
    require_dims_known(pins.ctx, options, &pins.dim_names);
    Shape *shapes = NEW_ARRAY(pins.ctx, Shape, count);
    for (int i = 0; i < count; i++) {
        Extents extents = input_extents(&pins, i);
        for (int axis = 0; axis < extents.rank; axis++) {
            const Extent *extent = &extents.at[axis];
            if (extent->min != extent->max)
                fail(pins.ctx, TSM_INVALID,
                     "an ONNX file cannot hold the range of '%s'; pin it, or leave it symbolic",
                     extent->name);
            shape_push(&shapes[i], extent->min < 0
                                       ? symbol_of(&pins, document, &inputs[i].dims.at[axis])
                                       : expr_const(document->graph->exprs, extent->min));
        }
    }
    return shapes;
}
