/* Checks a call before any of it runs. */
#ifndef TSR_CALL_H
#define TSR_CALL_H

#include "bundle.h"
#include "linkage.h"

TSR_API tsb_status tsr_check_weights(const void *weights, size_t bytes, size_t expected_bytes,
                                     uint64_t identifier);
/* That each size and capacity is in its range; and then all the rest. */
TSR_API tsb_status tsr_check_sizes(const tsb_model *model, const tsb_call *call);
TSR_API tsb_status tsr_check_call(const tsb_model *model, const tsb_call *call, size_t arena_bytes);
TSR_API const char *tsr_status_text(tsb_status status);

/* For a call that has passed its check. */
TSR_INLINE ptrdiff_t tsr_input_size(const tsb_model *model, const tsb_call *call, size_t input,
                                    int axis) {
    const int64_t *sizes = call->inputs[input].sizes;
    return (ptrdiff_t)(sizes ? sizes : model->inputs[input]->max_sizes)[axis];
}

TSR_INLINE ptrdiff_t tsr_capacity(const tsb_model *model, const tsb_call *call, size_t dimension) {
    return (ptrdiff_t)(call->capacities ? call->capacities[dimension]
                                        : model->dimensions[dimension]->max);
}

TSR_INLINE tsb_status tsr_report_need(const tsb_call *call, size_t dimension, int64_t size) {
    if (call->capacities)
        call->capacities[dimension] = size;
    return TSB_OVER_CAPACITY;
}

/* `offsets` has room for those of `count` buffers, and then holds their bytes. `under` lists for
 * each the earlier ones that it must lie above, and -1. Returns the end of the highest. */
TSR_INLINE size_t tsr_stack_buffers(ptrdiff_t *offsets, int count, const int *under,
                                    ptrdiff_t base) {
    ptrdiff_t *ends = offsets + count;
    ptrdiff_t top = base;
    for (int i = 0; i < count; i++, under++) {
        ptrdiff_t offset = base;
        for (; *under >= 0; under++)
            offset = ends[*under] > offset ? ends[*under] : offset;
        offsets[i] = offset;
        ends[i] = offset + ((ends[i] + TSB_ALIGNMENT - 1) & -TSB_ALIGNMENT);
        top = ends[i] > top ? ends[i] : top;
    }
    return (size_t)top;
}

#endif
