#include "support/compare.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

static const char *form_string(Context *ctx, const Tensor *tensor) {
    Text text = {.ctx = ctx};
    text_printf(&text, "%s[", dtype_name(tensor->dtype));
    for (int axis = 0; axis < tensor->sizes.count; axis++)
        text_printf(&text, "%s%" PRId64, axis ? ", " : "", tensor->sizes.at[axis]);
    text_puts(&text, "]");
    return text_string(&text);
}

static double scale_of(const Tensor *tensor) {
    double scale = 1;
    size_t count = dtype_is(tensor->dtype, CLASS_FLOAT) ? (size_t)tensor_elements(tensor) : 0;
    for (size_t i = 0; i < count; i++) {
        double element = scalar_load(tensor->dtype, tensor->data, i).f;
        if (isfinite(element))
            scale = fmax(scale, fabs(element));
    }
    return scale;
}

static bool is_close(DType dtype, Scalar a, Scalar b, double allowed) {
    if (!dtype_is(dtype, CLASS_FLOAT))
        return a.i == b.i;
    return a.f == b.f || (isnan(a.f) && isnan(b.f)) || fabs(a.f - b.f) <= allowed;
}

static const char *element_string(Context *ctx, DType dtype, Scalar element) {
    return dtype_is(dtype, CLASS_FLOAT) ? context_format(ctx, "%.9g", element.f)
                                        : context_format(ctx, "%" PRId64, element.i);
}

void assert_tensors_close(Context *ctx, const Tensor *got, const Tensor *expected, int count,
                          double tolerance, const char *what) {
    for (int t = 0; t < count; t++) {
        DType dtype = expected[t].dtype;
        const char *form = form_string(ctx, &expected[t]);
        if (strcmp(form_string(ctx, &got[t]), form) != 0)
            fail(ctx, TSM_INTERNAL, "%s: tensor %d is %s, not %s", what, t,
                 form_string(ctx, &got[t]), form);
        double allowed = tolerance * scale_of(&expected[t]);
        size_t elements = (size_t)tensor_elements(&expected[t]);
        for (size_t i = 0; i < elements; i++) {
            Scalar a = scalar_load(dtype, got[t].data, i);
            Scalar b = scalar_load(dtype, expected[t].data, i);
            if (!is_close(dtype, a, b, allowed))
                fail(ctx, TSM_INTERNAL, "%s: element %zu of tensor %d, a %s, is %s, not %s", what,
                     i, t, form, element_string(ctx, dtype, a), element_string(ctx, dtype, b));
        }
    }
}
