/* The graph as text that loads again. */
#ifndef IR_TEXT_FORM_H
#define IR_TEXT_FORM_H

#include "ir/graph.h"

/* The graph must be sorted. A constant of more than `max_elements` is printed without its data, and
 * then the text does not load; a negative limit prints them all. */
void graph_print(Text *text, const Graph *graph, int64_t max_elements);
/* `path` names the text in messages. The result is verified. */
Graph *graph_parse(Context *ctx, const char *text, size_t length, const char *path);

#endif
