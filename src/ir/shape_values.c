#include "ir/shape_values.h"

#include <math.h>

#include "ir/build.h"
#include "ir/index.h"

enum {
    MOST_VISITS = 512,
    EXACT_IN_FLOAT = 1 << 24,
    FRACTION_PARTS = 64
};

/* Sums and products of numbers up to this cannot overflow. Larger ones only pass through. */
static const int64_t LARGEST_OPERAND = INT32_MAX;

typedef struct Query {
    ExprPool *exprs;
    int visits_left;
    ElementMeasurer *measure; /* may be NULL */
    void *data;
} Query;

static const Expr *element_of(Query *query, const Value *value, Shape index);

static bool is_modest(const Expr *e) {
    for (int i = 0; i < e->term_count; i++)
        if (e->terms[i].factor > LARGEST_OPERAND || e->terms[i].factor < -LARGEST_OPERAND)
            return false;
    return e->term_count <= 4 && e->constant <= LARGEST_OPERAND && e->constant >= -LARGEST_OPERAND;
}

/* 1 or 0 where the bounds decide it. */
static const Expr *comparison(Function function, const Expr *a, const Expr *b) {
    const Expr *gap = expr_sub(b, a);
    int64_t low = function == FN_LESS ? 1 : 0;
    int64_t high = function == FN_EQUAL ? 0 : INT64_MAX;
    if (gap->min >= low && gap->max <= high)
        return expr_const(a->pool, 1);
    return gap->max < low || gap->min > high ? expr_const(a->pool, 0) : NULL;
}

static const Expr *arithmetic(Function function, const Expr *a, const Expr *b) {
    bool rounds_down = a->min >= 0 && b->min > 0;
    bool are_bits = a->min >= 0 && a->max <= 1 && b->min >= 0 && b->max <= 1;
    switch (function) {
    case FN_NEG: return expr_muli(a, -1);
    case FN_ABS: return a->min >= 0 ? a : NULL;
    case FN_NOT: return expr_addi(expr_muli(a, -1), 1);
    case FN_ADD: return expr_add(a, b);
    case FN_SUB: return expr_sub(a, b);
    case FN_MUL: return expr_mul(a, b);
    case FN_DIV: return rounds_down ? expr_div(a, b) : NULL;
    case FN_MOD: return b->min > 0 ? expr_mod(a, b) : NULL;
    case FN_FMOD: return rounds_down ? expr_mod(a, b) : NULL;
    case FN_AND: return are_bits ? expr_min(a, b) : NULL;
    case FN_OR: return are_bits ? expr_max(a, b) : NULL;
    case FN_MIN: return expr_min(a, b);
    case FN_MAX: return expr_max(a, b);
    case FN_EQUAL:
    case FN_LESS:
    case FN_LESS_EQUAL: return comparison(function, a, b);
    default: return NULL;
    }
}

/* Exporters scale sizes in floats. Those count while they are whole numbers, and exact. */
static bool is_wide_float(DType dtype) {
    return dtype == DTYPE_F32 || dtype == DTYPE_F64;
}

static const Expr *if_exact(const Expr *e) {
    return e && e->min >= -EXACT_IN_FLOAT && e->max <= EXACT_IN_FLOAT ? e : NULL;
}

static const Expr *whole_float(const Query *query, double number) {
    bool is_whole = number == floor(number) && fabs(number) <= EXACT_IN_FLOAT;
    return is_whole ? expr_const(query->exprs, (int64_t)number) : NULL;
}

/* The float may also be a whole number times a short fraction, or over a whole number. */
static const Expr *rounded_element(Query *query, const Value *x, const Shape *index, bool is_up) {
    bool divides = value_is_map(x, FN_DIV);
    Scalar number;
    if (!(divides || value_is_map(x, FN_MUL)) || !value_is_splat(x->node->inputs[1], &number))
        return element_of(query, x, *index);
    const Expr *a = element_of(query, x->node->inputs[0], *index);
    const Expr *b = whole_float(query, divides ? number.f : number.f * FRACTION_PARTS);
    if (!a || !b || b->constant <= 0 || !is_modest(a))
        return NULL;
    const Expr *numerator = divides ? a : if_exact(expr_mul(a, b));
    int64_t denominator = divides ? b->constant : FRACTION_PARTS;
    return numerator ? (is_up ? expr_ceil_divi : expr_divi)(numerator, denominator) : NULL;
}

/* A cast rounds towards 0. */
static const Expr *truncated_element(Query *query, const Value *x, const Shape *index) {
    const Expr *down = rounded_element(query, x, index, false);
    return down && down->min >= 0 ? down : element_of(query, x, *index);
}

static const Expr *map_element(Query *query, const Node *map, const Shape *index) {
    Function function = map->attrs.map.function;
    if (function == FN_FLOOR || function == FN_CEIL)
        return rounded_element(query, map->inputs[0], index, function == FN_CEIL);
    if (function == FN_CAST && map->attrs.map.to == DTYPE_I64 &&
        is_wide_float(map->inputs[0]->type.dtype))
        return truncated_element(query, map->inputs[0], index);
    if (function == FN_DIV && is_wide_float(map->results->type.dtype))
        return NULL;
    const Expr *a = element_of(query, map->inputs[0], *index);
    if (!a || function == FN_CAST)
        return map->attrs.map.to == DTYPE_I64 || is_wide_float(map->attrs.map.to) ? a : NULL;
    if (function == FN_SELECT)
        return expr_is_const(a) ? element_of(query, map->inputs[a->constant ? 1 : 2], *index)
                                : NULL;
    const Expr *b = map->input_count == 2 ? element_of(query, map->inputs[1], *index) : a;
    bool may_wrap = map->inputs[0]->type.dtype == DTYPE_I32;
    return b && !may_wrap && is_modest(a) && is_modest(b) ? arithmetic(function, a, b) : NULL;
}

static const Expr *concat_element(Query *query, const Node *concat, Shape index) {
    int axis = (int)concat->attrs.axis;
    for (int i = 0; i < concat->input_count && --query->visits_left > 0; i++) {
        const Expr *length = value_dim(concat->inputs[i], axis);
        if (index.dims[axis]->constant < length->constant)
            return element_of(query, concat->inputs[i], index);
        index.dims[axis] = expr_sub(index.dims[axis], length);
    }
    return NULL;
}

static const Expr *gather_element(Query *query, const Node *gather, const Shape *index) {
    const Value *list = gather->inputs[0];
    const Expr *position =
        value_rank(list) == 1 ? element_of(query, gather->inputs[1], *index) : NULL;
    const Expr *length = value_dim(list, 0);
    if (!position || !expr_is_const(position) || !expr_is_const(length) ||
        position->constant >= length->constant || position->constant < -length->constant)
        return NULL;
    return element_of(query, list, (Shape){1, {expr_mod(position, length)}});
}

static const Expr *product_element(Query *query, const Node *reduce) {
    const Value *list = reduce->inputs[0];
    if (reduce->attrs.reduce.kind != REDUCE_PRODUCT || reduce->attrs.reduce.axes.count != 1 ||
        value_rank(list) != 1 || list->type.dtype != DTYPE_I64 ||
        value_max_elements(list) > MAX_RANK || !shape_is_static(&list->type.shape))
        return NULL;
    const Expr *product = expr_const(query->exprs, 1);
    for (int64_t i = 0; product && i < value_max_elements(list); i++) {
        const Expr *factor = element_of(query, list, (Shape){1, {expr_const(query->exprs, i)}});
        product =
            factor && is_modest(factor) && is_modest(product) ? expr_mul(product, factor) : NULL;
    }
    return product;
}

static const Expr *derived_element(Query *query, const Value *value, Shape index) {
    const Node *node = value->node;
    DType dtype = value->type.dtype;
    if (--query->visits_left <= 0 || !shape_is_static(&value->type.shape) ||
        !shape_is_static(&index) ||
        (dtype != DTYPE_I64 && dtype != DTYPE_I32 && dtype != DTYPE_BOOL && !is_wide_float(dtype)))
        return NULL;
    if (op_info(node->op)->is_view)
        return element_of(query, node->inputs[0], index_before_view(node, &index));
    switch (node->op) {
    case OP_SIZE: return node->attrs.size;
    case OP_IOTA: return index.dims[0];
    case OP_MAP: return map_element(query, node, &index);
    case OP_CONCAT: return concat_element(query, node, index);
    case OP_GATHER: return gather_element(query, node, &index);
    case OP_REDUCE: return product_element(query, node);
    default: break;
    }
    if (node->op != OP_CONSTANT || !node->attrs.constant.data)
        return NULL;
    size_t position = (size_t)index_flatten(query->exprs, &index, &value->type.shape)->constant;
    Scalar element = scalar_load(dtype, node->attrs.constant.data, position);
    return is_wide_float(dtype) ? whole_float(query, element.f)
                                : expr_const(query->exprs, element.i);
}

/* A comparison, or a choice by one, is measured as a whole. */
static const Expr *element_of(Query *query, const Value *value, Shape index) {
    Query inner = *query;
    if (value->type.dtype != DTYPE_I64 || value_is_map(value, FN_SELECT))
        inner.measure = NULL;
    const Expr *element = derived_element(&inner, value, index);
    query->visits_left = inner.visits_left;
    if (is_wide_float(value->type.dtype))
        return if_exact(element);
    if (element || !query->measure || value->type.dtype != DTYPE_I64 ||
        !shape_is_static(&value->type.shape) || !shape_is_static(&index))
        return element;
    return query->measure(query->data, value,
                          index_flatten(query->exprs, &index, &value->type.shape)->constant);
}

static bool is_short_list(const Value *value) {
    return value->type.dtype == DTYPE_I64 && value_rank(value) <= 1 &&
           shape_is_static(&value->type.shape) &&
           value_max_elements(value) <= 2 * MAX_RANK; /* a pad has two for each axis */
}

static const Expr *list_element(Query *query, const Value *value, int position) {
    return element_of(query, value,
                      (Shape){value_rank(value), {expr_const(query->exprs, position)}});
}

bool value_as_sizes(const Value *value, Shape *elements) {
    Query query = {value->node->graph->exprs, MOST_VISITS};
    *elements = (Shape){0};
    if (!is_short_list(value) || value_max_elements(value) > MAX_RANK)
        return false;
    for (int i = 0; i < value_max_elements(value); i++) {
        const Expr *element = list_element(&query, value, i);
        if (!element)
            return false;
        shape_push(elements, element);
    }
    return true;
}

const Expr *value_size_at(const Value *value, int position) {
    return value_size_with(value, position, NULL, NULL);
}

const Expr *value_size_with(const Value *value, int position, ElementMeasurer *measure,
                            void *data) {
    Query query = {value->node->graph->exprs, MOST_VISITS, measure, data};
    bool exists = is_short_list(value) && position < value_max_elements(value);
    return exists ? list_element(&query, value, position) : NULL;
}

Value *value_if_static_sizes(Value *value) {
    Shape sizes;
    if (value->is_constant || !value_as_sizes(value, &sizes) || !shape_is_static(&sizes))
        return value;
    Graph *graph = value->node->graph;
    return value_rank(value) == 0 ? build_size(graph, sizes.dims[0]) : build_sizes(graph, &sizes);
}
