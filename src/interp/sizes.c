#include "interp/sizes.h"

#include <inttypes.h>

#include "base/integer.h"

static const int64_t *symbol_value(const Sizes *sizes, const Expr *symbol) {
    return map_get(&sizes->symbols, &symbol->id, sizeof symbol->id);
}

void sizes_define(Sizes *sizes, const Expr *symbol, int64_t value) {
    Context *ctx = expr_pool_context(symbol->pool);
    int64_t *known = map_get(&sizes->symbols, &symbol->id, sizeof symbol->id);
    if (known)
        *known = value;
    else
        map_put(ctx, &sizes->symbols, &symbol->id, sizeof symbol->id,
                context_copy(ctx, &value, sizeof value));
}

static int64_t multiply_add(const Expr *e, int64_t a, int64_t b, int64_t addend) {
    int64_t result;
    if (__builtin_mul_overflow(a, b, &result) || __builtin_add_overflow(result, addend, &result))
        fail(expr_pool_context(e->pool), TSM_LIMIT, "a size does not fit in 64 bits");
    return result;
}

int64_t sizes_evaluate(const Sizes *sizes, const Expr *e) {
    if (e->kind == EXPR_SUM) {
        int64_t sum = e->constant;
        for (int i = 0; i < e->term_count; i++)
            sum = multiply_add(e, e->terms[i].factor, sizes_evaluate(sizes, e->terms[i].atom), sum);
        return sum;
    }
    if (e->kind == EXPR_SYMBOL) {
        const int64_t *value = symbol_value(sizes, e);
        if (!value)
            fail(expr_pool_context(e->pool), TSM_INVALID, "no input defines the dimension '%s'",
                 e->name);
        return *value;
    }
    int64_t left = sizes_evaluate(sizes, e->left);
    int64_t right = sizes_evaluate(sizes, e->right);
    switch (e->kind) {
    case EXPR_MUL: return multiply_add(e, left, right, 0);
    case EXPR_DIV: return right > 0 ? floor_div(left, right) : 0;
    case EXPR_MOD: return right > 0 ? floor_mod(left, right) : 0;
    case EXPR_MIN: return min_i64(left, right);
    default: return max_i64(left, right);
    }
}

Ints sizes_evaluate_shape(const Sizes *sizes, const Shape *shape) {
    Ints numbers = {.count = shape->rank};
    for (int axis = 0; axis < shape->rank; axis++)
        numbers.at[axis] = sizes_evaluate(sizes, shape->dims[axis]);
    return numbers;
}

Ints sizes_evaluate_counts(const Sizes *sizes, const Node *node, const Shape *shape) {
    Ints counts = sizes_evaluate_shape(sizes, shape);
    for (int axis = 0; axis < counts.count; axis++)
        if (counts.at[axis] < 0)
            node_fail(node, TSM_INVALID, "with these inputs, the size %s is %" PRId64,
                      expr_string(shape->dims[axis]), counts.at[axis]);
    return counts;
}

static _Noreturn void fail_input(const Node *input, const Tensor *tensor) {
    const Graph *graph = input->graph;
    Type given = {tensor->dtype,
                  shape_from_ints(graph->exprs, tensor->sizes.at, tensor->sizes.count)};
    fail(graph->ctx, TSM_INVALID, "input '%s' must be %s, but is %s", input->attrs.port.name,
         type_string(graph->ctx, &input->attrs.port.type), type_string(graph->ctx, &given));
}

/* Solves `dim` = `size`, where the dimension is linear in one symbol that has no value yet. */
static void bind_dimension(Sizes *sizes, const Node *input, const Expr *dim, int64_t size) {
    Context *ctx = input->graph->ctx;
    Term term = dim->term_count == 1 ? dim->terms[0] : (Term){1, dim};
    const Expr *symbol = term.atom;
    if (symbol->kind != EXPR_SYMBOL || symbol_value(sizes, symbol))
        return;
    int64_t value = multiply_add(dim, -1, dim->constant, size) / term.factor;
    if (value < symbol->min || value > symbol->max)
        fail(ctx, TSM_INVALID,
             "input '%s': the dimension '%s' is %" PRId64 ", but must be from %" PRId64
             " to %" PRId64,
             input->attrs.port.name, symbol->name, value, symbol->min, symbol->max);
    sizes_define(sizes, symbol, value);
}

Sizes sizes_bind(const Graph *graph, const Tensor *inputs) {
    Sizes sizes = {0};
    for (int i = 0; i < graph->inputs.count; i++) {
        const Node *input = graph->inputs.at[i];
        const Type *type = &input->attrs.port.type;
        if (inputs[i].dtype != type->dtype || inputs[i].sizes.count != type->shape.rank)
            fail_input(input, &inputs[i]);
        for (int axis = 0; axis < type->shape.rank; axis++)
            bind_dimension(&sizes, input, type->shape.dims[axis], inputs[i].sizes.at[axis]);
    }
    for (int i = 0; i < graph->inputs.count; i++) {
        const Node *input = graph->inputs.at[i];
        Ints expected = sizes_evaluate_shape(&sizes, &input->attrs.port.type.shape);
        for (int axis = 0; axis < expected.count; axis++)
            if (expected.at[axis] != inputs[i].sizes.at[axis])
                fail_input(input, &inputs[i]);
    }
    return sizes;
}
