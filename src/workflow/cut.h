/* Cuts an imported graph short, after one of the source model's nodes. */
#ifndef WORKFLOW_CUT_H
#define WORKFLOW_CUT_H

#include "ir/graph.h"

typedef struct Cut {
    int end;          /* the graph's nodes before this one are kept */
    const char *node; /* the source node that is kept last */
} Cut;

typedef VEC(Cut) CutList;

/* One cut after each source node that computes something at run time, in order. */
CutList cuts_find(const Graph *graph);
/* A new graph with the same inputs. Its outputs are the computed values that are live at the cut.
 */
Graph *cut_graph(const Graph *graph, Cut cut);

#endif
