#include "api/checks.h"

#include <inttypes.h>

#include "onnx/pins.h"
#include "workflow/difference.h"

static bool is_in_range(const tsm_port *port, const tsm_tensor *tensor, size_t axis) {
    return tensor->sizes[axis] >= port->least_sizes[axis] &&
           tensor->sizes[axis] <= port->sizes[axis];
}

static bool has_type_of(const tsm_port *port, const tsm_tensor *tensor) {
    if (tensor->dtype != port->dtype || tensor->rank != port->rank ||
        (port->rank && !tensor->sizes))
        return false;
    for (size_t axis = 0; axis < port->rank; axis++)
        if (!is_in_range(port, tensor, axis))
            return false;
    return true;
}

size_t tensor_view_bytes(const tsm_tensor *tensor) {
    size_t bytes = dtype_size((DType)tensor->dtype);
    for (size_t axis = 0; axis < tensor->rank; axis++)
        bytes *= (size_t)tensor->sizes[axis];
    return bytes;
}

static bool has_usable_data(const tsm_tensor *tensor) {
    uintptr_t misalignment = (uintptr_t)tensor->data & (dtype_size((DType)tensor->dtype) - 1);
    return (tensor->data && !misalignment) || tensor_view_bytes(tensor) == 0;
}

bool tensors_suit(const PortList *ports, const tsm_tensor *tensors, size_t count) {
    if (count != ports->count || (count && !tensors))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!has_type_of(&ports->at[i], &tensors[i]) || !has_usable_data(&tensors[i]))
            return false;
    return true;
}

/* "float32[1..8, 3]" */
static const char *port_type_string(Context *ctx, const tsm_port *port) {
    Text text = {.ctx = ctx};
    text_printf(&text, "%s[", dtype_name((DType)port->dtype));
    for (size_t axis = 0; axis < port->rank; axis++)
        text_printf(&text, "%s%s", axis ? ", " : "",
                    range_string(ctx, port->least_sizes[axis], port->sizes[axis]));
    text_puts(&text, "]");
    return text_string(&text);
}

static void check_ranges(Context *ctx, const tsm_port *port, const tsm_tensor *tensor) {
    for (size_t axis = 0; axis < port->rank; axis++)
        if (port->dimensions[axis] && !is_in_range(port, tensor, axis))
            fail(ctx, TSM_INVALID,
                 "axis %zu of input '%s' has size %" PRId64
                 ", but its dimension '%s' has the range "
                 "%s; compile the model with a wider one (--dim or --shape)",
                 axis, port->name, tensor->sizes[axis], port->dimensions[axis],
                 range_string(ctx, port->least_sizes[axis], port->sizes[axis]));
}

static void check_tensor(Context *ctx, const char *role, const tsm_port *port,
                         const tsm_tensor *tensor) {
    if (tensor->rank)
        api_require(ctx, tensor->sizes, "sizes");
    if (tensor->rank == port->rank && tensor->dtype == port->dtype)
        check_ranges(ctx, port, tensor);
    if (!has_type_of(port, tensor))
        fail(ctx, TSM_INVALID, "%s '%s' has the wrong %s: it must be %s, not %s", role, port->name,
             tensor->dtype == port->dtype ? "shape" : "type", port_type_string(ctx, port),
             sized_type_string(ctx, (DType)tensor->dtype, tensor->sizes, tensor->rank));
    if (!has_usable_data(tensor))
        fail(ctx, TSM_INVALID, "the data of %s '%s' is %s", role, port->name,
             tensor->data ? "not aligned for its type" : "NULL");
}

typedef struct Sighting {
    const char *input;
    size_t axis;
    int64_t size;
} Sighting;

/* `seen` holds the first sighting of each dimension. */
static void check_agreement(Context *ctx, Map *seen, const tsm_port *port,
                            const tsm_tensor *tensor) {
    for (size_t axis = 0; axis < port->rank; axis++) {
        const char *name = port->dimensions[axis];
        const Sighting here = {port->name, axis, tensor->sizes[axis]};
        const Sighting *first = name ? map_get_name(seen, name) : NULL;
        if (first && first->size != here.size)
            fail(ctx, TSM_INVALID,
                 "dimension '%s' (%s) must have one size in a run, but is %" PRId64
                 " on axis %zu of input '%s' and %" PRId64 " on axis %zu of input '%s'",
                 name, range_string(ctx, port->least_sizes[axis], port->sizes[axis]), first->size,
                 first->axis, first->input, here.size, axis, port->name);
        if (name && !first)
            map_put_name(ctx, seen, name, context_copy(ctx, &here, sizeof here));
    }
}

Tensor *api_tensors_for(Context *ctx, const PortList *ports, const tsm_tensor *tensors,
                        size_t count) {
    api_require_count(ctx, ports, count);
    Tensor *checked = NEW_ARRAY(ctx, Tensor, count);
    Map seen = {0};
    for (size_t i = 0; i < count; i++) {
        api_require(ctx, tensors, context_format(ctx, "%ss", ports->role));
        check_tensor(ctx, ports->role, &ports->at[i], &tensors[i]);
        check_agreement(ctx, &seen, &ports->at[i], &tensors[i]);
        checked[i] = api_tensor(ctx, &tensors[i]);
    }
    return checked;
}

void api_require_count(Context *ctx, const PortList *ports, size_t count) {
    if (count != ports->count)
        fail(ctx, TSM_INVALID, "the model has %zu %s%s, not %zu", ports->count, ports->role,
             ports->count == 1 ? "" : "s", count);
}
