/* Resize and Upsample: their many ways of giving sizes. */
#include <math.h>

#include "onnx/formula.h"
#include "onnx/operator.h"
#include "onnx/resample.h"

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

static void keep_all_axes(const Call *call, const Value *x, Resampling *resampling) {
    for (int axis = 0; axis < value_rank(x); axis++) {
        int64_t size = call_size(call, value_dim(x, axis));
        resampling->axes[axis] = (AxisResampling){size, size, 1, 0, 1};
    }
}

static void set_size(AxisResampling *axis, float scale, float size) {
    axis->scale = scale;
    if (scale != 1)
        axis->to = scalar_convert((Scalar){.f = size}, DTYPE_F32, DTYPE_I64).i;
}

static void apply_scales(const Call *call, const Ints *axes, FloatList scales,
                         Resampling *resampling) {
    call_require(call, scales.count == axes->count, "each resized axis needs one scale");
    for (int i = 0; i < scales.count; i++) {
        AxisResampling *axis = &resampling->axes[axes->at[i]];
        call_require(call, scales.at[i] > 0 && isfinite(scales.at[i]), "a scale must be positive");
        set_size(axis, scales.at[i], scales.at[i] * (float)axis->from);
    }
}

static void apply_sizes(const Call *call, const Ints *axes, IntList sizes, AspectPolicy policy,
                        Resampling *resampling) {
    call_require(call, sizes.count == axes->count, "each resized axis needs one size");
    float common = policy == ASPECT_NOT_LARGER ? INFINITY : 0;
    for (int i = 0; i < sizes.count; i++) {
        AxisResampling *axis = &resampling->axes[axes->at[i]];
        call_require(call, sizes.at[i] >= 0 && (sizes.at[i] == 0) == (axis->from == 0),
                     "a size must be positive, or 0 for an empty axis");
        axis->to = sizes.at[i];
        axis->scale = axis->from ? (float)axis->to / (float)axis->from : 1;
        common = (policy == ASPECT_NOT_LARGER ? fminf : fmaxf)(common, axis->scale);
    }
    for (int i = 0; policy != ASPECT_STRETCH && i < sizes.count; i++) {
        AxisResampling *axis = &resampling->axes[axes->at[i]];
        axis->to = axis->from;
        set_size(axis, common, roundf(common * (float)axis->from));
    }
}

static void apply_crop(Call *call, const Ints *axes, Resampling *resampling) {
    if (!is_given(call, 1) || resampling->mapping != MAPPING_TF_CROP_AND_RESIZE)
        return;
    FloatList roi = floats_input(call, 1);
    call_require(call, roi.count == 2 * axes->count, "roi needs a start and an end for each axis");
    for (int i = 0; i < roi.count; i++) {
        AxisResampling *axis = &resampling->axes[axes->at[i % axes->count]];
        call_require(call, isfinite(roi.at[i]), "roi must be finite");
        *(i < axes->count ? &axis->crop_start : &axis->crop_end) = roi.at[i];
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
    keep_all_axes(call, x, &resampling);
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
    keep_all_axes(call, x, &resampling);
    apply_crop(call, &axes, &resampling);
    call_require(call, is_given(call, 2) != is_given(call, 3),
                 "exactly one of scales and sizes must be given");
    if (is_given(call, 2))
        apply_scales(call, &axes, floats_input(call, 2), &resampling);
    else
        apply_sizes(call, &axes, call_ints_input(call, 3), policy, &resampling);
    return resample(x, &resampling);
}

const Operator resize_operators[] = {
    {"Resize", 10, lower_resize, WIDENED},
    {"Upsample", 7, lower_upsample, WIDENED},
    {NULL},
};
