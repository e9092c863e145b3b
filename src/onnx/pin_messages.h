/* The pins so far, and the messages about those that are missing or name nothing. */
#ifndef ONNX_PIN_MESSAGES_H
#define ONNX_PIN_MESSAGES_H

#include "base/map.h"
#include "onnx/pins.h"

typedef struct NamedDim {
    const char *name;
    int64_t size, largest; /* negative until it is pinned */
    const char *source;    /* the flag that pinned it */
    bool is_reported;
    const Expr *symbol; /* stands for it, if it stays unpinned */
} NamedDim;

typedef struct Pins {
    Context *ctx;
    const ProtoPort *inputs;
    int input_count;
    const ShapePin **shapes; /* by input; NULL where there is no --shape */
    Map dims;                /* name to NamedDim */
    NameList dim_names;
} Pins;

/* Negative if it is not pinned. */
static inline int64_t pinned_size(const Pins *pins, const ProtoDim *dim) {
    return dim_is_named(dim) ? ((NamedDim *)map_get_name(&pins->dims, dim->name))->size : dim->size;
}

const char *dim_flag(Context *ctx, const DimPin *pin);
void require_all_pinned(const Pins *pins, const ImportOptions *options);

#endif
