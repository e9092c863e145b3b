/* Bounds of an expression in terms of the symbols that have no limit. */
#include "ir/expr_internal.h"

static bool has_limited_symbol(const Expr *e) {
    for (int i = 0; i < e->term_count; i++)
        if (has_limited_symbol(e->terms[i].atom))
            return true;
    return e->limit || (e->left && (has_limited_symbol(e->left) || has_limited_symbol(e->right)));
}

static const Expr *bound(const Expr *e, bool is_upper) {
    const Expr *fixed = expr_const(e->pool, is_upper ? e->max : e->min);
    if (!has_limited_symbol(e))
        return e;
    if (e->kind == EXPR_SYMBOL)
        return is_upper ? expr_max(expr_addi(bound(e->limit, true), -1), expr_const(e->pool, 0))
                        : fixed;
    if (e->kind == EXPR_SUM) {
        const Expr *sum = expr_const(e->pool, e->constant);
        for (int i = 0; i < e->term_count; i++)
            sum = expr_accumulate(sum, e->terms[i].factor,
                                  bound(e->terms[i].atom, is_upper == (e->terms[i].factor > 0)));
        return sum;
    }
    const Expr *left = bound(e->left, is_upper);
    switch (e->kind) {
    case EXPR_MIN: return expr_min(left, bound(e->right, is_upper));
    case EXPR_MAX: return expr_max(left, bound(e->right, is_upper));
    case EXPR_MUL:
        return e->left->min >= 0 && e->right->min >= 0 ? expr_mul(left, bound(e->right, is_upper))
                                                       : fixed;
    case EXPR_DIV:
        if (!has_limited_symbol(e->right))
            return expr_div(left, e->right);
        return is_upper && e->left->min >= 0 ? left : fixed;
    default: return fixed;
    }
}

const Expr *expr_largest(const Expr *e) {
    return expr_min(bound(e, true), expr_const(e->pool, e->max));
}
