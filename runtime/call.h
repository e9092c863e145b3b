/* Checks a call before any of it runs. */
#ifndef TSR_CALL_H
#define TSR_CALL_H

#include "bundle.h"
#include "linkage.h"

TSR_API tsb_status tsr_check_weights(const void *weights, size_t bytes, size_t expected_bytes,
                                     uint64_t identifier);
/* Also writes the largest sizes of each output that asks for its sizes. */
TSR_API tsb_status tsr_check_call(const tsb_model *model, const tsb_call *call);
TSR_API const char *tsr_status_text(tsb_status status);

/* For a call that has passed its check. */
TSR_INLINE ptrdiff_t tsr_input_size(const tsb_model *model, const tsb_call *call, size_t input,
                                    int axis) {
    const int64_t *sizes = call->inputs[input].sizes;
    return (ptrdiff_t)(sizes ? sizes : model->inputs[input]->max_sizes)[axis];
}

#endif
