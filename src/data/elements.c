#include "data/elements.h"

#include <inttypes.h>

#include "base/text.h"

const char *describe_tensor(Context *ctx, DType dtype, const Ints *sizes) {
    Text text = {.ctx = ctx};
    text_printf(&text, "%s[", dtype_name(dtype));
    for (int axis = 0; axis < sizes->count; axis++)
        text_printf(&text, "%s%" PRId64, axis ? ", " : "", sizes->at[axis]);
    text_puts(&text, "]");
    return text_string(&text);
}

Tensor normalize_bools(Context *ctx, Tensor tensor) {
    if (tensor.dtype != DTYPE_BOOL)
        return tensor;
    size_t count = tensor_bytes(&tensor);
    const uint8_t *bytes = tensor.data;
    uint8_t *bools = heap_alloc(ctx, count);
    for (size_t i = 0; i < count; i++)
        bools[i] = bytes[i] != 0;
    tensor.data = bools;
    return tensor;
}
