/* Interning, bounds, sums and products. */
#include "ir/expr_internal.h"

#include "base/integer.h"
#include "base/map.h"

enum {
    MAX_TERMS = 64,
    MAX_PARTS = 1 << 15 /* bounds the time and stack of everything that recurses over one */
};

struct ExprPool {
    Context *ctx;
    Map interned;
    int count;
};

ExprPool *expr_pool_create(Context *ctx) {
    ExprPool *pool = NEW(ctx, ExprPool);
    pool->ctx = ctx;
    return pool;
}

Context *expr_pool_context(const ExprPool *pool) {
    return pool->ctx;
}

static Expr *new_expr(ExprPool *pool, ExprKind kind, int inner_parts) {
    if (inner_parts >= MAX_PARTS)
        fail(pool->ctx, TSM_LIMIT, "a size or index is too complex: it has over %d parts",
             MAX_PARTS);
    Expr *e = NEW(pool->ctx, Expr);
    *e = (Expr){.pool = pool, .kind = kind, .id = pool->count++, .parts = inner_parts + 1};
    return e;
}

static bool is_saturated(int64_t bound) {
    return bound == INT64_MAX || bound == INT64_MIN;
}

static int64_t bound_mul(int64_t a, int64_t b) {
    int64_t product;
    if (a == 0 || b == 0)
        return 0;
    if (is_saturated(a) || is_saturated(b) || __builtin_mul_overflow(a, b, &product))
        return (a < 0) == (b < 0) ? INT64_MAX : INT64_MIN;
    return product;
}

/* `unbounded` is the value that says nothing: the lowest for a minimum, the highest otherwise. */
static int64_t bound_add(int64_t a, int64_t b, int64_t unbounded) {
    int64_t sum;
    if (is_saturated(a) || is_saturated(b) || __builtin_add_overflow(a, b, &sum))
        return unbounded;
    return sum;
}

static void bound_sum(Expr *e) {
    e->min = e->max = e->constant;
    for (int i = 0; i < e->term_count; i++) {
        int64_t a = bound_mul(e->terms[i].factor, e->terms[i].atom->min);
        int64_t b = bound_mul(e->terms[i].factor, e->terms[i].atom->max);
        e->min = bound_add(e->min, min_i64(a, b), INT64_MIN);
        e->max = bound_add(e->max, max_i64(a, b), INT64_MAX);
    }
}

static int64_t bound_div(int64_t a, int64_t b) {
    return is_saturated(a) ? a : floor_div(a, max_i64(b, 1));
}

/* Every operator but the modulo takes its extremes at the corners of its operands' ranges. */
static void bound_atom(Expr *e) {
    if (e->kind == EXPR_MOD) {
        e->max = max_i64(e->right->max, 1) - 1;
        if (e->left->min >= 0)
            e->max = min_i64(e->max, e->left->max);
        return;
    }
    int64_t (*apply)(int64_t, int64_t) = e->kind == EXPR_MUL   ? bound_mul
                                         : e->kind == EXPR_DIV ? bound_div
                                         : e->kind == EXPR_MIN ? min_i64
                                                               : max_i64;
    e->min = INT64_MAX;
    e->max = INT64_MIN;
    for (int corner = 0; corner < 4; corner++) {
        int64_t value = apply(corner & 1 ? e->left->max : e->left->min,
                              corner & 2 ? e->right->max : e->right->min);
        e->min = min_i64(e->min, value);
        e->max = max_i64(e->max, value);
    }
}

/* `terms` are sorted by their atoms, and none has a factor of 0. */
static const Expr *intern_sum(ExprPool *pool, int64_t constant, const Term *terms, int count) {
    if (count == 1 && constant == 0 && terms[0].factor == 1)
        return terms[0].atom;
    int64_t key[2 + 2 * MAX_TERMS];
    key[0] = EXPR_SUM;
    key[1] = constant;
    for (int i = 0; i < count; i++) {
        key[2 + 2 * i] = terms[i].factor;
        key[3 + 2 * i] = terms[i].atom->id;
    }
    size_t key_size = (size_t)(2 + 2 * count) * sizeof *key;
    Expr *e = map_get(&pool->interned, key, key_size);
    if (e)
        return e;
    int parts = 0;
    for (int i = 0; i < count; i++)
        parts += terms[i].atom->parts;
    e = new_expr(pool, EXPR_SUM, parts);
    e->constant = constant;
    e->term_count = count;
    e->terms = context_copy(pool->ctx, terms, (size_t)count * sizeof *terms);
    bound_sum(e);
    map_put(pool->ctx, &pool->interned, key, key_size, e);
    return e;
}

const Expr *expr_atom(ExprKind kind, const Expr *left, const Expr *right) {
    ExprPool *pool = left->pool;
    const int64_t key[] = {kind, left->id, right->id};
    Expr *e = map_get(&pool->interned, key, sizeof key);
    if (!e) {
        e = new_expr(pool, kind, left->parts + right->parts);
        e->left = left;
        e->right = right;
        bound_atom(e);
        map_put(pool->ctx, &pool->interned, key, sizeof key, e);
    }
    return e->min == e->max && !is_saturated(e->min) ? expr_const(pool, e->min) : e;
}

const Expr *expr_const(ExprPool *pool, int64_t value) {
    return intern_sum(pool, value, NULL, 0);
}

static const Expr *new_symbol(ExprPool *pool, const char *name, int64_t min, int64_t max,
                              const Expr *limit) {
    Expr *e = new_expr(pool, EXPR_SYMBOL, 0);
    e->name = name;
    e->min = min;
    e->max = max;
    e->limit = limit;
    return e;
}

const Expr *expr_symbol(ExprPool *pool, const char *name, int64_t min, int64_t max) {
    return new_symbol(pool, name, min, max, NULL);
}

const Expr *expr_variable(const char *name, const Expr *limit) {
    return new_symbol(limit->pool, name, 0, max_i64(limit->max, 1) - 1, limit);
}

static int64_t multiply_add(ExprPool *pool, int64_t a, int64_t factor, int64_t b) {
    int64_t product;
    int64_t sum;
    if (__builtin_mul_overflow(factor, b, &product) || __builtin_add_overflow(a, product, &sum))
        fail(pool->ctx, TSM_LIMIT, "a size does not fit in 64 bits");
    return sum;
}

const Expr *expr_accumulate(const Expr *a, int64_t factor, const Expr *b) {
    ExprPool *pool = a->pool;
    Term terms[MAX_TERMS];
    int count = 0;
    for (int i = 0, j = 0; i < expr_term_count(a) || j < expr_term_count(b);) {
        Term x = i < expr_term_count(a) ? expr_term(a, i) : (Term){0};
        Term y = j < expr_term_count(b) ? expr_term(b, j) : (Term){0};
        bool take_x = x.atom && (!y.atom || x.atom->id <= y.atom->id);
        bool take_y = y.atom && (!x.atom || y.atom->id <= x.atom->id);
        Term term = {multiply_add(pool, take_x ? x.factor : 0, factor, take_y ? y.factor : 0),
                     take_x ? x.atom : y.atom};
        i += take_x;
        j += take_y;
        if (term.factor == 0)
            continue;
        if (count == MAX_TERMS)
            fail(pool->ctx, TSM_LIMIT, "an index has more than %d terms", MAX_TERMS);
        terms[count++] = term;
    }
    return intern_sum(pool, multiply_add(pool, a->constant, factor, b->constant), terms, count);
}

const Expr *expr_add(const Expr *a, const Expr *b) {
    return expr_recombine(expr_accumulate(a, 1, b));
}

const Expr *expr_sub(const Expr *a, const Expr *b) {
    return expr_recombine(expr_accumulate(a, -1, b));
}

const Expr *expr_addi(const Expr *a, int64_t b) {
    return expr_accumulate(a, 1, expr_const(a->pool, b));
}

const Expr *expr_muli(const Expr *a, int64_t b) {
    return expr_accumulate(expr_const(a->pool, 0), b, a);
}

/* A product is a chain that leans left, with its factors in order of creation. */
static const Expr *multiply_atoms(const Expr *a, const Expr *b) {
    if (b->kind == EXPR_MUL)
        return expr_mul(multiply_atoms(a, b->left), b->right);
    if (a->kind == EXPR_MUL && a->right->id > b->id)
        return expr_mul(multiply_atoms(a->left, b), a->right);
    return a->kind != EXPR_MUL && a->id > b->id ? expr_atom(EXPR_MUL, b, a)
                                                : expr_atom(EXPR_MUL, a, b);
}

const Expr *expr_mul(const Expr *a, const Expr *b) {
    const Expr *product = expr_muli(b, a->constant);
    for (int i = 0; i < expr_term_count(a); i++) {
        Term x = expr_term(a, i);
        const Expr *row = expr_muli(x.atom, b->constant);
        for (int j = 0; j < expr_term_count(b); j++) {
            Term y = expr_term(b, j);
            row = expr_accumulate(row, y.factor, multiply_atoms(x.atom, y.atom));
        }
        product = expr_accumulate(product, x.factor, row);
    }
    return product;
}

static const Expr *extreme(ExprKind kind, const Expr *a, const Expr *b) {
    const Expr *gap = expr_sub(b, a);
    if (gap->min >= 0 || a->max <= b->min)
        return kind == EXPR_MIN ? a : b;
    if (gap->max <= 0 || b->max <= a->min)
        return kind == EXPR_MIN ? b : a;
    return a->id < b->id ? expr_atom(kind, a, b) : expr_atom(kind, b, a);
}

const Expr *expr_min(const Expr *a, const Expr *b) {
    return extreme(EXPR_MIN, a, b);
}

const Expr *expr_max(const Expr *a, const Expr *b) {
    return extreme(EXPR_MAX, a, b);
}
