#include "lower/passes.h"

static Value *border(Value *fill, const Value *beside, int axis, const Expr *size) {
    Shape shape = beside->type.shape;
    shape.dims[axis] = size;
    return build_broadcast(fill, &shape);
}

Value *pad_as_concat(Node *node, const Target *target) {
    (void)target;
    if (node->op != OP_PAD)
        return NULL;
    Value *x = node->inputs[0];
    for (int axis = value_rank(x) - 1; axis >= 0; axis--) {
        const Expr *before = node->attrs.pad.before.dims[axis];
        const Expr *after = node->attrs.pad.after.dims[axis];
        Value *pieces[3];
        int count = 0;
        if (!expr_is(before, 0))
            pieces[count++] = border(node->inputs[1], x, axis, before);
        pieces[count++] = x;
        if (!expr_is(after, 0))
            pieces[count++] = border(node->inputs[1], x, axis, after);
        x = build_concat(pieces, count, axis);
    }
    return x;
}
