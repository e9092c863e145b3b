/* Copies a graph into another context. */
#ifndef IR_COPY_H
#define IR_COPY_H

#include "ir/graph.h"

/* Of a graph that has only been added to. The copy shares its constants' elements and its names. */
Graph *graph_copy(Context *ctx, const Graph *graph);

#endif
