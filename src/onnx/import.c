/* Walks the graph, inlines its functions, and binds names to values. */
#include "onnx/import.h"

#include <string.h>

#include "onnx/catalog.h"
#include "onnx/foreign.h"
#include "onnx/pins.h"
#include "onnx/tensor.h"

typedef struct Importer {
    Context *ctx;
    const char *path;
    const ProtoModel *model;
    Catalog catalog;
    ExternalFiles files;
    Graph *graph;
} Importer;

/* With neither member set, it is a function's input that the call left out. */
typedef struct Binding {
    Value *value;
    const ProtoInitializer *initializer; /* read when it is first used */
} Binding;

/* The graph, or one call of a function. */
typedef struct Scope {
    const ProtoNodeList *nodes;
    int64_t opset;
    const char *caller; /* the calling node's origin; NULL in the graph */
    Map bindings;
    Map attributes; /* what references resolve to */
} Scope;

/* Makes messages name the file and a part of it, until the returned subject is set again. */
static const char *enter_subject(const Importer *importer, const char *kind, const char *name) {
    const char *path = importer->path;
    return context_set_subject(importer->ctx,
                               context_format(importer->ctx, "%s%s%s '%s'", path ? path : "",
                                              path ? ": " : "", kind, name));
}

static void define(Context *ctx, Scope *scope, const char *name, Binding binding) {
    if (map_get_name(&scope->bindings, name))
        fail(ctx, TSM_INVALID, "the name '%s' is defined twice", name);
    map_put_name(ctx, &scope->bindings, name, context_copy(ctx, &binding, sizeof binding));
}

static _Noreturn void fail_undefined(Context *ctx, const Scope *scope, const char *user,
                                     const char *name) {
    for (int i = 0; i < scope->nodes->count; i++) {
        const ProtoNode *node = &scope->nodes->at[i];
        for (int k = 0; k < node->outputs.count; k++)
            if (strcmp(node->outputs.at[k], name) == 0)
                fail(ctx, TSM_INVALID,
                     "node '%s' uses '%s' before node '%s' makes it: the nodes must be in "
                     "topological order",
                     user, name, proto_node_label(node));
    }
    if (!user)
        fail(ctx, TSM_INVALID, "nothing defines the output '%s'", name);
    fail(ctx, TSM_INVALID, "node '%s' uses '%s', which nothing defines", user, name);
}

static Value *import_initializer(Importer *importer, const ProtoInitializer *initializer) {
    const char *subject = enter_subject(importer, "initializer", initializer->name);
    Tensor tensor = initializer->is_sparse
                        ? tensor_read_sparse(&importer->files, initializer->encoded)
                        : tensor_read(&importer->files, initializer->encoded);
    context_set_subject(importer->ctx, subject);
    importer->graph->origin = initializer->name;
    return build_constant(importer->graph, &tensor);
}

/* `user` is the node that asks, or NULL for the graph's outputs. Returns NULL for an absent
 * optional input. */
static Value *look_up(Importer *importer, const Scope *scope, const char *user, const char *name) {
    if (!*name)
        return NULL;
    Binding *binding = map_get_name(&scope->bindings, name);
    if (!binding)
        fail_undefined(importer->ctx, scope, user, name);
    if (!binding->value && binding->initializer)
        binding->value = import_initializer(importer, binding->initializer);
    return binding->value;
}

/* An attribute that refers to one which the call did not give is dropped. */
static AttributeList resolve_attributes(Context *ctx, const Scope *scope, const ProtoNode *node) {
    AttributeList resolved = {0};
    for (int i = 0; i < node->attributes.count; i++) {
        const Attribute *written = &node->attributes.at[i];
        if (*written->reference && !scope->caller)
            fail(ctx, TSM_INVALID, "node '%s' refers to an attribute '%s' outside any function",
                 proto_node_label(node), written->reference);
        const Attribute *value =
            *written->reference ? map_get_name(&scope->attributes, written->reference) : written;
        if (!value)
            continue;
        VEC_PUSH(ctx, resolved, *value);
        VEC_LAST(resolved).name = written->name;
    }
    return resolved;
}

static void import_nodes(Importer *importer, Scope *scope);

static void offer_attributes(Context *ctx, Scope *scope, const AttributeList *attributes) {
    for (int i = 0; i < attributes->count; i++)
        map_put_name(ctx, &scope->attributes, attributes->at[i].name, &attributes->at[i]);
}

/* The catalog has bounded this recursion. */
static void inline_function(Importer *importer, const ProtoFunction *function, Call *call) {
    Context *ctx = importer->ctx;
    const ProtoNode *node = call->node;
    if (node->inputs.count > function->inputs.count ||
        node->outputs.count > function->outputs.count)
        fail(ctx, TSM_INVALID, "node '%s' has more inputs or outputs than function '%s'",
             call->origin, function->id.name);
    Scope scope = {&function->nodes, catalog_function_opset(&importer->catalog, function),
                   call->origin};
    offer_attributes(ctx, &scope, &function->defaults);
    offer_attributes(ctx, &scope, &call->attributes);
    for (int i = 0; i < function->inputs.count; i++)
        define(ctx, &scope, function->inputs.at[i],
               (Binding){.value = i < node->inputs.count ? call->inputs[i] : NULL});
    import_nodes(importer, &scope);
    for (int i = 0; i < node->outputs.count; i++)
        if (*node->outputs.at[i])
            call->outputs[i] = look_up(importer, &scope, call->origin, function->outputs.at[i]);
}

static const char *node_origin(Context *ctx, const Scope *scope, const ProtoNode *node) {
    const char *label = proto_node_label(node);
    /* Cut short, since each call of a function makes its own copy. */
    return scope->caller ? context_format(ctx, "%.400s/%.200s", scope->caller, label) : label;
}

static void import_node(Importer *importer, Scope *scope, const ProtoNode *node) {
    Context *ctx = importer->ctx;
    Call call = {.ctx = ctx,
                 .graph = importer->graph,
                 .files = &importer->files,
                 .node = node,
                 .origin = node_origin(ctx, scope, node),
                 .opset = scope->opset,
                 .attributes = resolve_attributes(ctx, scope, node),
                 .inputs = NEW_ARRAY(ctx, Value *, node->inputs.count),
                 .outputs = NEW_ARRAY(ctx, Value *, node->outputs.count)};
    for (int i = 0; i < node->inputs.count; i++)
        call.inputs[i] = look_up(importer, scope, call.origin, node->inputs.at[i]);
    Callee callee = catalog_find(&importer->catalog, node, scope->opset);
    if (callee.function)
        inline_function(importer, callee.function, &call);
    else
        call_lower(&call, callee.op);
    for (int i = 0; i < node->outputs.count; i++)
        if (*node->outputs.at[i])
            define(ctx, scope, node->outputs.at[i], (Binding){.value = call.outputs[i]});
}

static void import_nodes(Importer *importer, Scope *scope) {
    for (int i = 0; i < scope->nodes->count; i++)
        import_node(importer, scope, &scope->nodes->at[i]);
}

static DType input_element_type(const Importer *importer, const ProtoPort *input) {
    const char *subject = enter_subject(importer, "input", input->name);
    if (!input->is_tensor)
        fail(importer->ctx, TSM_UNSUPPORTED, "only dense tensors can be inputs");
    DType dtype = tensor_element_type(importer->ctx, input->element_type);
    context_set_subject(importer->ctx, subject);
    return dtype;
}

/* An input that has an initializer is a constant. */
static void import_inputs(Importer *importer, Scope *scope, const ImportOptions *options) {
    Context *ctx = importer->ctx;
    const ProtoModel *model = importer->model;
    ProtoPort *inputs = NEW_ARRAY(ctx, ProtoPort, model->inputs.count);
    DType *dtypes = NEW_ARRAY(ctx, DType, model->inputs.count);
    int count = 0;
    for (int i = 0; i < model->inputs.count; i++) {
        if (map_get_name(&scope->bindings, model->inputs.at[i].name))
            continue;
        inputs[count] = model->inputs.at[i];
        dtypes[count++] = input_element_type(importer, &model->inputs.at[i]);
    }
    const Shape *shapes = pin_shapes(importer->graph->exprs, inputs, count, options);
    for (int i = 0; i < count; i++) {
        importer->graph->origin = inputs[i].name;
        Value *value = build_input(importer->graph, inputs[i].name, &(Type){dtypes[i], shapes[i]});
        define(ctx, scope, inputs[i].name, (Binding){.value = value});
    }
}

/* Declared shapes are often stale, so only the element type is held against the model. */
static void import_output(Importer *importer, const Scope *scope, const ProtoPort *output) {
    Value *value = look_up(importer, scope, NULL, output->name);
    if (!value)
        fail(importer->ctx, TSM_INVALID, "nothing defines the output '%s'", output->name);
    const char *subject = enter_subject(importer, "output", output->name);
    DType declared = output->element_type ? tensor_element_type(importer->ctx, output->element_type)
                                          : value->type.dtype;
    if (declared != value->type.dtype)
        fail(importer->ctx, TSM_INVALID, "it is declared as %s, but the graph computes %s",
             dtype_name(declared), dtype_name(value->type.dtype));
    context_set_subject(importer->ctx, subject);
    importer->graph->origin = output->name;
    build_output(value, output->name);
}

Graph *onnx_import(Context *ctx, Bytes model, const char *path, const ImportOptions *options) {
    const char *subject = context_set_subject(ctx, path);
    const ProtoModel *proto = proto_read_model(ctx, model);
    Importer importer = {.ctx = ctx,
                         .path = path,
                         .model = proto,
                         .catalog = catalog_create(ctx, proto),
                         .files = {ctx, path},
                         .graph = graph_create(expr_pool_create(ctx))};
    if (proto->outputs.count == 0)
        fail(ctx, TSM_INVALID, "the model's graph has no outputs");
    Scope scope = {&proto->nodes, proto->opset};
    for (int i = 0; i < proto->initializers.count; i++)
        define(ctx, &scope, proto->initializers.at[i].name,
               (Binding){.initializer = &proto->initializers.at[i]});
    import_inputs(&importer, &scope, options ? options : &(ImportOptions){0});
    import_nodes(&importer, &scope);
    for (int i = 0; i < proto->outputs.count; i++)
        import_output(&importer, &scope, &proto->outputs.at[i]);
    importer.graph->origin = NULL;
    context_set_subject(ctx, subject);
    return importer.graph;
}

Tensor onnx_read_tensor(Context *ctx, Bytes bytes, const char *path) {
    const char *subject = context_set_subject(
        ctx, context_format(ctx, "cannot read '%s' as an ONNX tensor", path ? path : "the bytes"));
    if (bytes.size == 0)
        fail(ctx, TSM_INVALID, "the file is empty");
    if (is_lfs_pointer(bytes))
        fail(ctx, TSM_INVALID, "it is a Git LFS pointer; " LFS_POINTER_ADVICE);
    Tensor tensor = tensor_read(&(ExternalFiles){ctx, path}, bytes);
    context_set_subject(ctx, subject);
    return tensor;
}
