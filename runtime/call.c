#include "call.h"

#include <string.h>

#include "weights.h"

static int tsr_is_aligned(const void *pointer, size_t alignment) {
    return ((uintptr_t)pointer & (alignment - 1)) == 0;
}

TSR_API tsb_status tsr_check_weights(const void *weights, size_t bytes, size_t expected_bytes,
                                     uint64_t identifier) {
    tsr_weights_header header;
    if (!weights || bytes != expected_bytes)
        return TSB_WRONG_WEIGHTS;
    memcpy(&header, weights, sizeof header);
    if (memcmp(header.magic, TSR_WEIGHTS_MAGIC, sizeof header.magic) != 0 ||
        header.version != TSR_WEIGHTS_VERSION || header.bytes != bytes ||
        header.identifier != identifier)
        return TSB_WRONG_WEIGHTS;
    return tsr_is_aligned(weights, TSB_ALIGNMENT) ? TSB_OK : TSB_MISALIGNED;
}

static size_t tsr_element_size(tsb_dtype dtype) {
    switch (dtype) {
    case TSB_UINT8:
    case TSB_INT8:
    case TSB_BOOL: return 1;
    case TSB_UINT16:
    case TSB_INT16:
    case TSB_FLOAT16:
    case TSB_BFLOAT16: return 2;
    case TSB_FLOAT32:
    case TSB_INT32:
    case TSB_UINT32: return 4;
    default: return 8;
    }
}

static tsb_status tsr_check_sizes(const tsb_port *port, const int64_t *sizes) {
    for (int axis = 0; axis < port->rank; axis++) {
        int64_t min = port->min_sizes[axis];
        int64_t max = port->max_sizes[axis];
        if (sizes ? sizes[axis] < min || sizes[axis] > max : min != max)
            return TSB_WRONG_SIZES;
    }
    return TSB_OK;
}

static tsb_status tsr_check_layout(const tsb_port *port, const tsb_tensor *tensor,
                                   const int64_t *sizes) {
    int64_t elements = 1;
    int is_dense = 1;
    for (int axis = port->rank - 1; axis >= 0; axis--) {
        if (tensor->strides && sizes[axis] > 1 && tensor->strides[axis] != elements)
            is_dense = 0;
        elements *= sizes[axis];
    }
    if (elements == 0)
        return TSB_OK;
    if (!tensor->data || !is_dense)
        return TSB_BAD_CALL;
    return tsr_is_aligned(tensor->data, tsr_element_size(port->dtype)) ? TSB_OK : TSB_MISALIGNED;
}

static tsb_status tsr_check_tensors(const tsb_model *model, const tsb_call *call) {
    tsb_status status = TSB_OK;
    for (size_t i = 0; i < model->input_count && status == TSB_OK; i++) {
        const tsb_port *port = model->inputs[i];
        const tsb_tensor *input = &call->inputs[i];
        status = tsr_check_sizes(port, input->sizes);
        if (status == TSB_OK)
            status = tsr_check_layout(port, input, input->sizes ? input->sizes : port->max_sizes);
    }
    for (size_t i = 0; i < model->output_count && status == TSB_OK; i++) {
        const tsb_port *port = model->outputs[i];
        const tsb_tensor *output = &call->outputs[i];
        status = tsr_check_layout(port, output, port->max_sizes);
        for (int axis = 0; output->sizes && axis < port->rank; axis++)
            output->sizes[axis] = port->max_sizes[axis];
    }
    return status;
}

TSR_API tsb_status tsr_check_call(const tsb_model *model, const tsb_call *call) {
    if (!call || call->size < sizeof *call || (model->input_count && !call->inputs) ||
        (model->output_count && !call->outputs))
        return TSB_BAD_CALL;
    tsb_status status = model->check_weights(call->weights, call->weights_bytes);
    if (status != TSB_OK)
        return status;
    if (call->arena_bytes < model->arena_bytes || (model->arena_bytes && !call->arena))
        return TSB_SHORT_ARENA;
    if (!tsr_is_aligned(call->arena, TSB_ALIGNMENT))
        return TSB_MISALIGNED;
    return tsr_check_tensors(model, call);
}

TSR_API const char *tsr_status_text(tsb_status status) {
    switch (status) {
    case TSB_OK: return "success";
    case TSB_BAD_CALL:
        return "the call has a NULL pointer, a wrong size member or a strided tensor";
    case TSB_WRONG_WEIGHTS: return "the weights are cut short or belong to other code";
    case TSB_SHORT_ARENA: return "the arena is too small";
    case TSB_MISALIGNED: return "the weights, the arena or a tensor is misaligned";
    case TSB_WRONG_SIZES: return "an input has sizes that the model does not take";
    case TSB_BAD_INDEX: return "an index in the data is out of range";
    case TSB_NO_MEMORY: return "out of memory";
    case TSB_NO_FILE: return "the weights file cannot be read";
    }
    return "unknown status";
}
