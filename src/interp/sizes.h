/* The sizes of one evaluation: a number for each symbol, taken from the inputs. */
#ifndef INTERP_SIZES_H
#define INTERP_SIZES_H

#include "base/map.h"
#include "ir/graph.h"

/* A zeroed one serves for static shapes. */
typedef struct Sizes {
    Map symbols;
} Sizes;

/* Fails if a tensor does not have its input's type. */
Sizes sizes_bind(const Graph *graph, const Tensor *inputs);
void sizes_define(Sizes *sizes, const Expr *symbol, int64_t value);
int64_t sizes_evaluate(const Sizes *sizes, const Expr *e);
Ints sizes_evaluate_shape(const Sizes *sizes, const Shape *shape);
/* The same for a shape or pads of `node`, which fails if one is negative. */
Ints sizes_evaluate_counts(const Sizes *sizes, const Node *node, const Shape *shape);

#endif
