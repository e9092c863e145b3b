/* tsm_run. Its checks allocate nothing; only a call that fails them makes a context, to say why. */
#include "api/internal.h"
#include "workflow/difference.h"

typedef struct Run {
    const tsm_model *model;
    const tsm_tensor *inputs;
    size_t input_count;
    const tsm_tensor *outputs;
    size_t output_count;
    tsb_status status;
} Run;

static bool has_type_of(const tsm_port *port, const tsm_tensor *tensor) {
    if (tensor->dtype != port->dtype || tensor->rank != port->rank ||
        (port->rank && !tensor->sizes))
        return false;
    for (size_t axis = 0; axis < port->rank; axis++)
        if (tensor->sizes[axis] != port->sizes[axis])
            return false;
    return true;
}

static bool has_usable_data(const tsm_port *port, const tsm_tensor *tensor) {
    uintptr_t misalignment = (uintptr_t)tensor->data & (dtype_size((DType)port->dtype) - 1);
    return port->bytes == 0 || (tensor->data && !misalignment);
}

static bool suit(const PortList *ports, const tsm_tensor *tensors, size_t count) {
    if (count != ports->count || (count && !tensors))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!has_type_of(&ports->at[i], &tensors[i]) ||
            !has_usable_data(&ports->at[i], &tensors[i]))
            return false;
    return true;
}

static void check_tensor(Context *ctx, const char *role, const tsm_port *port,
                         const tsm_tensor *tensor) {
    if (tensor->rank)
        api_require(ctx, tensor->sizes, "sizes");
    if (!has_type_of(port, tensor))
        fail(ctx, TSM_INVALID, "%s '%s' has the wrong %s: it must be %s, not %s", role, port->name,
             tensor->dtype == port->dtype ? "shape" : "type",
             sized_type_string(ctx, (DType)port->dtype, port->sizes, port->rank),
             sized_type_string(ctx, (DType)tensor->dtype, tensor->sizes, tensor->rank));
    if (!has_usable_data(port, tensor))
        fail(ctx, TSM_INVALID, "the data of %s '%s' is %s", role, port->name,
             tensor->data ? "not aligned for its type" : "NULL");
}

Tensor *api_tensors_for(Context *ctx, const PortList *ports, const tsm_tensor *tensors,
                        size_t count) {
    if (count != ports->count)
        fail(ctx, TSM_INVALID, "the model has %zu %s%s, not %zu", ports->count, ports->role,
             ports->count == 1 ? "" : "s", count);
    Tensor *checked = NEW_ARRAY(ctx, Tensor, count);
    for (size_t i = 0; i < count; i++) {
        api_require(ctx, tensors, context_format(ctx, "%ss", ports->role));
        check_tensor(ctx, ports->role, &ports->at[i], &tensors[i]);
        checked[i] = api_tensor(ctx, &tensors[i]);
    }
    return checked;
}

/* The first of `count` tensors that shares memory with output `index`, or NULL. */
static const tsm_port *overlap_among(const Run *run, size_t index, const PortList *ports,
                                     const tsm_tensor *tensors, size_t count) {
    uintptr_t begin = (uintptr_t)run->outputs[index].data;
    uintptr_t end = begin + run->model->outputs.at[index].bytes;
    for (size_t i = 0; i < count && begin < end; i++) {
        uintptr_t other = (uintptr_t)tensors[i].data;
        if (ports->at[i].bytes && other < end && begin < other + ports->at[i].bytes)
            return &ports->at[i];
    }
    return NULL;
}

static const tsm_port *overlap(const Run *run, size_t index) {
    const tsm_port *input =
        overlap_among(run, index, &run->model->inputs, run->inputs, run->input_count);
    return input ? input : overlap_among(run, index, &run->model->outputs, run->outputs, index);
}

static bool is_sound(const Run *run) {
    if (!run->model || !suit(&run->model->inputs, run->inputs, run->input_count) ||
        !suit(&run->model->outputs, run->outputs, run->output_count))
        return false;
    for (size_t i = 0; i < run->output_count; i++)
        if (overlap(run, i))
            return false;
    return true;
}

static void explain(Context *ctx, void *data) {
    const Run *run = data;
    api_require(ctx, run->model, "model");
    api_tensors_for(ctx, &run->model->inputs, run->inputs, run->input_count);
    api_tensors_for(ctx, &run->model->outputs, run->outputs, run->output_count);
    for (size_t i = 0; i < run->output_count; i++) {
        const tsm_port *other = overlap(run, i);
        if (other)
            fail(ctx, TSM_INVALID, "output '%s' overlaps '%s' in memory; give each output its own",
                 run->model->outputs.at[i].name, other->name);
    }
    runner_fail(ctx, run->model->runner, run->status);
}

/* An empty tensor's data may be anything, so the arena stands in for it. */
static void bind(const Session *session, tsb_tensor *bound, const PortList *ports,
                 const tsm_tensor *tensors) {
    for (size_t i = 0; i < ports->count; i++)
        bound[i] = (tsb_tensor){ports->at[i].bytes ? tensors[i].data : session->call.arena};
}

static tsb_status execute(const Run *run) {
    const tsm_model *model = run->model;
    Session *session = runner_take(model->runner);
    if (!session)
        return TSB_NO_MEMORY;
    bind(session, session->inputs, &model->inputs, run->inputs);
    bind(session, session->outputs, &model->outputs, run->outputs);
    tsb_status status = model->bundle->model->run(&session->call);
    session_release(session);
    return status;
}

tsm_status tsm_run(const tsm_model *model, const tsm_tensor *inputs, size_t input_count,
                   const tsm_tensor *outputs, size_t output_count) {
    Run run = {model, inputs, input_count, outputs, output_count};
    run.status = is_sound(&run) ? execute(&run) : TSB_BAD_CALL;
    return run.status == TSB_OK ? TSM_OK : api_call(explain, &run);
}
