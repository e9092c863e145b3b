/* Moves nodes across transposes. */
#ifndef IR_PERMUTE_H
#define IR_PERMUTE_H

#include "ir/graph.h"

/* A transpose that merges with one before it, and passes in front of a broadcast. */
Value *build_merged_transpose(Value *x, const Ints *order);

/* How many of the first operands have the axes of the result. A pad's fill and a gather's indices
 * have their own. */
int count_aligned_operands(const Node *node);
/* Computes the node on its aligned operands with a transpose by `order` undone, and then transposes
 * the result. Returns NULL, and adds nothing, if the op cannot work on axes in that order. */
Value *build_under_transpose(const Node *node, const Ints *order);

#endif
