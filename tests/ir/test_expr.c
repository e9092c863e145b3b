/* The index algebra against plain integer arithmetic. */
#include <inttypes.h>

#include "base/integer.h"
#include "ir/type.h"
#include "support/harness.h"

enum {
    SYMBOLS = 6,
    POINTS = 24
};

/* An expression, and the numbers that plain arithmetic gives for it at each point. */
typedef struct Sample {
    const Expr *e;
    int64_t at[POINTS];
} Sample;

typedef struct World {
    Context *ctx;
    ExprPool *pool;
    Random random;
    Sample symbols[SYMBOLS];
} World;

/* Two sizes, a signed offset, and loop variables below a size, a product of sizes and a number. */
static World world_create(Context *ctx, uint64_t seed) {
    World world = {ctx, expr_pool_create(ctx), {seed}};
    Sample *s = world.symbols;
    s[0].e = expr_symbol(world.pool, "n", 1, 9);
    s[1].e = expr_symbol(world.pool, "m", 2, 5);
    s[2].e = expr_symbol(world.pool, "d", -7, 7);
    s[3].e = expr_variable("i", s[0].e);
    s[4].e = expr_variable("j", expr_mul(s[0].e, s[1].e));
    s[5].e = expr_variable("k", expr_const(world.pool, 4));
    for (int p = 0; p < POINTS; p++) {
        for (int i = 0; i < SYMBOLS; i++) {
            int64_t max = i == 3   ? s[0].at[p] - 1
                          : i == 4 ? s[0].at[p] * s[1].at[p] - 1
                                   : s[i].e->max;
            int64_t corner = random_int(&world.random, 0, 3);
            s[i].at[p] = random_int(&world.random, corner == 0 ? max : s[i].e->min,
                                    corner == 1 ? s[i].e->min : max);
        }
    }
    return world;
}

static int64_t apply(ExprKind kind, int64_t a, int64_t b) {
    switch (kind) {
    case EXPR_SUM: return a + b;
    case EXPR_MUL: return a * b;
    case EXPR_DIV: return floor_div(a, b);
    case EXPR_MOD: return floor_mod(a, b);
    case EXPR_MIN: return min_i64(a, b);
    default: return max_i64(a, b);
    }
}

static int64_t evaluate(const World *world, const Expr *e, int point) {
    for (int i = 0; i < SYMBOLS; i++)
        if (e == world->symbols[i].e)
            return world->symbols[i].at[point];
    if (e->kind != EXPR_SUM)
        return apply(e->kind, evaluate(world, e->left, point), evaluate(world, e->right, point));
    int64_t sum = e->constant;
    for (int i = 0; i < e->term_count; i++)
        sum += e->terms[i].factor * evaluate(world, e->terms[i].atom, point);
    return sum;
}

static void check(const World *world, const Sample *sample, const char *what) {
    for (int p = 0; p < POINTS; p++) {
        int64_t got = evaluate(world, sample->e, p);
        if (got != sample->at[p] || got < sample->e->min || got > sample->e->max)
            fail(world->ctx, TSM_INTERNAL,
                 "%s gave %s, in %" PRId64 "..%" PRId64 ", which is %" PRId64 ", not %" PRId64,
                 what, expr_string(sample->e), sample->e->min, sample->e->max, got, sample->at[p]);
    }
}

static Sample constant(const World *world, int64_t number) {
    Sample sample = {expr_const(world->pool, number)};
    for (int p = 0; p < POINTS; p++)
        sample.at[p] = number;
    return sample;
}

static Sample join(const World *world, ExprKind kind, Sample a, Sample b) {
    static const Expr *(*const builders[])(const Expr *, const Expr *) = {
        [EXPR_SUM] = expr_add, [EXPR_MUL] = expr_mul, [EXPR_DIV] = expr_div,
        [EXPR_MOD] = expr_mod, [EXPR_MIN] = expr_min, [EXPR_MAX] = expr_max};
    Sample result = {builders[kind](a.e, b.e)};
    for (int p = 0; p < POINTS; p++)
        result.at[p] = apply(kind, a.at[p], b.at[p]);
    check(world, &result,
          context_format(world->ctx, "kind %d of %s and %s", kind, expr_string(a.e),
                         expr_string(b.e)));
    return result;
}

static Sample random_divisor(World *world) {
    static const int64_t numbers[] = {1, 2, 2, 3, 4, 4, 6, 8, 12};
    Sample number = constant(world, numbers[random_int(&world->random, 0, COUNT_OF(numbers) - 1)]);
    Sample size = world->symbols[random_int(&world->random, 0, 1)];
    switch (random_int(&world->random, 0, 9)) {
    case 0:
    case 1: return size;
    case 2: return join(world, EXPR_MUL, size, number);
    case 3: return join(world, EXPR_SUM, size, number);
    case 4: return join(world, EXPR_MUL, size, world->symbols[0]);
    default: return number;
    }
}

static Sample random_sample(World *world, int depth) {
    if (depth == 0 && random_int(&world->random, 0, 4) == 0)
        return constant(world, random_int(&world->random, -9, 9));
    if (depth == 0)
        return world->symbols[random_int(&world->random, 0, SYMBOLS - 1)];
    Sample a = random_sample(world, depth - 1);
    Sample b = random_sample(world, (int)random_int(&world->random, 0, depth - 1));
    Sample divisor = random_divisor(world);
    switch (random_int(&world->random, 0, 10)) {
    case 0: return join(world, EXPR_SUM, a, b);
    case 1: return join(world, EXPR_SUM, a, join(world, EXPR_MUL, b, constant(world, -1)));
    case 2: return join(world, EXPR_MUL, a, random_sample(world, 0));
    case 3: return join(world, random_int(&world->random, 0, 1) ? EXPR_MIN : EXPR_MAX, a, b);
    case 4:
    case 5: return join(world, EXPR_DIV, a, divisor);
    case 6:
    case 7: return join(world, EXPR_MOD, a, divisor);
    case 8: /* digits, joined with the right weight or a wrong one */
        b = join(world, EXPR_MUL, join(world, EXPR_DIV, a, divisor), random_divisor(world));
        return join(world, EXPR_SUM, b, join(world, EXPR_MOD, a, divisor));
    default: return join(world, EXPR_SUM, join(world, EXPR_MUL, a, divisor), b);
    }
}

static void expressions_keep_their_values_and_bounds(Context *ctx) {
    for (uint64_t seed = 0; seed < 4000; seed++) {
        World world = world_create(ctx, seed);
        Sample sample = random_sample(&world, 4);
        assert_true(expr_is(expr_sub(sample.e, sample.e), 0));
    }
}

static void proofs_are_sound(Context *ctx) {
    int proofs = 0;
    for (uint64_t seed = 0; seed < 6000; seed++) {
        World world = world_create(ctx, seed);
        Sample a = random_sample(&world, 2);
        Sample b = seed % 2 ? random_divisor(&world) : random_sample(&world, 1);
        if (!expr_proves_less(a.e, b.e))
            continue;
        proofs++;
        for (int p = 0; p < POINTS; p++)
            assert_true(a.at[p] < b.at[p]);
    }
    assert_true(proofs > 300);
}

static void substitution_and_strides_agree_with_evaluation(Context *ctx) {
    for (uint64_t seed = 0; seed < 3000; seed++) {
        World world = world_create(ctx, seed);
        Sample sample = random_sample(&world, 3);
        const Expr *k = world.symbols[5].e;
        Sample replacement = join(&world, EXPR_MOD, random_sample(&world, 2), constant(&world, 4));
        World moved = world;
        moved.symbols[5] = replacement;
        moved.symbols[5].e = k;
        Sample result = {expr_substitute(sample.e, k, replacement.e)};
        const Expr *stride = expr_stride(sample.e, k);
        for (int p = 0; p < POINTS; p++) {
            result.at[p] = evaluate(&moved, sample.e, p);
            if (stride)
                assert_int_equal(result.at[p] - sample.at[p],
                                 evaluate(&world, stride, p) *
                                     (replacement.at[p] - world.symbols[5].at[p]));
        }
        check(&world, &result, "a substitution");
    }
}

static const Expr *flatten(ExprPool *pool, const Shape *index, const Shape *shape) {
    const Expr *offset = expr_const(pool, 0);
    for (int axis = 0; axis < shape->rank; axis++)
        offset = expr_add(expr_mul(offset, shape->dims[axis]), index->dims[axis]);
    return offset;
}

static Shape unflatten(const Expr *offset, const Shape *shape) {
    Shape index = *shape;
    for (int axis = 0; axis < shape->rank; axis++)
        index.dims[axis] =
            expr_mod(expr_div(offset, shape_product(offset->pool, shape, axis + 1, shape->rank)),
                     shape->dims[axis]);
    return index;
}

static void assert_same(const Expr *got, const Expr *expected) {
    assert_string_equal(expr_string(got), expr_string(expected));
    assert_ptr_equal(got, expected);
}

static void reshape_round_trips_simplify(Context *ctx) {
    static const char *const names[] = {"a", "b", "c", "d"};
    Random random = {3};
    for (int trial = 0; trial < 1500; trial++) {
        ExprPool *pool = expr_pool_create(ctx);
        Shape shape = {0};
        Shape index = {0};
        for (int rank = (int)random_int(&random, 1, 4); shape.rank < rank;) {
            bool is_symbolic = trial % 2 && random_int(&random, 0, 2) == 0;
            const Expr *size = is_symbolic ? expr_symbol(pool, "n", 1, 50)
                                           : expr_const(pool, random_int(&random, 2, 12));
            shape_push(&index, expr_variable(names[shape.rank], size));
            shape_push(&shape, size);
        }
        Shape back = unflatten(flatten(pool, &index, &shape), &shape);
        for (int axis = 0; axis < shape.rank; axis++)
            assert_same(back.dims[axis], index.dims[axis]);
        const Expr *offset = expr_variable("o", shape_product(pool, &shape, 0, shape.rank));
        Shape digits = unflatten(offset, &shape);
        if (shape_is_static(&shape))
            assert_same(flatten(pool, &digits, &shape), offset);
    }
}

static Sample minus(const World *world, Sample a, Sample b) {
    return join(world, EXPR_SUM, a, join(world, EXPR_MUL, b, constant(world, -1)));
}

/* (c - x % c) % c, as models spell it. */
static Sample padding(const World *world, Sample x, Sample c) {
    return join(world, EXPR_MOD, minus(world, c, join(world, EXPR_MOD, x, c)), c);
}

/* What is left of an axis after its first elements. */
static Sample tail(const World *world, Sample size, Sample head) {
    return join(world, EXPR_MAX, minus(world, size, head), constant(world, 0));
}

static void padded_and_rolled_axes_simplify(Context *ctx) {
    for (uint64_t seed = 0; seed < 1000; seed++) {
        World world = world_create(ctx, seed);
        Sample x = random_sample(&world, 2);
        Sample other = seed % 2 ? x : random_sample(&world, 1);
        join(&world, EXPR_SUM, other, padding(&world, x, random_divisor(&world)));
        Sample head = join(&world, EXPR_MIN, x, random_sample(&world, 1));
        join(&world, EXPR_SUM, head, tail(&world, other, head));
    }
    World world = world_create(ctx, 0);
    Sample n = world.symbols[0];
    Sample four = constant(&world, 4);
    assert_same(join(&world, EXPR_SUM, n, padding(&world, n, four)).e,
                expr_muli(expr_ceil_divi(n.e, 4), 4));
    Sample head = join(&world, EXPR_MIN, n, four);
    assert_same(join(&world, EXPR_SUM, tail(&world, n, head), head).e, n.e);
}

static void overflow(Context *ctx, void *data) {
    (void)data;
    expr_muli(expr_const(expr_pool_create(ctx), INT64_MAX), 2);
}

static void constants_fail_and_bounds_saturate_on_overflow(Context *ctx) {
    assert_fails(ctx, overflow, NULL, TSM_LIMIT, "64 bits");
    const Expr *n = expr_symbol(expr_pool_create(ctx), "n", 1, INT64_MAX / 2);
    assert_int_equal(expr_addi(expr_mul(n, n), -5)->max, INT64_MAX);
}

static void printing_uses_c_division_only_where_it_rounds_down(Context *ctx) {
    const Expr *n = expr_symbol(expr_pool_create(ctx), "n", -3, 9);
    assert_string_equal(expr_string(expr_divi(n, 2)), "tsr_floor_div(n, 2)");
    assert_string_equal(expr_string(expr_modi(expr_addi(n, 3), 5)), "(n + 3) % 5");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(expressions_keep_their_values_and_bounds),
        GUARDED_TEST(proofs_are_sound),
        GUARDED_TEST(substitution_and_strides_agree_with_evaluation),
        GUARDED_TEST(reshape_round_trips_simplify),
        GUARDED_TEST(padded_and_rolled_axes_simplify),
        GUARDED_TEST(constants_fail_and_bounds_saturate_on_overflow),
        GUARDED_TEST(printing_uses_c_division_only_where_it_rounds_down),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
