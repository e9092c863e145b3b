#include "onnx/captures.h"

enum {
    MAX_NESTING = 64
};

typedef struct Nesting {
    const struct Nesting *outer;
    int depth;
    Map names; /* defined so far in this sub-graph */
} Nesting;

typedef struct Search {
    Context *ctx;
    NameList captures;
    Map seen;
    Map *defined; /* may be NULL */
} Search;

static void note_use(Search *search, const Nesting *nesting, const char *name) {
    for (; nesting; nesting = nesting->outer)
        if (map_get_name(&nesting->names, name))
            return;
    if (!*name || map_get_name(&search->seen, name))
        return;
    map_put_name(search->ctx, &search->seen, name, name);
    VEC_PUSH(search->ctx, search->captures, name);
}

static void note_definition(const Search *search, Nesting *nesting, const char *name) {
    map_put_name(search->ctx, &nesting->names, name, name);
    if (search->defined)
        map_put_name(search->ctx, search->defined, name, name);
}

static void search_attributes(Search *search, const Nesting *outer, const ProtoNode *node);

static void search_graph(Search *search, const Nesting *outer, Bytes encoded) {
    Nesting nesting = {outer, outer ? outer->depth + 1 : 1};
    if (nesting.depth > MAX_NESTING)
        fail(search->ctx, TSM_LIMIT, "sub-graphs are nested more than %d deep", MAX_NESTING);
    ProtoModel graph = proto_read_graph(search->ctx, encoded);
    for (int i = 0; i < graph.inputs.count; i++)
        note_definition(search, &nesting, graph.inputs.at[i].name);
    for (int i = 0; i < graph.initializers.count; i++)
        note_definition(search, &nesting, graph.initializers.at[i].name);
    for (int i = 0; i < graph.nodes.count; i++) {
        const ProtoNode *node = &graph.nodes.at[i];
        for (int k = 0; k < node->inputs.count; k++)
            note_use(search, &nesting, node->inputs.at[k]);
        search_attributes(search, &nesting, node);
        for (int k = 0; k < node->outputs.count; k++)
            note_definition(search, &nesting, node->outputs.at[k]);
    }
    for (int i = 0; i < graph.outputs.count; i++)
        note_use(search, &nesting, graph.outputs.at[i].name);
}

static void search_attributes(Search *search, const Nesting *outer, const ProtoNode *node) {
    for (int i = 0; i < node->attributes.count; i++)
        for (int k = 0; k < node->attributes.at[i].graphs.count; k++)
            search_graph(search, outer, node->attributes.at[i].graphs.at[k]);
}

NameList node_captures(Context *ctx, const ProtoNode *node) {
    Search search = {ctx};
    search_attributes(&search, NULL, node);
    return search.captures;
}

void node_inner_names(Context *ctx, const ProtoNode *node, Map *names) {
    search_attributes(&(Search){ctx, .defined = names}, NULL, node);
}
