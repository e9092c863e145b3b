/* Regions: the nodes that run only in a branch, or in every turn of a loop.
 *
 * A region is named by the OP_BRANCH or OP_LOOP that opens it, and an OP_YIELD closes it. Its nodes
 * read outer values directly, so rewrites and folding need not know of it. Only the yield may read
 * them from outside. */
#ifndef IR_REGION_H
#define IR_REGION_H

#include "ir/graph.h"

static inline bool node_opens_region(const Node *node) {
    return node->op == OP_BRANCH || node->op == OP_LOOP;
}

/* The yield that closes a region, or NULL while it has none. */
Node *region_yield(const Node *opener);
/* Whether `inner` is `outer` or lies in it. NULL is the whole graph. */
bool region_contains(const Node *outer, const Node *inner);
/* The symbol that the node defines, or NULL. */
const Expr *node_defined_symbol(const Node *node);
/* Whether every symbol of the expression is defined in the region or around it. */
bool region_knows(const Graph *graph, const Node *region, const Expr *e);

/* For graph_add: the graph's current region, or one around it if the node is the same in every turn
 * of a loop. Nothing but a constant leaves a branch. */
Node *region_of_new_node(const Node *node);
/* For graph_sort: removes the regions that no yield closes; moves each other one, whole, to just
 * before its yield. */
void regions_remove_dead(Graph *graph);
void regions_gather(Graph *graph);

#endif
