/* Graphs to and from their text form, for tests. */
#ifndef TESTS_GRAPH_TEXT_H
#define TESTS_GRAPH_TEXT_H

#include "ir/graph.h"

/* Messages call the text "test.ir". */
Graph *graph_from_text(Context *ctx, const char *text);
/* With all the constants' elements. */
const char *graph_to_text(const Graph *graph);

#endif
