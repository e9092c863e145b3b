#include "ir/dynamic.h"

#include <ctype.h>

#include "ir/build.h"
#include "ir/region.h"
#include "ir/symbols.h"

static void require_checks(Graph *graph, const char *what) {
    if (!graph->checks_sizes)
        node_fail(&(Node){.graph = graph, .op = OP_REQUIRE, .origin = graph->origin},
                  TSM_UNSUPPORTED, "%s is known only at run time", what);
}

static bool add_check(Graph *graph, const Expr *excess, bool is_room) {
    if (excess->max < 0)
        return false;
    const Node *earlier = map_get(&graph->checks, &excess->id, sizeof excess->id);
    if (expr_proves_less(expr_const(graph->exprs, -1), excess) ||
        (earlier && !earlier->is_removed && region_contains(earlier->region, graph->region)))
        return true;
    require_checks(graph, "whether the sizes fit");
    map_put(graph->ctx, &graph->checks, &excess->id, sizeof excess->id,
            graph_add(graph, OP_REQUIRE, NULL, 0, &(Attrs){.require = {excess, is_room}}));
    return true;
}

bool build_require(Graph *graph, const Expr *excess) {
    return add_check(graph, excess, false);
}

bool build_require_room(Graph *graph, const Expr *excess) {
    return add_check(graph, excess, true);
}

static bool may_be_equal(const Expr *a, const Expr *b) {
    const Expr *gap = expr_sub(a, b);
    return gap->min <= 0 && gap->max >= 0;
}

bool build_require_equal(Graph *graph, const Expr *a, const Expr *b) {
    return may_be_equal(a, b) && build_require(graph, expr_sub(a, b)) &&
           build_require(graph, expr_sub(b, a));
}

Value *build_conform(Value *x, const Shape *shape) {
    Graph *graph = x->node->graph;
    if (!graph->checks_sizes || shape->rank != value_rank(x))
        return x;
    for (int axis = 0; axis < shape->rank; axis++)
        if (!may_be_equal(value_dim(x, axis), shape->dims[axis]))
            return x;
    for (int axis = 0; axis < shape->rank; axis++) {
        build_require_equal(graph, value_dim(x, axis), shape->dims[axis]);
        x = build_slice_axis(x, axis, expr_const(graph->exprs, 0), shape->dims[axis]);
    }
    return x;
}

const Expr *simpler_size(const Expr *a, const Expr *b) {
    if (expr_is_const(a) || expr_is_const(b))
        return expr_is_const(a) ? a : b;
    return a->parts != b->parts ? (a->parts < b->parts ? a : b) : a->id < b->id ? a : b;
}

const Expr *build_dimension(Graph *graph, const char *name, int64_t min, int64_t max,
                            bool is_capacity) {
    require_checks(graph, "a size");
    char *identifier =
        context_format(graph->ctx, "%s%.40s", isalpha((unsigned char)*name) ? "" : "size", name);
    for (char *c = identifier; *c; c++)
        if (*c & 0x80 || !isalnum((unsigned char)*c))
            *c = '_';
    const Expr *symbol = expr_symbol(graph->exprs, identifier, min, max);
    graph_add(graph, OP_DIMENSION, NULL, 0, &(Attrs){.dimension = {name, symbol, is_capacity}});
    return symbol;
}

const Expr *build_measure(Value *x, const Expr *most, const Expr *capacity) {
    Graph *graph = x->node->graph;
    require_checks(graph, "a size");
    const Expr *symbol = expr_variable(capacity ? capacity->name : "size", expr_addi(most, 1));
    graph_add(graph, OP_MEASURE, &x, 1,
              &(Attrs){.measure = {symbol, capacity ? capacity : expr_const(graph->exprs, 0)}});
    return symbol;
}

static void require_none_negative(Graph *graph, const Expr *const *sizes, int count) {
    for (int i = 0; i < count; i++)
        build_require(graph, sizes[i]);
}

static void require_slice_inside(const Node *node) {
    for (int axis = 0; axis < node->attrs.slice.steps.count; axis++) {
        const Expr *size = node->attrs.slice.sizes.dims[axis];
        const Expr *extent = value_dim(node->inputs[0], axis);
        int64_t step = node->attrs.slice.steps.at[axis];
        const Expr *first = node->attrs.slice.starts.dims[axis];
        const Expr *last = expr_add(first, expr_muli(expr_addi(size, -1), step));
        const Expr *margins[] = {step > 0 ? first : last,
                                 expr_sub(expr_addi(extent, -1), step > 0 ? last : first)};
        for (int i = 0; i < 2; i++)
            if (!expr_proves_less(expr_const(size->pool, -1), margins[i]))
                build_require(node->graph, size->min > 0
                                               ? margins[i]
                                               : expr_max(margins[i], expr_muli(size, -1)));
    }
}

/* An index that is out of range reads element 0, which must be there. */
static void require_first_element(const Node *node, int begin, int end) {
    ExprPool *exprs = node->graph->exprs;
    const Shape *indices = &node->inputs[1]->type.shape;
    for (int axis = begin; axis < end; axis++)
        if (value_dim(node->inputs[0], axis)->min <= 0)
            build_require(node->graph,
                          expr_sub(value_dim(node->inputs[0], axis),
                                   expr_min(shape_product(exprs, indices, 0, indices->rank),
                                            expr_const(exprs, 1))));
}

void require_safe_sizes(const Node *node, const Type *result) {
    Graph *graph = node->graph;
    require_none_negative(graph, result->shape.dims, result->shape.rank);
    const Window *window = node->op == OP_CONV   ? &node->attrs.conv.window
                           : node->op == OP_POOL ? &node->attrs.pool.window
                                                 : NULL;
    if (window) {
        require_none_negative(graph, window->before, window->rank);
        require_none_negative(graph, window->after, window->rank);
    } else if (node->op == OP_PAD) {
        require_none_negative(graph, node->attrs.pad.before.dims, result->shape.rank);
        require_none_negative(graph, node->attrs.pad.after.dims, result->shape.rank);
    } else if (node->op == OP_SLICE || node->op == OP_UPDATE) {
        require_slice_inside(node);
    } else if (node->op == OP_SORT) {
        build_require(graph, expr_sub(value_dim(node->inputs[0], -1), node->attrs.sort.count));
    } else if (node->op == OP_GATHER) {
        require_first_element(node, (int)node->attrs.axis, (int)node->attrs.axis + 1);
    } else if (node->op == OP_SCATTER) {
        require_first_element(node, 0, (int)value_dim(node->inputs[1], -1)->constant);
    }
}

/* The position of the last node that defines one of the check's symbols, or of the last input. */
static int earliest_place(const Node *check, const int *positions, int after_inputs) {
    SymbolSet set = {0};
    symbols_collect(&set, check);
    int place = after_inputs;
    for (int i = 0; i < set.symbols.count; i++) {
        const Expr *symbol = set.symbols.at[i];
        const Node *definer = map_get(&check->graph->definers, &symbol->id, sizeof symbol->id);
        if (definer && positions[definer->id] > place)
            place = positions[definer->id];
    }
    return place;
}

static bool is_outer_check(const Node *node) {
    return node->op == OP_REQUIRE && !node->region;
}

void graph_check_early(Graph *graph) {
    Context *ctx = graph->ctx;
    const NodeList old = graph->nodes;
    int *positions = NEW_ARRAY(ctx, int, graph->node_count);
    NodeList *checks = NEW_ARRAY(ctx, NodeList, old.count);
    for (int i = 0, after_inputs = 0; i < old.count; i++) {
        Node *node = old.at[i];
        positions[node->id] = i;
        after_inputs = node->op == OP_INPUT ? i : after_inputs;
        NodeList *list =
            is_outer_check(node) ? &checks[earliest_place(node, positions, after_inputs)] : NULL;
        if (list)
            VEC_PUSH(ctx, *list, node);
    }
    graph->nodes = (NodeList){0};
    for (int i = 0; i < old.count; i++) {
        if (!is_outer_check(old.at[i]))
            VEC_PUSH(ctx, graph->nodes, old.at[i]);
        for (int k = 0; k < checks[i].count; k++)
            VEC_PUSH(ctx, graph->nodes, checks[i].at[k]);
    }
}
