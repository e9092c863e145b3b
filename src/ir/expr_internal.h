/* What the files of the index algebra share. */
#ifndef IR_EXPR_INTERNAL_H
#define IR_EXPR_INTERNAL_H

#include "ir/expr.h"

/* Any expression, seen as a sum. */
static inline int expr_term_count(const Expr *e) {
    return e->kind == EXPR_SUM ? e->term_count : 1;
}

static inline Term expr_term(const Expr *e, int index) {
    return e->kind == EXPR_SUM ? e->terms[index] : (Term){1, e};
}

/* Interns an atom as it is, without simplifying it. */
const Expr *expr_atom(ExprKind kind, const Expr *left, const Expr *right);
/* a + factor * b, with like terms collected and nothing else simplified. */
const Expr *expr_accumulate(const Expr *a, int64_t factor, const Expr *b);
/* Joins the parts of a number again. For one, c * (x / c) + x % c is x. */
const Expr *expr_recombine(const Expr *sum);

#endif
