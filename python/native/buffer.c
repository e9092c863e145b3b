/* Decides whether a Python buffer can be passed to a model as it is. */
#include "native.h"

#include <string.h>

/* The struct module's letters for a type. An integer letter's width depends on the platform. */
static const char *format_letters(tsm_dtype dtype) {
    switch (dtype) {
    case TSM_FLOAT16:
    case TSM_FLOAT32:
    case TSM_FLOAT64: return "efd";
    case TSM_INT8:
    case TSM_INT16:
    case TSM_INT32:
    case TSM_INT64: return "bhilq";
    case TSM_UINT8:
    case TSM_UINT16:
    case TSM_UINT32:
    case TSM_UINT64: return "BHILQ";
    case TSM_BOOL: return "?";
    default: return "";
    }
}

static bool has_type(const Py_buffer *buffer, tsm_dtype dtype) {
    const char *format = buffer->format;
    return format && format[0] && !format[1] && strchr(format_letters(dtype), format[0]);
}

/* Whether a size is in its range is left to the library, which says what the range is. */
static bool has_shape(const Py_buffer *buffer, const tsm_port *port) {
    if ((size_t)buffer->ndim != port->rank)
        return false;
    for (size_t axis = 0; axis < port->rank; axis++)
        if (buffer->shape[axis] != port->sizes[axis] &&
            port->least_sizes[axis] == port->sizes[axis])
            return false;
    return true;
}

/* NumPy takes any other byte for true as well, and Pillow's bilevel images hold 255. */
static bool holds_only_zeros_and_ones(const Py_buffer *buffer) {
    const unsigned char *bytes = buffer->buf;
    uint64_t bits = 0;
    Py_ssize_t at = 0;
    for (uint64_t word; at + 8 <= buffer->len; at += 8) {
        memcpy(&word, bytes + at, sizeof word);
        bits |= word;
    }
    for (; at < buffer->len; at++)
        bits |= bytes[at];
    return (bits & ~UINT64_C(0x0101010101010101)) == 0;
}

bool buffer_fits(const Py_buffer *buffer, const tsm_port *port) {
    return has_shape(buffer, port) && (size_t)buffer->itemsize == tsm_dtype_size(port->dtype) &&
           (uintptr_t)buffer->buf % tsm_dtype_size(port->dtype) == 0;
}

bool buffer_matches(const Py_buffer *buffer, const tsm_port *port) {
    return has_type(buffer, port->dtype) && buffer_fits(buffer, port) &&
           (port->dtype != TSM_BOOL || holds_only_zeros_and_ones(buffer));
}
