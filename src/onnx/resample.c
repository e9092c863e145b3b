#include "onnx/resample.h"

#include <math.h>

#include "onnx/formula.h"

enum {
    MAX_TABLE_ENTRIES = 1 << 24,
    MAX_UNROLLED_TAPS = 4
};

/* A half stays a half when the rounding of the scale has nudged it. */
static const double TIE_TOLERANCE = 1e-6;

/* In float32, as other runtimes do, so that a coordinate near a tie picks the same element. */
static float source_coordinate(Mapping mapping, const AxisResampling *axis, int64_t index) {
    float x = (float)index;
    float from = (float)axis->from;
    float to = (float)axis->to;
    float centered = (x + 0.5F) / axis->scale - 0.5F;
    switch (mapping) {
    case MAPPING_HALF_PIXEL: return centered;
    case MAPPING_HALF_PIXEL_SYMMETRIC: {
        float offset = from / 2 * (1 - to / (axis->scale * from));
        return (float)(offset + (x + 0.5) / axis->scale - 0.5);
    }
    case MAPPING_PYTORCH_HALF_PIXEL: return to > 1 ? centered : 0;
    case MAPPING_ALIGN_CORNERS: return to > 1 ? x * (from - 1) / (to - 1) : 0;
    case MAPPING_ASYMMETRIC: return x / axis->scale;
    case MAPPING_TF_HALF_PIXEL_FOR_NN: return (x + 0.5F) / axis->scale;
    default:
        if (to <= 1)
            return 0.5F * (axis->crop_start + axis->crop_end) * (from - 1);
        return axis->crop_start * (from - 1) +
               x * (axis->crop_end - axis->crop_start) * (from - 1) / (to - 1);
    }
}

static double rounded(Rounding rounding, double x, float scale) {
    switch (rounding) {
    case ROUNDING_HALF_DOWN: return ceil(x - 0.5 - TIE_TOLERANCE);
    case ROUNDING_HALF_UP: return floor(x + 0.5 + TIE_TOLERANCE);
    case ROUNDING_DOWN: return floor(x);
    case ROUNDING_UP: return ceil(x);
    default: return scale < 1 ? ceil(x) : floor(x);
    }
}

static int64_t clamped_index(double index, int64_t size) {
    return (int64_t)fmin(fmax(index, 0), (double)(size - 1));
}

static double filter_weight(const Resampling *resampling, double distance) {
    double a = resampling->cubic_coefficient;
    double d = fabs(distance);
    if (resampling->filter == FILTER_LINEAR)
        return fmax(1 - d, 0);
    if (d <= 1)
        return ((a + 2) * d - (a + 3)) * d * d + 1;
    return d < 2 ? a * (((d - 5) * d + 8) * d - 4) : 0;
}

/* Output i is the sum over t of weights[t][i] * x[indices[t][i]]. */
typedef struct Taps {
    int64_t count, outputs;
    double squeeze; /* of distances: below 1, it widens the filter against aliasing */
    int64_t *indices;
    double *weights;
} Taps;

static Taps allocate_taps(Context *ctx, const Resampling *resampling, const AxisResampling *axis) {
    double squeeze = resampling->antialiases ? fmin(axis->scale, 1) : 1;
    double radius = resampling->filter == FILTER_CUBIC ? 2 : 1;
    double count = resampling->filter == FILTER_NEAREST ? 1 : 2 * ceil(radius / squeeze);
    if (count * (double)axis->to > MAX_TABLE_ENTRIES)
        fail(ctx, TSM_LIMIT, "resizing an axis would take more than %d weights", MAX_TABLE_ENTRIES);
    int64_t entries = (int64_t)count * axis->to;
    return (Taps){(int64_t)count, axis->to, squeeze, NEW_ARRAY(ctx, int64_t, entries),
                  NEW_ARRAY(ctx, double, entries)};
}

static void fill_taps(Taps *taps, const Resampling *resampling, int64_t size, int64_t output,
                      double source) {
    double first = floor(source) + 1 - (double)taps->count / 2;
    double total = 0;
    for (int64_t t = 0; t < taps->count; t++) {
        double position = first + (double)t;
        int64_t index = clamped_index(position, size);
        double weight = filter_weight(resampling, (position - source) * taps->squeeze);
        if (resampling->excludes_outside && (double)index != position)
            weight = 0;
        /* An unused tap reads what is read anyway, lest it spread a NaN from further off. */
        taps->indices[t * taps->outputs + output] =
            weight == 0 ? clamped_index(round(source), size) : index;
        taps->weights[t * taps->outputs + output] = weight;
        total += weight;
    }
    for (int64_t t = 0; total != 0 && t < taps->count; t++)
        taps->weights[t * taps->outputs + output] /= total;
}

static Taps plan_taps(Context *ctx, const Resampling *resampling, const AxisResampling *axis) {
    Taps taps = allocate_taps(ctx, resampling, axis);
    for (int64_t i = 0; i < axis->to; i++) {
        double source = source_coordinate(resampling->mapping, axis, i);
        if (resampling->filter == FILTER_NEAREST)
            taps.indices[i] =
                clamped_index(rounded(resampling->rounding, source, axis->scale), axis->from);
        else
            fill_taps(&taps, resampling, axis->from, i, source);
    }
    return taps;
}

static Value *gather_taps(Value *x, int axis, const Taps *taps, int64_t first, Ints sizes) {
    Tensor indices = {DTYPE_I64, sizes, taps->indices + first * taps->outputs};
    return build_gather(x, build_constant(x->node->graph, &indices), axis);
}

static Value *weighted_taps(Value *x, int axis, const Taps *taps, int64_t first, Ints sizes) {
    Value *gathered = gather_taps(x, axis, taps, first, sizes);
    Tensor table = {DTYPE_F64, sizes, taps->weights + first * taps->outputs};
    Value *weights = build_cast(build_constant(x->node->graph, &table), x->type.dtype);
    return multiply(gathered, along_axis(weights, axis, value_rank(gathered)));
}

static Value *resample_axis(Value *x, int axis, const Resampling *resampling) {
    Taps taps = plan_taps(x->node->graph->ctx, resampling, &resampling->axes[axis]);
    Ints row = {1, {taps.outputs}};
    if (resampling->filter == FILTER_NEAREST)
        return gather_taps(x, axis, &taps, 0, row);
    if (taps.count > MAX_UNROLLED_TAPS) {
        Value *terms = weighted_taps(x, axis, &taps, 0, (Ints){2, {taps.count, taps.outputs}});
        Value *sum = build_reduce(REDUCE_SUM, terms, &(Ints){1, {axis}});
        return build_regroup(sum, axis, axis + 1, &(Shape){0});
    }
    Value *sum = weighted_taps(x, axis, &taps, 0, row);
    for (int64_t t = 1; t < taps.count; t++)
        sum = add(sum, weighted_taps(x, axis, &taps, t, row));
    return sum;
}

static Value *extrapolate_axis(Value *x, int axis, const Resampling *resampling) {
    Graph *graph = x->node->graph;
    const AxisResampling *sizes = &resampling->axes[axis];
    uint8_t *is_inside = NEW_ARRAY(graph->ctx, uint8_t, sizes->to);
    bool is_all_inside = true;
    for (int64_t i = 0; i < sizes->to; i++) {
        float source = source_coordinate(resampling->mapping, sizes, i);
        is_inside[i] = source >= 0 && source <= (float)(sizes->from - 1);
        is_all_inside &= is_inside[i];
    }
    if (is_all_inside)
        return x;
    Value *mask = build_constant(graph, &(Tensor){DTYPE_BOOL, {1, {sizes->to}}, is_inside});
    mask = along_axis(mask, axis, value_rank(x));
    return build_select(mask, x, number_like(x, resampling->extrapolation));
}

static bool changes(const AxisResampling *axis) {
    return axis->to != axis->from || axis->scale != 1 || axis->crop_start != 0 ||
           axis->crop_end != 1;
}

Value *resample(Value *x, const Resampling *resampling) {
    DType dtype = x->type.dtype;
    bool rounds = resampling->filter != FILTER_NEAREST && dtype_is(dtype, CLASS_INTEGER);
    if (rounds)
        x = build_cast(x, dtype_size(dtype) < 4 ? DTYPE_F32 : DTYPE_F64);
    /* Inner axes first: their gathers are the dear ones, and most resizing enlarges. */
    for (int axis = value_rank(x) - 1; axis >= 0; axis--)
        if (changes(&resampling->axes[axis]))
            x = resample_axis(x, axis, resampling);
    for (int axis = 0; axis < value_rank(x); axis++)
        if (resampling->mapping == MAPPING_TF_CROP_AND_RESIZE && changes(&resampling->axes[axis]))
            x = extrapolate_axis(x, axis, resampling);
    return rounds ? build_cast(build_unary(FN_ROUND, x), dtype) : x;
}
