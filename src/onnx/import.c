#include "onnx/import.h"

#include "onnx/foreign.h"
#include "onnx/importer.h"
#include "onnx/pins.h"
#include "onnx/tensor.h"

static DType input_element_type(const Importer *importer, const ProtoPort *input) {
    const char *subject = importer_enter_subject(importer, "input", input->name);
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
        scope_define(ctx, scope, inputs[i].name, (Binding){.value = value});
    }
}

Graph *onnx_import(Context *ctx, Bytes model, const char *path, const ImportOptions *options) {
    const char *subject = context_set_subject(ctx, path);
    Importer importer = importer_create(ctx, model, path, false);
    Scope scope = importer_main_scope(&importer);
    import_inputs(&importer, &scope, options ? options : &(ImportOptions){0});
    importer_lower_nodes(&importer, &scope);
    for (int i = 0; i < importer.model->outputs.count; i++) {
        const ProtoPort *output = &importer.model->outputs.at[i];
        importer_add_output(&importer, importer_look_up(&importer, &scope, NULL, output->name),
                            output, false);
    }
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
