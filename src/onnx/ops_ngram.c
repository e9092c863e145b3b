/* TfIdfVectorizer. The pool's n-grams form a tree, with a sorted table of edges for each level.
 * From every start and with every skip, the input walks down it by binary searches. */
#include <stdlib.h>

#include "base/integer.h"
#include "onnx/formula.h"
#include "onnx/indexing.h"
#include "onnx/operands.h"

enum {
    MOST_OUTPUTS = 1 << 28
};

typedef struct Gram {
    const int64_t *tokens;
    int length;
    int64_t output;
    int64_t node; /* that its first tokens lead to */
} Gram;

/* Tokens and nodes are numbered from 1, so that 0 can stand for none. */
typedef struct Pool {
    VEC(Gram) grams; /* those that are counted, shortest first */
    IntList vocabulary;
    int64_t outputs;
} Pool;

static int ascending(const void *left, const void *right) {
    int64_t a = *(const int64_t *)left;
    int64_t b = *(const int64_t *)right;
    return (a > b) - (a < b);
}

static IntList sorted_set(Context *ctx, IntList list) {
    IntList set = {context_copy(ctx, list.at, (size_t)list.count * sizeof *list.at)};
    qsort(set.at, (size_t)list.count, sizeof *set.at, ascending);
    for (int i = 0; i < list.count; i++)
        if (i == 0 || set.at[i] != set.at[set.count - 1])
            set.at[set.count++] = set.at[i];
    return set;
}

static int64_t number_in(const IntList *set, int64_t member) {
    return (const int64_t *)bsearch(&member, set->at, (size_t)set->count, sizeof member,
                                    ascending) -
           set->at + 1;
}

static Value *list_constant(const Call *call, const IntList *list) {
    return build_constant(call->graph, &(Tensor){DTYPE_I64, {1, {list->count}}, list->at});
}

/* As number_in, at run time; 0 for what is no member. */
static Value *numbers_in(const Call *call, const IntList *set, Value *keys) {
    Value *table = list_constant(call, set);
    Value *flat = join_leading_axes(keys, value_rank(keys));
    Value *count = count_up_to(table, flat);
    Value *is_member = build_binary(FN_EQUAL, build_gather(table, plus(count, -1), 0), flat);
    return build_reshape(build_select(is_member, count, number_like(count, 0)), &keys->type.shape);
}

static Pool read_pool(Call *call) {
    call_refuse_if(call, call_attribute(call, "pool_strings", ATTRIBUTE_STRINGS),
                   "a pool of strings");
    IntList tokens = call_required_ints(call, "pool_int64s");
    IntList starts = call_required_ints(call, "ngram_counts");
    IntList outputs = call_required_ints(call, "ngram_indexes");
    int64_t shortest = call_required_int(call, "min_gram_length");
    int64_t longest = call_required_int(call, "max_gram_length");
    call_require(call, shortest >= 1 && shortest <= longest,
                 "min_gram_length must be from 1 to max_gram_length");
    call_require(call, tokens.count > 0, "the pool is empty");
    Pool pool = {.vocabulary = sorted_set(call->ctx, tokens)};
    for (int i = 0; i < outputs.count; i++) {
        call_require(call, outputs.at[i] >= 0 && outputs.at[i] < MOST_OUTPUTS,
                     "an ngram_index is out of range");
        pool.outputs = max_i64(pool.outputs, outputs.at[i] + 1);
    }
    for (int length = 1, number = 0; length <= starts.count; length++) {
        int64_t start = starts.at[length - 1];
        int64_t end = length < starts.count ? starts.at[length] : tokens.count;
        call_require(
            call, start >= 0 && start <= end && end <= tokens.count && (end - start) % length == 0,
            "ngram_counts must cut the pool into whole n-grams");
        for (; start < end; start += length, number++) {
            call_require(call, number < outputs.count, "each n-gram needs an ngram_index");
            if (length >= shortest && length <= longest)
                VEC_PUSH(call->ctx, pool.grams,
                         ((Gram){tokens.at + start, length, outputs.at[number], 1}));
        }
    }
    return pool;
}

static int64_t edge_key(const Pool *pool, const Gram *gram, int level) {
    return gram->node * (pool->vocabulary.count + 1) +
           number_in(&pool->vocabulary, gram->tokens[level]);
}

/* Takes each n-gram a level down. For each node there, `outputs` gets the column that counts it: a
 * spare last one, unless an n-gram ends there. Returns the edges. */
static IntList descend(const Call *call, Pool *pool, int level, IntList *outputs) {
    IntList edges = {0};
    for (int i = 0; i < pool->grams.count; i++)
        if (pool->grams.at[i].length > level)
            VEC_PUSH(call->ctx, edges, edge_key(pool, &pool->grams.at[i], level));
    edges = sorted_set(call->ctx, edges);
    do
        VEC_PUSH(call->ctx, *outputs, pool->outputs);
    while (outputs->count <= edges.count);
    for (Gram *gram = pool->grams.at; gram < pool->grams.at + pool->grams.count; gram++) {
        if (gram->length > level)
            gram->node = number_in(&edges, edge_key(pool, gram, level));
        if (gram->length != level + 1)
            continue;
        call_require(call, outputs->at[gram->node] == pool->outputs,
                     "an n-gram is in the pool twice");
        outputs->at[gram->node] = gram->output;
    }
    return edges;
}

/* [rows, skips, starts]: the token that many strides after each start, or none past the end. */
static Value *tokens_ahead(Call *call, Value *tokens, int strides, int64_t most_skipped) {
    if (strides == 0)
        return insert_axis(tokens, 1);
    const Expr *length = value_dim(tokens, 1);
    const Expr *skips =
        expr_addi(expr_min(call_expr(call, min_i64(most_skipped, length->max)), length), 1);
    Value *distances = times(plus(along_axis(build_iota(call->graph, skips), 0, 2), 1), strides);
    Value *places = add(distances, build_iota(call->graph, length));
    Value *padded =
        pad_axis(tokens, number_like(tokens, 0), 1, call_expr(call, 0), call_expr(call, 1));
    return build_gather(padded, build_binary(FN_MIN, places, build_size(call->graph, length)), 1);
}

static Value *count_grams(Call *call, Pool *pool, Value *rows) {
    int64_t most_skipped = call_required_int(call, "max_skip_count");
    call_require(call, most_skipped >= 0, "max_skip_count cannot be negative");
    const Shape shape = {2, {value_dim(rows, 0), call_expr(call, pool->outputs + 1)}};
    Value *counts =
        join_leading_axes(build_broadcast(build_number(call->graph, DTYPE_F32, 0), &shape), 2);
    Value *row_starts =
        times(along_axis(build_iota(call->graph, shape.dims[0]), 0, 3), (double)pool->outputs + 1);
    Value *tokens = numbers_in(call, &pool->vocabulary, rows);
    Value *nodes = number_like(tokens, 1);
    for (int level = 0; pool->grams.count > 0 && level < VEC_LAST(pool->grams).length; level++) {
        IntList outputs = {0};
        IntList edges = descend(call, pool, level, &outputs);
        Value *next = tokens_ahead(call, tokens, level, most_skipped);
        nodes = numbers_in(call, &edges, add(times(nodes, pool->vocabulary.count + 1), next));
        Value *places = add(row_starts, build_gather(list_constant(call, &outputs), nodes, 0));
        counts =
            put_at(counts, places, build_broadcast(number_like(counts, 1), &places->type.shape),
                   &(Attrs){.scatter = {true, REDUCE_SUM}});
    }
    return build_slice_axis(build_reshape(counts, &shape), 1, call_expr(call, 0),
                            call_expr(call, pool->outputs));
}

/* The weights are listed in the pool's order. */
static Value *column_weights(Call *call, const FloatList *weights, int64_t outputs) {
    IntList columns = call_ints(call, "ngram_indexes");
    call_require(call, weights->count == columns.count, "each n-gram needs a weight");
    float *by_column = NEW_ARRAY(call->ctx, float, outputs);
    for (int i = 0; i < columns.count; i++)
        by_column[columns.at[i]] = weights->at[i];
    for (int i = 0; i < columns.count; i++)
        call_refuse_if(call, by_column[columns.at[i]] != weights->at[i],
                       "an ngram_index with several weights");
    return build_constant(call->graph, &(Tensor){DTYPE_F32, {1, {outputs}}, by_column});
}

static Value *weighted(Call *call, Value *counts, int64_t outputs) {
    enum {
        TF,
        IDF
    };
    int mode = call_choice(call, "mode", (const char *const[]){"TF", "IDF", "TFIDF", NULL});
    const Attribute *weights = call_attribute(call, "weights", ATTRIBUTE_FLOATS);
    if (mode == IDF)
        counts = build_with_number(FN_MIN, counts, 1);
    if (mode == TF || !weights || weights->floats.count == 0)
        return counts;
    return multiply(counts, column_weights(call, &weights->floats, outputs));
}

static Value *lower_tf_idf(Call *call) {
    Value *x = call_input(call, 0);
    int rank = value_rank(x);
    call_require(call, (rank == 1 || rank == 2) && dtype_is(x->type.dtype, CLASS_SIGNED),
                 "the input must be a list or a matrix of integers");
    Pool pool = read_pool(call);
    Value *counts = count_grams(call, &pool, join_leading_axes(build_cast(x, DTYPE_I64), rank - 1));
    counts = weighted(call, counts, pool.outputs);
    return rank == 1 ? join_leading_axes(counts, 2) : counts;
}

const Operator ngram_operators[] = {
    {"TfIdfVectorizer", 9, lower_tf_idf, KEPT},
    {NULL},
};
