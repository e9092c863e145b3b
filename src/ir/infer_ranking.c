/* Type rules of the ops that rank the elements of rows. */
#include "ir/infer.h"

static Type positions_in(const Node *node, const Value *rows, const Expr *count) {
    require(node, !expr_proves_less(value_dim(rows, -1), count),
            "the count exceeds the length of a row");
    Type type = {DTYPE_I64, rows->type.shape};
    type.shape.dims[type.shape.rank - 1] = count;
    return type;
}

void infer_sort(const Node *node, Type *result) {
    require_axis(node, 0);
    *result = positions_in(node, node->inputs[0], node->attrs.sort.count);
}

void infer_suppress(const Node *node, Type *result) {
    static const int ranks[] = {3, 3, 0, 0};
    for (int i = 0; i < COUNT_OF(ranks); i++)
        require(node,
                node->inputs[i]->type.dtype == DTYPE_F32 && value_rank(node->inputs[i]) == ranks[i],
                "a suppression takes float32: boxes, scores and two single elements");
    const Value *boxes = node->inputs[0];
    const Value *scores = node->inputs[1];
    require(node,
            value_dim(boxes, 0) == value_dim(scores, 0) &&
                value_dim(boxes, 1) == value_dim(scores, 2) && expr_is(value_dim(boxes, 2), 4),
            "each score needs a box of four coordinates");
    *result = positions_in(node, scores, node->attrs.count);
}
