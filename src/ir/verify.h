/* Checks a graph's invariants. */
#ifndef IR_VERIFY_H
#define IR_VERIFY_H

#include "ir/graph.h"

/* The graph must be sorted. Fails with TSM_INTERNAL, naming the node at fault. */
void graph_verify(const Graph *graph);

#endif
