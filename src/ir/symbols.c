#include "ir/symbols.h"

#include "ir/region.h"

void symbols_collect_expr(SymbolSet *set, const Expr *e) {
    Context *ctx = expr_pool_context(e->pool);
    if (expr_is_const(e) || map_get(&set->visited, &e->id, sizeof e->id))
        return;
    map_put(ctx, &set->visited, &e->id, sizeof e->id, e);
    if (e->limit)
        symbols_collect_expr(set, e->limit);
    if (e->kind == EXPR_SYMBOL)
        VEC_PUSH(ctx, set->symbols, e);
    for (int i = 0; i < e->term_count; i++)
        symbols_collect_expr(set, e->terms[i].atom);
    if (e->left) {
        symbols_collect_expr(set, e->left);
        symbols_collect_expr(set, e->right);
    }
}

static void collect_exprs(SymbolSet *set, const Expr *const *exprs, int count) {
    for (int i = 0; i < count; i++)
        symbols_collect_expr(set, exprs[i]);
}

void symbols_collect(SymbolSet *set, const Node *node) {
    for (const Field *field = op_info(node->op)->fields; field->name; field++) {
        const void *at = (const char *)&node->attrs + field->offset;
        if (field->kind == FIELD_EXPR) {
            collect_exprs(set, at, 1);
        } else if (field->kind == FIELD_SHAPE || field->kind == FIELD_TYPE) {
            const Shape *shape = field->kind == FIELD_TYPE ? &((const Type *)at)->shape : at;
            collect_exprs(set, shape->dims, shape->rank);
        } else if (field->kind == FIELD_WINDOW) {
            const Window *window = at;
            collect_exprs(set, window->before, window->rank);
            collect_exprs(set, window->after, window->rank);
        }
    }
}

const Expr *symbols_first_undefined(SymbolSet *set, const Node *node) {
    int known = set->symbols.count;
    symbols_collect(set, node);
    if (node->op == OP_INPUT || (node->op == OP_RESULT && node->inputs[0]->node->op == OP_EXTERNAL))
        return NULL;
    for (int i = known; i < set->symbols.count; i++)
        if (set->symbols.at[i] != node_defined_symbol(node))
            return set->symbols.at[i];
    return NULL;
}
