#include "workflow/difference.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static void write_list(Text *text, const int64_t *numbers, size_t count) {
    text_puts(text, "[");
    for (size_t i = 0; i < count; i++)
        text_printf(text, "%s%" PRId64, i ? ", " : "", numbers[i]);
    text_puts(text, "]");
}

const char *sized_type_string(Context *ctx, DType dtype, const int64_t *sizes, size_t rank) {
    Text text = {.ctx = ctx};
    text_puts(&text, dtype_is_valid(dtype) ? dtype_name(dtype) : "unknown");
    write_list(&text, sizes, rank);
    return text_string(&text);
}

static const char *type_of(Context *ctx, const Tensor *tensor) {
    return sized_type_string(ctx, tensor->dtype, tensor->sizes.at, (size_t)tensor->sizes.count);
}

static const char *position_string(Context *ctx, const Ints *sizes, int64_t index) {
    Ints position = {sizes->count};
    for (int axis = sizes->count - 1; axis >= 0; index /= sizes->at[axis--])
        position.at[axis] = index % sizes->at[axis];
    Text text = {.ctx = ctx};
    write_list(&text, position.at, (size_t)position.count);
    return text_string(&text);
}

static Scalar element(const Tensor *tensor, int64_t index) {
    return scalar_load(tensor->dtype, tensor->data, (size_t)index);
}

static const char *element_string(Context *ctx, const Tensor *tensor, int64_t index) {
    Scalar value = element(tensor, index);
    if (dtype_is(tensor->dtype, CLASS_FLOAT))
        return context_format(ctx, "%.9g", value.f);
    if (tensor->dtype == DTYPE_U64)
        return context_format(ctx, "%" PRIu64, (uint64_t)value.i);
    return context_format(ctx, "%" PRId64, value.i);
}

static double allowed_error(const Tensor *expected, double tolerance) {
    if (!dtype_is(expected->dtype, CLASS_FLOAT))
        return 0;
    double largest = 1;
    for (int64_t i = 0, count = tensor_elements(expected); i < count; i++)
        if (isfinite(element(expected, i).f))
            largest = fmax(largest, fabs(element(expected, i).f));
    return tolerance * largest;
}

static double error_at(const Tensor *actual, const Tensor *expected, int64_t index) {
    Scalar got = element(actual, index), wanted = element(expected, index);
    if (!dtype_is(expected->dtype, CLASS_FLOAT))
        return got.i == wanted.i ? 0 : fmax(1, fabs((double)got.i - (double)wanted.i));
    if (got.f == wanted.f || (isnan(got.f) && isnan(wanted.f)))
        return 0;
    return isfinite(got.f) && isfinite(wanted.f) ? fabs(got.f - wanted.f) : INFINITY;
}

Difference tensor_difference(Context *ctx, const Tensor *actual, const Tensor *expected,
                             double tolerance) {
    const char *type = type_of(ctx, actual), *expected_type = type_of(ctx, expected);
    if (strcmp(type, expected_type) != 0)
        return (Difference){false, context_format(ctx, "it is %s, not %s", type, expected_type)};
    double allowed = allowed_error(expected, tolerance), largest = 0;
    int64_t count = tensor_elements(expected), wrong = 0, worst = 0;
    for (int64_t i = 0; i < count; i++) {
        double error = error_at(actual, expected, i);
        wrong += error > allowed;
        if (error > largest)
            largest = error, worst = i;
    }
    if (!wrong)
        return (Difference){
            true, context_format(ctx, "largest error %.3g, allowed %.3g", largest, allowed)};
    return (Difference){
        false,
        context_format(ctx,
                       "%" PRId64 " of %" PRId64
                       " elements are off by more than %.3g; the worst, at %s, is %s, not %s",
                       wrong, count, allowed, position_string(ctx, &expected->sizes, worst),
                       element_string(ctx, actual, worst), element_string(ctx, expected, worst))};
}
