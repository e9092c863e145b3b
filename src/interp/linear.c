/* Matrix products and sliding windows. Sums are doubles or 64-bit integers until the end. */
#include "base/integer.h"
#include "interp/arithmetic.h"
#include "interp/evaluate.h"

/* The right matrix is taken a few columns at a time, so that it stays in the cache. */
enum {
    PANEL_WIDTH = 16
};

typedef struct PanelRow {
    Scalar at[PANEL_WIDTH];
} PanelRow;

static PanelRow multiply_floats(const Scalar *row, const PanelRow *panel, int64_t depth) {
    PanelRow sums = {0};
    for (int64_t k = 0; k < depth; k++) {
#pragma GCC unroll 16 /* keeps the sums in registers */
        for (int j = 0; j < PANEL_WIDTH; j++)
            sums.at[j].f += row[k].f * panel[k].at[j].f;
    }
    return sums;
}

static PanelRow multiply_integers(const Scalar *row, const PanelRow *panel, int64_t depth) {
    PanelRow sums = {0};
    for (int64_t k = 0; k < depth; k++)
        for (int j = 0; j < PANEL_WIDTH; j++)
            sums.at[j].i =
                (int64_t)((uint64_t)sums.at[j].i + (uint64_t)row[k].i * (uint64_t)panel[k].at[j].i);
    return sums;
}

static PanelRow multiply_panel(DType dtype, const Scalar *row, const PanelRow *panel,
                               int64_t depth) {
    return (dtype_is(dtype, CLASS_FLOAT) ? multiply_floats : multiply_integers)(row, panel, depth);
}

/* The first element of one of the matrices that take up the last two axes. */
static const char *matrix_start(const View *matrices, int64_t index) {
    const char *data = matrices->data;
    for (int axis = matrices->sizes.count - 3; axis >= 0; axis--) {
        data += index % matrices->sizes.at[axis] * matrices->strides[axis];
        index /= matrices->sizes.at[axis];
    }
    return data;
}

static void load_panel(const View *b, int64_t matrix, int64_t column, int64_t width,
                       PanelRow *panel) {
    int last = b->sizes.count - 1;
    if (b->sizes.at[last - 1] == 0)
        return;
    const char *start = matrix_start(b, matrix) + column * b->strides[last];
    for (int64_t k = 0; k < b->sizes.at[last - 1]; k++) {
        panel[k] = (PanelRow){0};
        load_row(b->dtype, start + k * b->strides[last - 1], b->strides[last], width, panel[k].at);
    }
}

void evaluate_matmul(const Call *call, const View *result) {
    const View *b = &call->inputs[1];
    int64_t matrices = view_span(b, 0, b->sizes.count - 2);
    int64_t depth = b->sizes.at[b->sizes.count - 2];
    int64_t columns = b->sizes.at[b->sizes.count - 1];
    int64_t rows = view_elements(result) / columns / matrices;
    int64_t size = (int64_t)dtype_size(b->dtype);
    Scalar *a = view_widen(call->ctx, &call->inputs[0]);
    PanelRow *panel = heap_alloc(call->ctx, (size_t)depth * sizeof *panel);
    for (int64_t matrix = 0; matrix < matrices; matrix++) {
        for (int64_t column = 0; column < columns; column += PANEL_WIDTH) {
            int64_t width = min_i64(columns - column, PANEL_WIDTH);
            load_panel(b, matrix, column, width, panel);
            for (int64_t row = matrix * rows; row < (matrix + 1) * rows; row++) {
                PanelRow sums = multiply_panel(b->dtype, a + row * depth, panel, depth);
                store_row(b->dtype, result->data + (row * columns + column) * size, size, width,
                          sums.at);
            }
        }
    }
    heap_free(panel);
    heap_free(a);
}

/* One axis of a window in numbers. Every window gets MAX_SPATIAL_RANK of them. */
typedef struct Slide {
    int64_t input, output, kernel, stride, dilation, before, after;
} Slide;

static void measure_window(const Call *call, const Window *window, const View *result,
                           Slide *slides) {
    for (int axis = 0; axis < MAX_SPATIAL_RANK; axis++) {
        slides[axis] = (Slide){1, 1, 1, 1, 1, 0, 0};
        if (axis >= window->rank)
            continue;
        Ints pads = sizes_evaluate_counts(call->sizes, call->node,
                                          &(Shape){2, {window->before[axis], window->after[axis]}});
        slides[axis] = (Slide){.input = call->inputs[0].sizes.at[axis + 2],
                               .output = result->sizes.at[axis + 2],
                               .kernel = window->kernel[axis],
                               .stride = window->stride[axis],
                               .dilation = window->dilation[axis],
                               .before = pads.at[0],
                               .after = pads.at[1]};
    }
}

/* Where in an input plane a tap of an output pixel falls, or -1 in the padding. */
static int64_t tap_offset(const Slide *slides, int64_t pixel, int64_t tap) {
    int64_t offset = 0;
    int64_t stride = 1;
    for (int axis = MAX_SPATIAL_RANK - 1; axis >= 0; axis--) {
        const Slide *s = &slides[axis];
        int64_t place = pixel % s->output * s->stride + tap % s->kernel * s->dilation - s->before;
        if (place < 0 || place >= s->input)
            return -1;
        offset += place * stride;
        stride *= s->input;
        pixel /= s->output;
        tap /= s->kernel;
    }
    return offset;
}

/* Each group is a product of its filters with a panel whose columns are the windows of pixels. */
typedef struct Convolution {
    int64_t groups, group_inputs, group_outputs, taps, input_pixels, output_pixels;
    Scalar *x, *filters, *bias;
    PanelRow *offsets; /* of each tap of the panel's pixels */
    PanelRow *panel;
} Convolution;

/* `group` counts on through the batch. */
static void convolve_panel(const Convolution *c, int64_t group, int64_t pixel, const View *result) {
    int64_t depth = c->group_inputs * c->taps;
    for (int64_t k = 0; k < depth; k++) {
        const Scalar *plane = c->x + (group * c->group_inputs + k / c->taps) * c->input_pixels;
        const Scalar *offsets = c->offsets[k % c->taps].at;
        for (int j = 0; j < PANEL_WIDTH; j++)
            c->panel[k].at[j] = offsets[j].i < 0 ? (Scalar){0} : plane[offsets[j].i];
    }
    int64_t size = (int64_t)dtype_size(result->dtype);
    for (int64_t i = 0; i < c->group_outputs; i++) {
        int64_t filter = group % c->groups * c->group_outputs + i;
        PanelRow sums = multiply_panel(result->dtype, c->filters + filter * depth, c->panel, depth);
        for (int j = 0; c->bias && j < PANEL_WIDTH; j++)
            sums.at[j] = apply_function(FN_ADD, result->dtype, sums.at[j], c->bias[filter]);
        int64_t first = (group * c->group_outputs + i) * c->output_pixels + pixel;
        store_row(result->dtype, result->data + first * size, size,
                  min_i64(c->output_pixels - pixel, PANEL_WIDTH), sums.at);
    }
}

void evaluate_conv(const Call *call, const View *result) {
    Context *ctx = call->ctx;
    const View *weights = &call->inputs[1];
    int rank = result->sizes.count;
    Slide slides[MAX_SPATIAL_RANK];
    measure_window(call, &call->node->attrs.conv.window, result, slides);
    Convolution c = {.groups = call->node->attrs.conv.groups,
                     .group_inputs = weights->sizes.at[1],
                     .group_outputs = weights->sizes.at[0] / call->node->attrs.conv.groups,
                     .taps = view_span(weights, 2, rank),
                     .input_pixels = view_span(&call->inputs[0], 2, rank),
                     .output_pixels = view_span(result, 2, rank),
                     .x = view_widen(ctx, &call->inputs[0]),
                     .filters = view_widen(ctx, weights)};
    c.bias = call->node->input_count == 3 ? view_widen(ctx, &call->inputs[2]) : NULL;
    c.offsets = heap_alloc(ctx, (size_t)c.taps * sizeof *c.offsets);
    c.panel = heap_alloc(ctx, (size_t)(c.group_inputs * c.taps) * sizeof *c.panel);
    for (int64_t pixel = 0; pixel < c.output_pixels; pixel += PANEL_WIDTH) {
        for (int64_t tap = 0; tap < c.taps; tap++)
            for (int j = 0; j < PANEL_WIDTH; j++)
                c.offsets[tap].at[j].i = tap_offset(slides, pixel + j, tap);
        for (int64_t group = 0; group < result->sizes.at[0] * c.groups; group++)
            convolve_panel(&c, group, pixel, result);
    }
    void *const blocks[] = {c.x, c.filters, c.bias, c.offsets, c.panel};
    for (int i = 0; i < COUNT_OF(blocks); i++)
        heap_free(blocks[i]);
}

/* The taps of one window that fall in a range of an axis: `count` of them, from place `first`. */
typedef struct Taps {
    int64_t first, count;
} Taps;

static Taps taps_within(const Slide *s, int64_t output, int64_t begin, int64_t end) {
    int64_t start = output * s->stride - s->before;
    int64_t skipped = max_i64(ceil_div(begin - start, s->dilation), 0);
    int64_t reached = min_i64(ceil_div(end - start, s->dilation), s->kernel);
    return (Taps){start + skipped * s->dilation, max_i64(reached - skipped, 0)};
}

static Scalar pool_pixel(const Node *node, const Slide *s, const Scalar *plane, int64_t pixel) {
    Reduction kind = node->attrs.pool.kind;
    DType dtype = node->results[0].type.dtype;
    Taps taps[MAX_SPATIAL_RANK];
    int64_t divisor = 1;
    for (int axis = MAX_SPATIAL_RANK - 1; axis >= 0; pixel /= s[axis--].output) {
        const Slide *slide = &s[axis];
        int64_t output = pixel % slide->output;
        taps[axis] = taps_within(slide, output, 0, slide->input);
        Taps padded = taps_within(slide, output, -slide->before, slide->input + slide->after);
        divisor *= node->attrs.pool.counts_pads ? padded.count : taps[axis].count;
    }
    Scalar total = reduction_identity(kind, dtype);
    for (int64_t i = 0, z = taps[0].first; i < taps[0].count; i++, z += s[0].dilation)
        for (int64_t j = 0, y = taps[1].first; j < taps[1].count; j++, y += s[1].dilation)
            for (int64_t k = 0, x = taps[2].first; k < taps[2].count; k++, x += s[2].dilation)
                total = apply_function(reduction_function(kind), dtype, total,
                                       plane[(z * s[1].input + y) * s[2].input + x]);
    if (kind == REDUCE_MEAN && divisor > 0)
        total.f /= (double)divisor;
    return total;
}

void evaluate_pool(const Call *call, const View *result) {
    Slide slides[MAX_SPATIAL_RANK];
    measure_window(call, &call->node->attrs.pool.window, result, slides);
    int64_t input_pixels = view_span(call->inputs, 2, result->sizes.count);
    int64_t output_pixels = view_span(result, 2, result->sizes.count);
    Scalar *x = view_widen(call->ctx, call->inputs);
    for (int64_t plane = 0; plane < view_span(result, 0, 2); plane++)
        for (int64_t pixel = 0; pixel < output_pixels; pixel++)
            scalar_store(result->dtype, result->data, (size_t)(plane * output_pixels + pixel),
                         pool_pixel(call->node, slides, x + plane * input_pixels, pixel));
    heap_free(x);
}
