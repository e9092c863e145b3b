#include "base/integer.h"
#include "lower/passes.h"

enum {
    ROWS_THAT_REPAY_A_COPY = 32
};

int64_t panel_width(const Expr *columns, const Target *target) {
    int64_t vectors = ceil_div(columns->max, target->lanes);
    int64_t widest = target->tile_vectors;
    if (vectors <= widest)
        return vectors * target->lanes;
    /* A slightly narrower tile is as fast, and may leave no padding. */
    bool narrower_fits = widest > 2 && vectors % widest != 0 && vectors % (widest - 1) == 0;
    return (narrower_fits ? widest - 1 : widest) * target->lanes;
}

Value *pack_panels(Value *matrix, int64_t width) {
    Graph *graph = matrix->node->graph;
    int rank = value_rank(matrix);
    const Expr *panels = expr_ceil_divi(value_dim(matrix, -1), width);
    Shape before = {0};
    while (before.rank < rank)
        shape_push(&before, expr_const(graph->exprs, 0));
    Shape after = before;
    after.dims[rank - 1] = expr_sub(expr_muli(panels, width), value_dim(matrix, -1));
    Value *padded = build_pad(matrix, build_number(graph, DTYPE_F32, 0), &before, &after);
    Value *split = build_regroup(padded, rank - 1, rank,
                                 &(Shape){2, {panels, expr_const(graph->exprs, width)}});
    return build_move_axis(split, rank - 1, rank - 2);
}

Value *pack_matmul(Node *node, const Target *target) {
    if (node->op != OP_MATMUL)
        return NULL;
    Value *a = node->inputs[0];
    Value *b = node->inputs[1];
    const Expr *columns = value_dim(b, -1);
    Value *panels = pack_panels(b, panel_width(columns, target));
    /* Tiles can read panels in place, but strided rows crowd a few sets of the cache. */
    if (!b->is_constant && value_dim(a, -2)->max >= ROWS_THAT_REPAY_A_COPY)
        panels = build_unary(FN_COPY, panels);
    return build_node(node->graph, OP_PACKED_MATMUL, (Value *[]){a, panels}, 2,
                      &(Attrs){.columns = columns});
}
