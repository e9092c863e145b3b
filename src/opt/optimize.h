/* Target-independent rewrites and constant folding. */
#ifndef OPT_OPTIMIZE_H
#define OPT_OPTIMIZE_H

#include "ir/graph.h"

/* Rewrites the graph in place until no rule applies, and sorts it. */
void optimize_graph(Graph *graph);

#endif
