#include "onnx/narrow.h"

#include "onnx/digits.h"
#include "onnx/importer.h"
#include "onnx/tensor.h"

static NarrowTensor read_narrow(const Call *call, int index) {
    const char *name = call->node->inputs.at[index];
    const Binding *binding = *name ? scope_find(call->scope, name) : NULL;
    if (!binding || binding->value || !binding->initializer || binding->initializer->is_sparse)
        return (NarrowTensor){0};
    const char *subject = importer_enter_subject(call->importer, "initializer", name);
    NarrowTensor tensor = tensor_read_narrow(call->files, binding->initializer->encoded);
    context_set_subject(call->ctx, subject);
    return tensor;
}

int call_narrow_bits(const Call *call, int index) {
    return read_narrow(call, index).bits;
}

/* Unpacking is left to the fold policy, like the work that follows it. */
Value *call_narrow_input(const Call *call, int index) {
    const Operator *op = catalog_find(&call->importer->catalog, call->node, call->opset).op;
    NarrowTensor tensor =
        op && op->traits & TAKES_NARROW ? read_narrow(call, index) : (NarrowTensor){0};
    if (tensor.bits == 0)
        return NULL;
    call->graph->origin = call->node->inputs.at[index];
    ExprPool *exprs = call->graph->exprs;
    Shape shape = shape_from_ints(exprs, tensor.sizes.at, tensor.sizes.count);
    Value *codes = unpack_fields(build_constant(call->graph, &tensor.bytes), tensor.bits,
                                 shape_product(exprs, &shape, 0, shape.rank));
    return build_reshape(tensor.is_signed ? with_sign(codes, tensor.bits) : codes, &shape);
}

Value *call_narrow_rows(const Call *call, int index) {
    NarrowTensor tensor = read_narrow(call, index);
    int last = tensor.sizes.count - 1;
    if (tensor.bits == 0 || last < 0 || tensor.sizes.at[last] % (8 / tensor.bits) != 0)
        return NULL;
    tensor.bytes.sizes = tensor.sizes;
    tensor.bytes.sizes.at[last] /= 8 / tensor.bits;
    return build_constant(call->graph, &tensor.bytes);
}
