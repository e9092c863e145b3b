/* Follows the range of each integer value, and builds its float32 twin where the range allows. Only
 * products, pools and casts to float32 are replaced, so twins that none of those reads are dead. */
#include "lower/integers.h"

#include <math.h>

enum {
    LARGEST_SCANNED = 1 << 16, /* elements of a constant */
    DEEPEST_SEARCH = 6
};

/* What is proven of an integer value. */
typedef struct Integers {
    Interval range;
    Value *floats; /* the same numbers in float32, if no conversion is needed for that; or NULL */
} Integers;

typedef struct Facts {
    Context *ctx;
    Map by_id; /* of a value, to its Integers */
} Facts;

static bool is_integer(const Value *value) {
    return dtype_is(value->type.dtype, CLASS_INTEGER);
}

static Interval range_of_type(DType dtype) {
    return (Interval){(double)scalar_lowest(dtype).i, (double)(uint64_t)scalar_highest(dtype).i};
}

static Integers known(const Facts *facts, const Value *value) {
    const Integers *found = map_get(&facts->by_id, &value->id, sizeof value->id);
    return found ? *found : (Integers){range_of_type(value->type.dtype)};
}

static void remember(Facts *facts, const Value *value, Integers integers) {
    map_put(facts->ctx, &facts->by_id, &value->id, sizeof value->id,
            context_copy(facts->ctx, &integers, sizeof integers));
}

static bool is_exact(Interval range) {
    return range_magnitude(range) <= LARGEST_EXACT;
}

static Interval join(Interval a, Interval b) {
    return (Interval){fmin(a.low, b.low), fmax(a.high, b.high)};
}

static bool fits(Interval range, DType dtype) {
    Interval all = range_of_type(dtype);
    return range.low >= all.low && range.high <= all.high && range_magnitude(range) < 0x1p53;
}

/* What may leave its type wraps around. */
static Interval wrapped(Interval range, DType dtype) {
    return fits(range, dtype) ? range : range_of_type(dtype);
}

static Interval range_of_constant(const Node *node) {
    DType dtype = node->results->type.dtype;
    int64_t count = value_max_elements(node->results);
    if (!node->attrs.constant.data || count == 0 || count > LARGEST_SCANNED || dtype == DTYPE_U64)
        return range_of_type(dtype);
    Interval range = {INFINITY, -INFINITY};
    for (size_t i = 0; i < (size_t)count; i++) {
        double element = (double)scalar_load(dtype, node->attrs.constant.data, i).i;
        range = join(range, (Interval){element, element});
    }
    return range;
}

/* The operands that are numbers of the result's type, and no conditions or indices. */
typedef struct Operands {
    int begin, end;
} Operands;

/* None for a node that this pass does not follow. */
static Operands followed_operands(const Node *node) {
    if (op_info(node->op)->is_view || node->op == OP_GATHER ||
        (node->op == OP_POOL && node->attrs.pool.kind == REDUCE_MAX))
        return (Operands){0, 1};
    if (node->op == OP_PAD || node->op == OP_CONCAT)
        return (Operands){0, node->input_count};
    switch (node->op == OP_MAP ? node->attrs.map.function : FN_END) {
    case FN_CAST: return (Operands){0, is_integer(node->inputs[0])};
    case FN_ADD:
    case FN_SUB:
    case FN_MIN:
    case FN_MAX: return (Operands){0, 2};
    case FN_SELECT: return (Operands){1, 3};
    default: return (Operands){0};
    }
}

static Interval unwrapped_range(const Facts *facts, const Node *node, Operands operands) {
    Interval a = known(facts, node->inputs[operands.begin]).range;
    Interval b = known(facts, node->inputs[operands.end - 1]).range;
    switch (node->op == OP_MAP ? node->attrs.map.function : FN_END) {
    case FN_ADD: return (Interval){a.low + b.low, a.high + b.high};
    case FN_SUB: return (Interval){a.low - b.high, a.high - b.low};
    case FN_MIN: return (Interval){fmin(a.low, b.low), fmin(a.high, b.high)};
    case FN_MAX: return (Interval){fmax(a.low, b.low), fmax(a.high, b.high)};
    default: break;
    }
    for (int i = operands.begin; i < operands.end; i++)
        a = join(a, known(facts, node->inputs[i]).range);
    if (node->op == OP_POOL) /* of a window that covers nothing */
        a.low = range_of_type(node->results->type.dtype).low;
    return a;
}

static Value *in_floats(const Facts *facts, Value *value) {
    Value *floats = known(facts, value).floats;
    return floats ? floats : build_cast(value, DTYPE_F32);
}

/* The node on its operands in float32; NULL unless all are exact and some have a twin. */
static Value *rebuild_in_floats(const Facts *facts, const Node *node, Operands operands) {
    bool has_twin = false;
    for (int i = operands.begin; i < operands.end; i++) {
        if (!is_exact(known(facts, node->inputs[i]).range))
            return NULL;
        has_twin |= known(facts, node->inputs[i]).floats != NULL;
    }
    if (!has_twin)
        return NULL;
    Value **inputs = NEW_ARRAY(facts->ctx, Value *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = i >= operands.begin && i < operands.end ? in_floats(facts, node->inputs[i])
                                                            : node->inputs[i];
    if (value_is_map(node->results, FN_CAST))
        return inputs[0];
    return build_node(node->graph, node->op, inputs, node->input_count, &node->attrs);
}

/* Whether a float has no fraction, wherever it is finite. */
static bool is_whole(const Value *value, int depth) {
    Scalar element;
    if (value_is_splat(value, &element))
        return element.f == floor(element.f);
    const Node *node = value_behind_views(value)->node;
    switch (node->op == OP_MAP && depth < DEEPEST_SEARCH ? node->attrs.map.function : FN_END) {
    case FN_ROUND:
    case FN_FLOOR:
    case FN_CEIL: return true;
    case FN_CAST: return is_integer(node->inputs[0]);
    case FN_ADD:
    case FN_SUB:
    case FN_MIN:
    case FN_MAX:
    case FN_SELECT:
        return is_whole(node->inputs[node->input_count - 2], depth + 1) &&
               is_whole(node->inputs[node->input_count - 1], depth + 1);
    default: return false;
    }
}

/* What a cast makes of x. Like an integer, the result is never NaN nor minus zero. */
static Value *cast_in_floats(Value *x, Interval range) {
    Value *zero = build_number(x->node->graph, DTYPE_F32, 0);
    Value *whole = is_whole(x, 0) ? x
                                  : build_select(build_binary(FN_LESS, x, zero),
                                                 build_unary(FN_CEIL, x), build_unary(FN_FLOOR, x));
    whole = build_with_number(FN_MIN, whole, range.high);
    if (range.low == 0)
        return build_select(build_binary(FN_LESS, zero, whole), whole, zero);
    whole = build_with_number(FN_MAX, whole, range.low);
    return build_select(build_binary(FN_LESS, zero, build_unary(FN_ABS, whole)), whole, zero);
}

static void replace(Facts *facts, Node *node, Value *result, Interval range) {
    bool is_twin = result->type.dtype == DTYPE_F32;
    Value *integers = build_cast(result, node->results->type.dtype);
    remember(facts, integers, (Integers){range, is_twin ? result : NULL});
    graph_replace(node->results, integers);
}

static void visit_product(Facts *facts, Node *node) {
    if (node->input_count != 2 || node->results->is_constant)
        return;
    Value *floats[2];
    Interval ranges[2];
    for (int i = 0; i < 2; i++) {
        ranges[i] = known(facts, node->inputs[i]).range;
        if (!is_exact(ranges[i]) || value_max_elements(node->inputs[i]) == 0)
            return;
        floats[i] = in_floats(facts, node->inputs[i]);
    }
    Interval range;
    Value *result = product_in_floats(node, floats, ranges, &range);
    if (!result)
        return;
    DType dtype = node->results->type.dtype;
    if (!fits(range, dtype) && result->type.dtype == DTYPE_F32)
        result = build_cast(result, DTYPE_I32); /* so that it wraps, and does not saturate */
    replace(facts, node, result, wrapped(range, dtype));
}

static void visit_integers(Facts *facts, Node *node) {
    Value *value = node->results;
    Integers result = {range_of_type(value->type.dtype)};
    Operands operands = followed_operands(node);
    if (node->op == OP_CONSTANT) {
        result.range = range_of_constant(node);
    } else if (operands.end > 0) {
        Interval range = unwrapped_range(facts, node, operands);
        result.range = wrapped(range, value->type.dtype);
        if (fits(range, value->type.dtype) && is_exact(range))
            result.floats = rebuild_in_floats(facts, node, operands);
    } else if (value_is_map(value, FN_CAST) && node->inputs[0]->type.dtype == DTYPE_F32 &&
               is_exact(result.range) && !value->is_constant) {
        result.floats = cast_in_floats(node->inputs[0], result.range);
    }
    if (node->op == OP_POOL && result.floats)
        replace(facts, node, build_with_number(FN_MAX, result.floats, result.range.low),
                result.range);
    else
        remember(facts, value, result);
}

/* A float32 sum rounds just as the cast of the integer sum does, so it need not be exact. */
static Value *converted(const Facts *facts, const Value *value) {
    if (known(facts, value).floats)
        return known(facts, value).floats;
    if (!value_is_map(value, FN_ADD))
        return NULL;
    const Operands both = {0, 2};
    return fits(unwrapped_range(facts, value->node, both), value->type.dtype)
               ? rebuild_in_floats(facts, value->node, both)
               : NULL;
}

static void visit(Facts *facts, Node *node) {
    Value *value = node->results;
    if (is_integer(value) && (node->op == OP_MATMUL || node->op == OP_CONV)) {
        visit_product(facts, node);
    } else if (is_integer(value)) {
        visit_integers(facts, node);
    } else if (value_is_map(value, FN_CAST) && value->type.dtype == DTYPE_F32 &&
               is_integer(node->inputs[0])) {
        Value *floats = converted(facts, node->inputs[0]);
        if (floats)
            graph_replace(value, floats);
    }
}

void run_integers_in_floats(Graph *graph) {
    Facts facts = {graph->ctx};
    int count = graph->nodes.count;
    for (int i = 0; i < count; i++) {
        Node *node = graph->nodes.at[i];
        if (node->is_removed || node->result_count == 0 || op_info(node->op)->is_foreign)
            continue;
        graph->origin = node->origin;
        graph->region = node->region;
        visit(&facts, node);
    }
    graph->origin = NULL;
    graph->region = NULL;
    graph_sort(graph);
}
