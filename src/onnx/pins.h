/* The sizes of a model's inputs, from what it declares and what the user pins. */
#ifndef ONNX_PINS_H
#define ONNX_PINS_H

#include "onnx/document.h"

/* The range of one axis. Axes that have one name have one size in each call. */
typedef struct Extent {
    const char *name;
    int64_t min, max;
} Extent;

typedef struct Extents {
    int rank;
    Extent at[MAX_RANK];
} Extents;

/* One for each input. Fails unless every axis gets a range. Adds the dimensions' names to `names`.
 */
Extents *pin_extents(Context *ctx, const ProtoPort *inputs, int count, const ImportOptions *options,
                     NameList *names);
/* The same from the model and the user alone: negative where neither gives a size. */
Extents *given_extents(Context *ctx, const ProtoPort *inputs, int count,
                       const ImportOptions *options);
/* Fails if a --dim is none of `names`. */
void require_dims_known(Context *ctx, const ImportOptions *options, const NameList *names);
/* Shapes in the document's graph: a dimension without a pin becomes a symbol, which joins the
 * document's sizes. An input whose rank is unknown gets no axes. */
Shape *pin_shapes_or_symbols(OnnxDocument *document, const ProtoPort *inputs, int count,
                             const ImportOptions *options);

bool dim_is_named(const ProtoDim *dim);
/* NULL if there is none. */
const DimPin *find_dim_pin(const ImportOptions *options, const char *name);
const ValuePin *find_value_pin(const ValuePins *pins, const char *input);
bool is_state_input(const ImportOptions *options, const char *input);

/* For messages. */
const char *declared_shape(Context *ctx, const ProtoPort *input);
const char *range_string(Context *ctx, int64_t size, int64_t largest);
const char *quoted_list(Context *ctx, const NameList *names);
/* So that advice can be pasted into a shell. */
const char *shell_word(Context *ctx, const char *word);

#endif
