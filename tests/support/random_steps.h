/* What the steps of the random graph generator share.
 *
 * Each statement draws from the generator at most once, since C leaves the order of a call's
 * arguments open, and a seed must mean the same under every compiler. */
#ifndef TESTS_RANDOM_STEPS_H
#define TESTS_RANDOM_STEPS_H

#include "ir/build.h"
#include "support/harness.h"

enum {
    MAX_ITEM_ELEMENTS = 6000,
    MAX_ITEM_RANK = 5
};

/* A value, with what is known of its floats. Integers are always exact, and 16-bit floats must be.
 * Only exact values reach a function that jumps. */
typedef struct Item {
    Value *value;
    double bound; /* on the magnitude */
    double noise; /* the likely error, in units of 1e-7; 0 if every order of evaluation agrees */
    int grid;     /* an exact value is a multiple of 2 to the power of minus this */
} Item;

typedef struct Generator {
    Graph *graph;
    Random random;
    VEC(Item) items;
    bool nests, is_for_export;
} Generator;

typedef Item Step(Generator *gen);

/* Adds the item of a step that it draws. */
void take_step(Generator *gen);
Step step_branch, step_loop;

Step step_arithmetic, step_activation, step_smooth, step_jump, step_integer, step_logic, step_cast,
    step_reduce;
Step step_reshape, step_transpose, step_slice, step_broadcast, step_pad, step_concat, step_gather,
    step_update, step_scatter;
Step step_bits, step_scan, step_sort, step_suppress;
Step step_matmul, step_conv, step_pool, step_softmax, step_normalize;
Step step_attention, step_spelt_activation, step_spelt_softmax, step_spelt_norm, step_group_norm,
    step_sibling_layers, step_scaled_layer;
Step step_movement_chain, step_split_and_join, step_identity, step_sizes, step_transposed_product;

static inline int draw(Generator *gen, int64_t low, int64_t high) {
    return (int)random_int(&gen->random, low, high);
}

static inline bool one_in(Generator *gen, int chances) {
    return draw(gen, 1, chances) == 1;
}

#define ONE_OF(gen, choices) ((choices)[draw(gen, 0, COUNT_OF(choices) - 1)])

static inline const Expr *dim(const Generator *gen, int64_t size) {
    return expr_const(gen->graph->exprs, size);
}

static inline int64_t item_size(Item x, int axis) {
    return value_dim(x.value, axis)->constant;
}

/* Another value with the same range and noise. */
static inline Item moved(Item x, Value *value) {
    x.value = value;
    return x;
}

/* A size on either side of the vector widths, of at most `limit`; or 1. */
int64_t random_size(Generator *gen, int64_t limit);
Shape random_shape(Generator *gen, int rank);
DType random_dtype(Generator *gen, DTypeClass classes);
Item new_input(Generator *gen, DType dtype, const Shape *shape);
/* Like an input's elements, with floats divided by 2 to the power of `shift`. */
Item new_constant(Generator *gen, DType dtype, const Shape *shape, int shift);

/* An earlier value, usually a recent one; now and then a new input. */
Item pick_any(Generator *gen);
Item pick_ranked(Generator *gen, int min_rank, int max_rank);
Item pick_exact(Generator *gen);
/* An operand of this type, exact if that is asked for: an earlier value, an input or a constant. */
Item pick_typed(Generator *gen, const Type *type, bool exact);
/* The same, with a shape that broadcasts to x's. */
Item pick_partner(Generator *gen, Item x, DType dtype, bool exact);

/* As float32 or float64, with a bound of at most 4. */
Item tame_float(Generator *gen, Item x);
/* An add, subtract, multiply, minimum or maximum. */
Item combine(Function function, Item a, Item b);
/* `value` holds sums of `depth` products of a's elements with b's. */
Item dot_product(Item a, Item b, int64_t depth, Value *value);
/* Weights this much smaller keep a sum of `depth` products near 1. */
int weight_shift(int64_t depth);
/* Up to three maps with a constant for each position along the axis. */
Item batch_norm(Generator *gen, Item x, int axis);
Item random_slice(Generator *gen, Item x);
Item random_pad(Generator *gen, Item x, Item fill);
/* Adds the noise of a rounding, unless the value stays exact. */
Item rounded(Item x, double noise);
/* One of the usual activation functions. */
Item activate(Generator *gen, Item x);
/* The range and noise of a value that takes each element from a or from b. */
Item either(Item a, Item b, Value *value);

#endif
