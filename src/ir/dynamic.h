/* Sizes that are found, or checked, at run time. */
#ifndef IR_DYNAMIC_H
#define IR_DYNAMIC_H

#include "ir/graph.h"

/* Unless the graph has `checks_sizes`, each of these fails where it would have to add a node. */

/* From here on, excess >= 0; otherwise the call returns an error. Returns false, and adds nothing,
 * if that can never hold. */
bool build_require(Graph *graph, const Expr *excess);
bool build_require_equal(Graph *graph, const Expr *a, const Expr *b);
/* As build_require, for a state that would outgrow its capacity. */
bool build_require_room(Graph *graph, const Expr *excess);
/* x with the shape that it is required to have. Where that can never be, x as it is, so that the
 * node which takes it reports the mismatch. */
Value *build_conform(Value *x, const Shape *shape);
/* The one of two sizes that a result should have, if they are required to be equal. */
const Expr *simpler_size(const Expr *a, const Expr *b);

/* A size that the caller gives: an input's, or the capacity for a size that comes from data. */
const Expr *build_dimension(Graph *graph, const char *name, int64_t min, int64_t max,
                            bool is_capacity);
/* The rank-0 int64 as a size from 0 to `most`. Any other value is an error of the call. If that is
 * for passing a capacity, `capacity` is its dimension; otherwise it is NULL. */
const Expr *build_measure(Value *x, const Expr *most, const Expr *capacity);

/* Moves each check outside all regions up to where its symbols are first known. */
void graph_check_early(Graph *graph);

/* For graph_add: requires what the node's type rule could not prove. */
void require_safe_sizes(const Node *node, const Type *result);

#endif
