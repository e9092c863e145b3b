#include "support/graph_text.h"

#include <string.h>

#include "ir/text_form.h"

Graph *graph_from_text(Context *ctx, const char *text) {
    return graph_parse(ctx, text, strlen(text), "test.ir");
}

const char *graph_to_text(const Graph *graph) {
    Text text = {.ctx = graph->ctx};
    graph_print(&text, graph, -1);
    return text_string(&text);
}
