#include "fuse/cells.h"

#include <stdlib.h>

enum {
    MOST_CELLS = 48,
    SHORT_AXIS = 4, /* once it is cut at all, it is cut into single elements */
    LONGEST_PERIOD = 8
};

static bool is_below(const Expr *a, const Expr *b) {
    return expr_proves_less(a, b);
}

static bool is_at_least(const Expr *a, const Expr *b) {
    return expr_proves_less(b, expr_addi(a, 1));
}

static const Value *resolve_concat(Builder *builder, const Node *concat, Shape *index) {
    const Expr **position = &index->dims[concat->attrs.axis];
    for (int i = 0; i + 1 < concat->input_count; i++) {
        const Expr *length = value_dim(concat->inputs[i], (int)concat->attrs.axis);
        if (is_below(*position, length))
            return concat->inputs[i];
        if (!is_at_least(*position, length)) {
            builder->doubt = (Doubt){*position, length};
            return NULL;
        }
        *position = expr_sub(*position, length);
    }
    return concat->inputs[concat->input_count - 1];
}

/* Returns false if the position lies outside the update along this axis. Otherwise it moves the
 * position into the values, and notes any doubt. */
static bool may_lie_inside(const Node *update, int axis, const Expr **position, Doubt *doubt) {
    const Expr *size = update->attrs.slice.sizes.dims[axis];
    const Expr *zero = expr_const(size->pool, 0);
    int64_t step = size->max > 1 ? update->attrs.slice.steps.at[axis] : 1;
    if (step == 1 && size == value_dim(update->results, axis))
        return true;
    const Expr *offset =
        expr_muli(expr_sub(*position, update->attrs.slice.starts.dims[axis]), step > 0 ? 1 : -1);
    const Expr *end = expr_muli(size, llabs(step));
    const Expr *rest = expr_modi(offset, llabs(step));
    if (is_below(offset, zero) || is_at_least(offset, end) || rest->min > 0)
        return false;
    if (rest != zero)
        *doubt = (Doubt){offset, .period = llabs(step)};
    else if (!is_at_least(offset, zero) || !is_below(offset, end))
        *doubt = (Doubt){offset, is_at_least(offset, zero) ? end : zero};
    *position = expr_divi(offset, llabs(step));
    return true;
}

const Value *resolve_assembly(Builder *builder, const Node *assembly, Shape *index) {
    if (assembly->op == OP_CONCAT)
        return resolve_concat(builder, assembly, index);
    Shape inside = *index;
    Doubt doubt = {0};
    for (int axis = 0; axis < index->rank; axis++)
        if (!may_lie_inside(assembly, axis, &inside.dims[axis], &doubt))
            return assembly->inputs[0];
    if (doubt.position) {
        builder->doubt = doubt;
        return NULL;
    }
    *index = inside;
    return assembly->inputs[1];
}

Shape cell_extents(const Cell *cell) {
    Shape extents = {0};
    for (int axis = 0; axis < cell->sizes.rank; axis++)
        if (!expr_is(cell->sizes.dims[axis], 1))
            shape_push(&extents, cell->sizes.dims[axis]);
    return extents;
}

Shape cell_index(const Cell *cell, const Shape *variables) {
    Shape index = cell->starts;
    for (int axis = 0, next = 0; axis < index.rank; axis++)
        if (!expr_is(cell->sizes.dims[axis], 1))
            index.dims[axis] = expr_add(index.dims[axis],
                                        expr_muli(variables->dims[next++], cell->steps.at[axis]));
    return index;
}

/* Every `period`th element of the cell from `first` on, of those before `end`. */
static void add_part(CellList *cells, Cell cell, int axis, const Expr *first, const Expr *end,
                     int64_t period) {
    cell.starts.dims[axis] =
        expr_add(cell.starts.dims[axis], expr_muli(first, cell.steps.at[axis]));
    cell.sizes.dims[axis] = expr_ceil_divi(expr_sub(end, first), period);
    cell.steps.at[axis] *= period;
    const Expr *size = cell.sizes.dims[axis];
    bool is_short = expr_is_const(size) && size->constant > 1 && size->constant <= SHORT_AXIS;
    for (int64_t i = 0; is_short && i < size->constant; i++)
        add_part(cells, cell, axis, expr_const(size->pool, i), expr_const(size->pool, i + 1), 1);
    if (!is_short && size->max > 0)
        VEC_PUSH(expr_pool_context(size->pool), *cells, cell);
}

static bool cut_by_period(CellList *cells, const Cell *cell, int axis, int64_t period) {
    const Expr *size = cell->sizes.dims[axis];
    if (period < 2 || period > LONGEST_PERIOD || size->min < period - 1)
        return false;
    for (int64_t first = 0; first < period; first++)
        add_part(cells, *cell, axis, expr_const(size->pool, first), size, period);
    return true;
}

static bool cut_at(CellList *cells, const Cell *cell, int axis, const Expr *cut) {
    const Expr *size = cell->sizes.dims[axis];
    if (cut->min < 0 || cut->max == 0 || cut == size || !is_at_least(size, cut))
        return false;
    add_part(cells, *cell, axis, expr_const(size->pool, 0), cut, 1);
    add_part(cells, *cell, axis, cut, size, 1);
    return true;
}

/* The first number that the expression takes the variable modulo; or 0. */
static int64_t find_period(const Expr *e, const Expr *variable) {
    if (e->kind == EXPR_MOD && expr_is_const(e->right) && expr_uses(e->left, variable))
        return e->right->constant;
    int64_t period = 0;
    for (int i = 0; i < e->term_count && !period; i++)
        period = find_period(e->terms[i].atom, variable);
    return period;
}

static bool cut_axis(CellList *cells, const Cell *cell, int axis, const Shape *variables, int place,
                     Doubt doubt) {
    const Expr *variable = variables->dims[place];
    const Expr *size = variable->limit;
    const Expr *slope = expr_stride(doubt.position, variable);
    if (expr_is_const(size) && size->constant <= SHORT_AXIS)
        return cut_by_period(cells, cell, axis, size->constant);
    if (!slope || !expr_is_const(slope))
        return cut_by_period(cells, cell, axis, find_period(doubt.position, variable));
    if (doubt.period)
        return slope->constant % doubt.period != 0 &&
               cut_by_period(cells, cell, axis, doubt.period);
    const Expr *gap = expr_sub(
        doubt.boundary, expr_substitute(doubt.position, variable, expr_const(size->pool, 0)));
    for (int i = 0; i < variables->rank; i++)
        if (expr_uses(gap, variables->dims[i]))
            return false;
    return cut_at(cells, cell, axis,
                  slope->constant > 0
                      ? expr_ceil_divi(gap, slope->constant)
                      : expr_addi(expr_divi(expr_muli(gap, -1), -slope->constant), 1));
}

/* Tries the innermost axis first, since that is where short ones are. */
static bool cut_cell(CellList *cells, const Cell *cell, const Shape *variables, Doubt doubt) {
    for (int axis = cell->sizes.rank - 1, place = variables->rank; axis >= 0; axis--)
        if (!expr_is(cell->sizes.dims[axis], 1) &&
            expr_uses(doubt.position, variables->dims[--place]) &&
            cut_axis(cells, cell, axis, variables, place, doubt))
            return true;
    return false;
}

static Cell whole_cell(const Node *root) {
    Cell cell = {root};
    cell.sizes = cell_value(&cell)->type.shape;
    cell.steps.count = cell.sizes.rank;
    for (int axis = 0; axis < cell.sizes.rank; axis++) {
        shape_push(&cell.starts, expr_const(root->graph->exprs, 0));
        cell.steps.at[axis] = 1;
    }
    return cell;
}

bool find_cells(Fuser *fuser, const bool *is_inlined, const Node *root, CellList *cells) {
    CellList pending = {0};
    VEC_PUSH(fuser->ctx, pending, whole_cell(root));
    for (int next = 0; next < pending.count; next++) {
        const Cell cell = pending.at[next];
        Builder trial = builder_start(fuser, "map", NULL, NULL);
        trial.is_inlined = is_inlined;
        Shape extents = cell_extents(&cell);
        Shape variables = builder_span(&trial, &extents);
        builder_compute(&trial, cell_value(&cell), cell_index(&cell, &variables));
        if (builder_is_overgrown(&trial) || cells->count + pending.count - next > MOST_CELLS ||
            (trial.doubt.position && !cut_cell(&pending, &cell, &variables, trial.doubt)))
            return false;
        if (!trial.doubt.position)
            VEC_PUSH(fuser->ctx, *cells, cell);
    }
    return true;
}
