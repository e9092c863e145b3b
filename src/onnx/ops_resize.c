/* Resize and Upsample: their many ways of giving sizes. */
#include <math.h>

#include "onnx/formula.h"
#include "onnx/operands.h"
#include "onnx/resample.h"

enum {
    SCALE_PARTS = 64
};

typedef enum AspectPolicy {
    ASPECT_STRETCH,
    ASPECT_NOT_LARGER,
    ASPECT_NOT_SMALLER
} AspectPolicy;

/* Exporters pass an empty tensor for an input that they do not use. */
static bool is_given(Call *call, int index) {
    const Value *input = call_optional_input(call, index);
    return input && value_max_elements(input) > 0;
}

static FloatList floats_input(Call *call, int index) {
    call_float_input(call, index);
    Tensor tensor = call_constant_input(call, index);
    FloatList list = {0};
    for (int64_t i = 0; i < tensor_elements(&tensor); i++)
        VEC_PUSH(call->ctx, list, (float)scalar_load(tensor.dtype, tensor.data, (size_t)i).f);
    return list;
}

static void keep_all_axes(const Value *x, Resampling *resampling) {
    const Expr *one = expr_const(x->node->graph->exprs, 1);
    for (int axis = 0; axis < MAX_RANK; axis++) {
        const Expr *size = axis < value_rank(x) ? value_dim(x, axis) : one;
        resampling->axes[axis] = (AxisResampling){size, size};
    }
}

static Value *as_float32(const Call *call, const Expr *size) {
    return build_cast(build_size(call->graph, size), DTYPE_F32);
}

/* The product is in float32, so a symbolic size follows by a formula only where that is exact. */
static const Expr *scaled_size(const Call *call, const AxisResampling *axis, float scale) {
    double parts = fmin(ceil((double)scale * SCALE_PARTS), INT32_MAX);
    const Expr *most = expr_divi(expr_muli(axis->from, (int64_t)parts), SCALE_PARTS);
    if (!expr_is_const(axis->from) && parts == (double)scale * SCALE_PARTS)
        return most;
    return size_from_float(multiply(axis->scale, as_float32(call, axis->from)), expr_addi(most, 1));
}

static void apply_scales(const Call *call, const Ints *axes, FloatList scales,
                         Resampling *resampling) {
    call_require(call, scales.count == axes->count, "each resized axis needs one scale");
    for (int i = 0; i < scales.count; i++) {
        AxisResampling *axis = &resampling->axes[axes->at[i]];
        float scale = scales.at[i];
        call_require(call, scale > 0 && isfinite(scale), "a scale must be positive");
        if (scale == 1)
            continue;
        axis->scale = build_number(call->graph, DTYPE_F32, scale);
        axis->least_scale = scale;
        axis->factor = scale == floorf(scale) && scale < (float)INT32_MAX ? (int64_t)scale : 0;
        axis->to = scaled_size(call, axis, scale);
    }
}

static void stretch_axis(const Call *call, AxisResampling *axis, const Expr *size) {
    call_require(call,
                 size->max >= 0 && (size->max > 0 || axis->from->min <= 0) &&
                     (size->min <= 0 || axis->from->max > 0),
                 "a size must be positive, or 0 for an empty axis");
    if (size == axis->from || axis->from->max == 0)
        return;
    int64_t factor = size->max / axis->from->max;
    axis->to = size;
    axis->factor = size == expr_muli(axis->from, factor) ? factor : 0;
    axis->scale = divide(as_float32(call, size), as_float32(call, axis->from));
    axis->least_scale = fmax((double)size->min, 1) / (double)axis->from->max;
}

/* Gives all the axes the least, or the greatest, of their scales. */
static void keep_aspect(const Call *call, const Ints *axes, Function choice,
                        Resampling *resampling) {
    Value *common = NULL;
    double least = 1;
    double greatest = 1;
    for (int i = 0; i < axes->count; i++) {
        const AxisResampling *axis = &resampling->axes[axes->at[i]];
        Value *scale = axis->scale ? axis->scale : build_number(call->graph, DTYPE_F32, 1);
        common = common ? build_binary(choice, common, scale) : scale;
        least = axis->scale ? fmin(least, axis->least_scale) : least;
        greatest = fmax(greatest, (double)axis->to->max / fmax((double)axis->from->min, 1));
    }
    for (int i = 0; i < axes->count; i++) {
        AxisResampling *axis = &resampling->axes[axes->at[i]];
        const Expr *most = choice == FN_MIN
                               ? axis->to
                               : expr_muli(axis->from, (int64_t)fmin(ceil(greatest), INT32_MAX));
        Value *size = build_cast(multiply(common, as_float32(call, axis->from)), DTYPE_F64);
        *axis = (AxisResampling){axis->from, size_from_float(plus(size, 0.5), most), common, least};
    }
}

static void apply_sizes(const Call *call, const Ints *axes, SizeList sizes, AspectPolicy policy,
                        Resampling *resampling) {
    call_require(call, sizes.count == axes->count, "each resized axis needs one size");
    for (int i = 0; i < sizes.count; i++)
        stretch_axis(call, &resampling->axes[axes->at[i]], sizes.at[i]);
    if (policy != ASPECT_STRETCH)
        keep_aspect(call, axes, policy == ASPECT_NOT_LARGER ? FN_MIN : FN_MAX, resampling);
}

static void apply_crop(Call *call, const Ints *axes, Resampling *resampling) {
    if (!is_given(call, 1) || resampling->mapping != MAPPING_TF_CROP_AND_RESIZE)
        return;
    Value *roi = build_cast(call_float_input(call, 1), DTYPE_F32);
    call_require(call, value_rank(roi) == 1 && expr_is(value_dim(roi, 0), 2 * axes->count),
                 "roi needs a start and an end for each axis");
    FloatList known = roi->is_constant ? floats_input(call, 1) : (FloatList){0};
    for (int i = 0; i < known.count; i++)
        call_require(call, isfinite(known.at[i]), "roi must be finite");
    for (int i = 0; i < axes->count; i++) {
        AxisResampling *axis = &resampling->axes[axes->at[i]];
        if (known.count > 0 && known.at[i] == 0 && known.at[axes->count + i] == 1)
            continue;
        axis->crop_start = pick_along(roi, 0, call_expr(call, i));
        axis->crop_end = pick_along(roi, 0, call_expr(call, axes->count + i));
        if (!axis->scale) {
            axis->scale = number_like(roi, 1);
            axis->least_scale = 1;
        }
    }
}

/* Also Resize at opset 10. */
static Value *lower_upsample(Call *call) {
    Value *x = call_input(call, 0);
    bool is_linear = call_choice(call, "mode", (const char *const[]){"nearest", "linear", NULL});
    Resampling resampling = {.filter = is_linear ? FILTER_LINEAR : FILTER_NEAREST,
                             .mapping = MAPPING_ASYMMETRIC,
                             .rounding = ROUNDING_UP_IF_SHRINKING};
    const Attribute *scales =
        call->opset < 9 ? call_attribute(call, "scales", ATTRIBUTE_FLOATS) : NULL;
    call_require(call, scales || call->opset >= 9, "the attribute 'scales' is missing");
    Ints axes = axis_range(0, value_rank(x));
    keep_all_axes(x, &resampling);
    apply_scales(call, &axes, scales ? scales->floats : floats_input(call, 1), &resampling);
    return resample(x, &resampling);
}

static Resampling read_method(Call *call) {
    static const char *const filters[] = {"nearest", "linear", "cubic", NULL};
    static const char *const mappings[] = {
        "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
        "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize", NULL};
    static const char *const roundings[] = {"round_prefer_floor", "round_prefer_ceil", "floor",
                                            "ceil", NULL};
    return (Resampling){
        .filter = (Filter)call_choice(call, "mode", filters),
        .mapping = (Mapping)call_choice(call, "coordinate_transformation_mode", mappings),
        .rounding = (Rounding)call_choice(call, "nearest_mode", roundings),
        .antialiases = call_flag(call, "antialias", false),
        .excludes_outside = call_flag(call, "exclude_outside", false),
        .cubic_coefficient = call_float(call, "cubic_coeff_a", -0.75F),
        .extrapolation = call_float(call, "extrapolation_value", 0),
    };
}

static Value *lower_resize(Call *call) {
    static const char *const policies[] = {"stretch", "not_larger", "not_smaller", NULL};
    if (call->opset < 11)
        return lower_upsample(call);
    Value *x = call_input(call, 0);
    Resampling resampling = read_method(call);
    AspectPolicy policy = (AspectPolicy)call_choice(call, "keep_aspect_ratio_policy", policies);
    Ints axes = call_axes(call, call_ints(call, "axes"), value_rank(x));
    if (axes.count == 0)
        axes = axis_range(0, value_rank(x));
    keep_all_axes(x, &resampling);
    call_require(call, is_given(call, 2) != is_given(call, 3),
                 "exactly one of scales and sizes must be given");
    if (is_given(call, 2))
        apply_scales(call, &axes, floats_input(call, 2), &resampling);
    else
        apply_sizes(call, &axes, call_sizes_input(call, 3), policy, &resampling);
    apply_crop(call, &axes, &resampling);
    return resample(x, &resampling);
}

const Operator resize_operators[] = {
    {"Resize", 10, lower_resize, WIDENED},
    {"Upsample", 7, lower_upsample, WIDENED},
    {NULL},
};
