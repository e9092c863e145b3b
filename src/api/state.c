/* The states that callers own. */
#include "api/internal.h"

typedef struct Request {
    const tsm_model *model;
    tsm_state **result;
    tsm_state *to, *from;
} Request;

static void create(Context *ctx, void *data) {
    const Request *request = data;
    api_require(ctx, request->result, "state");
    api_require(ctx, request->model, "model");
    tsm_state *state = NEW(ctx, tsm_state);
    *state = (tsm_state){ctx, state_block_create(ctx, request->model->bundle->model)};
    *request->result = state;
}

tsm_status tsm_state_create(const tsm_model *model, tsm_state **state) {
    if (state)
        *state = NULL;
    return api_create(create, &(Request){model, state});
}

void tsm_state_free(tsm_state *state) {
    if (state)
        context_destroy(state->ctx);
}

static void refuse_null(Context *ctx, void *data) {
    api_require(ctx, data, "state");
}

tsm_status tsm_state_reset(tsm_state *state) {
    if (!state)
        return api_call(refuse_null, NULL);
    state_block_reset(state->block);
    return TSM_OK;
}

static void copy(Context *ctx, void *data) {
    const Request *request = data;
    api_require(ctx, request->to, "to");
    api_require(ctx, request->from, "from");
    state_block_copy(ctx, request->to->block, request->from->block);
}

tsm_status tsm_state_copy(tsm_state *to, tsm_state *from) {
    return api_call(copy, &(Request){.to = to, .from = from});
}
