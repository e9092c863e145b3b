/* Ports and captures need their names. Any other value keeps its name if it is still the same
 * value, and otherwise gets one that the source never used. */
#include <string.h>

#include "onnx/draft.h"

static Edge *take_name(Draft *draft, Edge *edge, const char *name) {
    edge->name = name;
    map_put_name(draft->ctx, &draft->names, name, edge);
    return edge;
}

/* A sub-graph may define the name too, provided that the outer value does not exist by then. */
static bool would_come_too_early(const Draft *draft, const Edge *edge, const char *name) {
    bool stays_in_place =
        edge->producer && !edge->known && edge->old_name && strcmp(edge->old_name, name) == 0;
    return !stays_in_place && map_get_name(&draft->inner_names, name);
}

Edge *draft_bind_name(Draft *draft, Edge *edge, const char *name) {
    Edge *bound = map_get_name(&draft->names, name);
    if (bound)
        return bound;
    bool is_given = !edge->producer && !edge->is_constant;
    bool is_in_time = is_given || !would_come_too_early(draft, edge, name);
    if (is_in_time && !edge->name)
        return take_name(draft, edge, name);
    bool has_identity = draft->document->model->opset > 0;
    if (is_in_time && edge->is_constant &&
        (edge->payload.size <= SMALL_CONSTANT_BYTES || !has_identity)) {
        Edge *copy = draft_edge(draft, edge->dtype);
        *copy = (Edge){edge->dtype, .is_constant = true, .sizes = edge->sizes,
                       .payload = edge->payload};
        return take_name(draft, copy, name);
    }
    DraftNode *identity = draft_add(draft, "Identity");
    VEC_PUSH(draft->ctx, identity->inputs, edge);
    return take_name(draft, draft_add_output(draft, identity, edge->dtype), name);
}

static bool is_free(const Draft *draft, const char *name) {
    return !map_get_name(&draft->names, name) && !map_get_name(&draft->inner_names, name);
}

static void reserve(Draft *draft, const char *name) {
    if (is_free(draft, name))
        map_put_name(draft->ctx, &draft->names, name, name);
}

static void reserve_old_names(Draft *draft) {
    const ProtoModel *model = draft->document->model;
    for (int i = 0; i < model->initializers.count; i++)
        reserve(draft, model->initializers.at[i].name);
    for (int i = 0; i < model->nodes.count; i++)
        for (int k = 0; k < model->nodes.at[i].outputs.count; k++)
            reserve(draft, model->nodes.at[i].outputs.at[k]);
}

void draft_name_the_rest(Draft *draft) {
    for (int i = 0; i < draft->edges.count; i++) {
        Edge *edge = draft->edges.at[i];
        if (edge->is_live && !edge->name && edge->old_name && is_free(draft, edge->old_name))
            take_name(draft, edge, edge->old_name);
    }
    reserve_old_names(draft);
    int count = 0;
    for (int i = 0; i < draft->edges.count; i++) {
        Edge *edge = draft->edges.at[i];
        while (edge->is_live && !edge->name) {
            const char *name =
                context_format(draft->ctx, "%s_%d", edge->origin ? edge->origin : "c", count++);
            if (is_free(draft, name))
                take_name(draft, edge, name);
        }
    }
}
