/* Division and modulo: the rules that let a reshape's indices cancel. */
#include "ir/expr_internal.h"

#include "base/integer.h"

/* x = divisor * quotient + rest. */
typedef struct Split {
    const Expr *quotient, *rest;
} Split;

/* product / factor for two atoms, or NULL if the one does not contain the other. */
static const Expr *cancel_atom(const Expr *product, const Expr *factor) {
    if (product == factor)
        return expr_const(product->pool, 1);
    if (product->kind != EXPR_MUL)
        return NULL;
    if (factor->kind == EXPR_MUL) {
        const Expr *part = cancel_atom(product, factor->right);
        return part ? cancel_atom(part, factor->left) : NULL;
    }
    if (product->right == factor)
        return product->left;
    const Expr *left = cancel_atom(product->left, factor);
    return left ? expr_mul(left, product->right) : NULL;
}

/* Moves the terms of x that are multiples of the divisor into the quotient. */
static Split split_multiples(const Expr *x, const Expr *divisor) {
    const Expr *quotient = expr_const(x->pool, 0);
    Term unit = {divisor->constant, NULL};
    if (expr_is_const(divisor))
        quotient = expr_const(x->pool, floor_div(x->constant, divisor->constant));
    else if (expr_term_count(divisor) == 1 && divisor->constant == 0)
        unit = expr_term(divisor, 0);
    else
        return (Split){quotient, x};
    for (int i = 0; i < expr_term_count(x) && unit.factor > 0; i++) {
        Term term = expr_term(x, i);
        const Expr *atom = unit.atom ? cancel_atom(term.atom, unit.atom) : term.atom;
        if (atom && term.factor % unit.factor == 0)
            quotient = expr_accumulate(quotient, term.factor / unit.factor, atom);
    }
    return (Split){quotient, expr_accumulate(x, -1, expr_mul(quotient, divisor))};
}

/* x / divisor, if that is one number for every x. */
static const Expr *fixed_quotient(const Expr *x, const Expr *divisor) {
    if (expr_is_const(divisor) && x->min > INT64_MIN && x->max < INT64_MAX) {
        int64_t low = floor_div(x->min, divisor->constant);
        return low == floor_div(x->max, divisor->constant) ? expr_const(x->pool, low) : NULL;
    }
    return x->min >= 0 && expr_proves_less(x, divisor) ? expr_const(x->pool, 0) : NULL;
}

/* The largest g that divides `divisor` and writes x as g * quotient + rest with the rest below g:
 * then the rest cannot carry. Returns 1 if there is none. */
static int64_t split_low_digit(const Expr *x, int64_t divisor, Split *digits) {
    int64_t best = 1;
    for (int i = 0; i < expr_term_count(x); i++) {
        int64_t g = greatest_divisor(expr_term(x, i).factor, divisor);
        if (g <= best)
            continue;
        Split split = split_multiples(x, expr_const(x->pool, g));
        if (split.rest->min >= 0 && split.rest->max < g) {
            best = g;
            *digits = split;
        }
    }
    return best;
}

static bool is_by_constant(const Expr *e, ExprKind kind) {
    return e->kind == kind && expr_is_const(e->right);
}

static const Expr *divide_rest(const Expr *x, const Expr *divisor) {
    const Expr *fixed = fixed_quotient(x, divisor);
    if (fixed)
        return fixed;
    if (x->kind == EXPR_DIV)
        return expr_div(x->left, expr_mul(x->right, divisor));
    if (!expr_is_const(divisor))
        return expr_atom(EXPR_DIV, x, divisor);
    int64_t c = divisor->constant;
    if (is_by_constant(x, EXPR_MOD) && x->right->constant % c == 0)
        return expr_modi(expr_divi(x->left, c), x->right->constant / c);
    Split digits;
    int64_t g = split_low_digit(x, c, &digits);
    return g > 1 ? expr_divi(digits.quotient, c / g) : expr_atom(EXPR_DIV, x, divisor);
}

/* An axis of size 0 has no indices, so any result will do for a divisor that is never positive. */
const Expr *expr_div(const Expr *a, const Expr *b) {
    if (b->max <= 0)
        return expr_const(a->pool, 0);
    if (a == b && b->min > 0)
        return expr_const(a->pool, 1);
    Split split = split_multiples(a, b);
    return expr_add(split.quotient, divide_rest(split.rest, b));
}

static const Expr *modulo_rest(const Expr *x, const Expr *divisor) {
    const Expr *fixed = fixed_quotient(x, divisor);
    if (fixed)
        return expr_sub(x, expr_mul(fixed, divisor));
    if (!expr_is_const(divisor))
        return expr_atom(EXPR_MOD, x, divisor);
    int64_t c = divisor->constant;
    if (is_by_constant(x, EXPR_MOD) && x->right->constant % c == 0)
        return expr_mod(x->left, divisor);
    Split digits;
    int64_t g = split_low_digit(x, c, &digits);
    if (g == 1)
        return expr_atom(EXPR_MOD, x, divisor);
    return expr_accumulate(digits.rest, g, expr_modi(digits.quotient, c / g));
}

const Expr *expr_mod(const Expr *a, const Expr *b) {
    if (b->max <= 0 || a == b)
        return expr_const(a->pool, 0);
    return modulo_rest(split_multiples(a, b).rest, b);
}

const Expr *expr_divi(const Expr *a, int64_t b) {
    return expr_div(a, expr_const(a->pool, b));
}

const Expr *expr_modi(const Expr *a, int64_t b) {
    return expr_mod(a, expr_const(a->pool, b));
}

const Expr *expr_ceil_divi(const Expr *a, int64_t b) {
    return expr_divi(expr_addi(a, b - 1), b);
}

static int count_divisions(const Expr *e) {
    int count = 0;
    if (e->kind == EXPR_SUM) {
        for (int i = 0; i < e->term_count; i++)
            count += count_divisions(e->terms[i].atom);
    } else if (e->kind != EXPR_SYMBOL) {
        count = (e->kind == EXPR_DIV || e->kind == EXPR_MOD) + count_divisions(e->left) +
                count_divisions(e->right);
    }
    return count;
}

/* Replaces low + unit * high by `whole`, each times `low`'s factor, if that leaves fewer
 * divisions. The two must be equal. */
static const Expr *try_join(const Expr *sum, Term low, const Expr *high, const Expr *whole) {
    const Expr *parts = expr_accumulate(low.atom, 1, expr_mul(low.atom->right, high));
    const Expr *joined = expr_accumulate(sum, low.factor, expr_accumulate(whole, -1, parts));
    return count_divisions(joined) < count_divisions(sum) ? joined : NULL;
}

static const Expr *join_digit(const Expr *sum, Term low) {
    const Expr *x = low.atom->left;
    const Expr *unit = low.atom->right;
    const Expr *high = expr_div(x, unit);
    const Expr *joined = try_join(sum, low, high, x);
    for (int i = 0; i < sum->term_count && !joined; i++) {
        const Expr *middle = sum->terms[i].atom;
        if (middle->kind == EXPR_MOD && middle != low.atom &&
            expr_mod(high, middle->right) == middle)
            joined = try_join(sum, low, middle, expr_mod(x, expr_mul(unit, middle->right)));
    }
    return joined;
}

/* x + (-x) % c is x rounded up to a multiple of c, as models pad for their windows. */
static const Expr *join_padding(const Expr *sum, Term padding) {
    const Expr *unit = padding.atom->right;
    const Expr *x = expr_muli(padding.atom->left, -1);
    if (!expr_is_const(unit) || x->min < 0)
        return NULL;
    if (x->kind == EXPR_MOD && x->right == unit)
        x = x->left;
    const Expr *whole = expr_muli(expr_ceil_divi(x, unit->constant), unit->constant);
    const Expr *parts = expr_accumulate(x, 1, padding.atom);
    const Expr *joined = expr_accumulate(sum, padding.factor, expr_accumulate(whole, -1, parts));
    bool is_simpler = expr_term_count(joined) < sum->term_count &&
                      count_divisions(joined) <= count_divisions(sum);
    return is_simpler ? joined : NULL;
}

/* min(a, b) + max(0, a - min(a, b)) is a: the two pieces of an axis that is cut at b. */
static const Expr *join_cut(const Expr *sum, Term head) {
    for (int i = 0; i < sum->term_count; i++) {
        const Expr *tail = sum->terms[i].atom;
        if (tail->kind != EXPR_MAX || sum->terms[i].factor != head.factor ||
            !(expr_is(tail->left, 0) || expr_is(tail->right, 0)))
            continue;
        const Expr *whole =
            expr_accumulate(head.atom, 1, expr_is(tail->left, 0) ? tail->right : tail->left);
        if (whole == head.atom->left || whole == head.atom->right)
            return expr_accumulate(expr_accumulate(sum, head.factor, whole), -head.factor,
                                   expr_accumulate(head.atom, 1, tail));
    }
    return NULL;
}

static const Expr *join_term(const Expr *sum, Term term) {
    if (term.atom->kind != EXPR_MOD)
        return term.atom->kind == EXPR_MIN ? join_cut(sum, term) : NULL;
    const Expr *joined = join_padding(sum, term);
    return joined ? joined : join_digit(sum, term);
}

const Expr *expr_recombine(const Expr *sum) {
    for (int i = 0; sum->term_count > 1 && i < sum->term_count; i++) {
        const Expr *joined = join_term(sum, sum->terms[i]);
        if (joined) {
            sum = joined;
            i = -1;
        }
    }
    return sum;
}
