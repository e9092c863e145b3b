/* Chooses how a kernel runs. Costs are in rough cycles of one core. */
#include <math.h>

#include "base/integer.h"
#include "fuse/builder.h"
#include "runtime/grid.h"

enum {
    CYCLES_TO_START_A_ROW = 8,
    BYTES_IN_A_CYCLE = 32,
    ELEMENTS_IN_A_LINE = 16,
    SHORT_AXIS = 8 /* is never cut, so that its loop has constant bounds */
};

static bool has_vector_type(const Statement *statement) {
    return statement->dtype == DTYPE_F32 ||
           (statement->dtype == DTYPE_BOOL && statement->kind != STATEMENT_REDUCE);
}

static bool is_vectorizable(const Nest *nest, const bool *varies, bool is_reduced) {
    for (int i = 0; i < nest->statements.count; i++) {
        const Statement *statement = &nest->statements.at[i];
        if (!varies[i] && !(is_reduced && statement->kind == STATEMENT_REDUCE))
            continue;
        if (!has_vector_type(statement) || (is_reduced && statement->kind == STATEMENT_SCAN))
            return false;
        for (int j = 0; j < statement->operand_count; j++) {
            DType dtype = nest->statements.at[statement->operands[j]].dtype;
            if (dtype != DTYPE_F32 && dtype != DTYPE_BOOL)
                return false;
        }
    }
    return true;
}

static double statement_cost(const Statement *statement) {
    if (statement->kind == STATEMENT_MAP)
        return function_info(statement->function)->cost;
    return statement->kind == STATEMENT_CONSTANT ? 0 : statement->kind == STATEMENT_REDUCE ? 3 : 1;
}

/* Whether a scalar loop over the nest's last axis meets a new cache line at every access. */
static bool leaps(const Nest *nest, const Statement *access) {
    const ExprList *axes = nest->reduce_axes.count ? &nest->reduce_axes : &nest->axes;
    if (axes->count == 0 || VEC_LAST(*axes)->limit->max <= SHORT_AXIS)
        return false;
    const Expr *stride = expr_stride(access->index, VEC_LAST(*axes));
    return stride && stride->max >= ELEMENTS_IN_A_LINE;
}

static double scalar_cost(const Nest *nest) {
    double cost = 0;
    for (int i = 0; i < nest->statements.count; i++) {
        const Statement *statement = &nest->statements.at[i];
        cost += statement_touches_memory(statement) && leaps(nest, statement)
                    ? 3
                    : statement_cost(statement);
    }
    return cost;
}

static bool is_scattered(const Statement *statement, const Expr *axis, int lanes) {
    return statement_touches_memory(statement) &&
           index_access(statement->index, axis, lanes) == ACCESS_SCATTERED;
}

/* The cost for each element, with vectors along `axis`. */
static double vector_cost(Context *ctx, const Nest *nest, const Expr *axis, int lanes) {
    bool is_reduced = nest->reduce_axes.count > 0 && axis == VEC_LAST(nest->reduce_axes);
    if (!is_vectorizable(nest, nest_dependence(ctx, nest, axis), is_reduced))
        return INFINITY;
    if (nest->is_ordered &&
        (axis != VEC_LAST(nest->axes) ||
         index_access(VEC_LAST(nest->statements).index, axis, lanes) != ACCESS_NEXT))
        return INFINITY;
    double extent = (double)axis->limit->max;
    double vectors = ceil(extent / lanes);
    double cost = is_reduced ? 12 : 0; /* joining the lanes */
    for (int i = 0; i < nest->statements.count; i++) {
        const Statement *statement = &nest->statements.at[i];
        if (is_scattered(statement, axis, lanes))
            cost += (statement->kind == STATEMENT_STORE ? 3 : 2) * extent + 8 * vectors;
        else
            cost += statement_cost(statement) * vectors;
    }
    return cost / extent;
}

static double choose_vector_axis(Context *ctx, Kernel *kernel, int lanes) {
    const Nest *nest = &kernel->nest;
    double best = scalar_cost(nest);
    /* A tile's elements lie side by side only along its columns. */
    int first = kernel->routine ? TSR_COLUMNS : 0;
    int count = nest->axes.count + (nest->reduce_axes.count > 0);
    for (int i = first; i < count && lanes > 1; i++) {
        const Expr *axis = i < nest->axes.count ? nest->axes.at[i] : VEC_LAST(nest->reduce_axes);
        double cost = vector_cost(ctx, nest, axis, lanes);
        if (cost <= best) { /* on a tie, vector maths beats libm */
            best = cost;
            kernel->schedule.vector_axis = axis;
        }
    }
    return best;
}

/* The axis that runs innermost: the vectors' own, unless some are gathered from many cache lines.
 * Then it is the one that walks along those lines. */
static const Expr *innermost_axis(const Kernel *kernel, int lanes) {
    const Nest *nest = &kernel->nest;
    const Expr *vector_axis = kernel->schedule.vector_axis;
    if (!vector_axis || kernel->routine || nest->is_ordered)
        return vector_axis;
    for (int i = 0; i < nest->statements.count; i++) {
        const Statement *statement = &nest->statements.at[i];
        if (!is_scattered(statement, vector_axis, lanes))
            continue;
        for (int axis = 0; axis < nest->axes.count; axis++)
            if (index_access(statement->index, nest->axes.at[axis], lanes) == ACCESS_NEXT)
                return nest->axes.at[axis];
    }
    return vector_axis;
}

static void order_loops(Context *ctx, Kernel *kernel, const Target *target) {
    const ExprList *axes = &kernel->nest.axes;
    const Expr *innermost = innermost_axis(kernel, target->lanes);
    for (int last = 0; last <= 1; last++)
        for (int i = 0; i < axes->count; i++)
            if ((axes->at[i] == innermost) == last)
                VEC_PUSH(ctx, kernel->schedule.order, axes->at[i]);
    for (int i = 0; i < axes->count && i < BOX_RANK && !kernel->routine; i++) {
        if (axes->at[i] == kernel->schedule.vector_axis)
            kernel->grains[i] = target->lanes;
        else if (i > 0 && axes->at[i]->limit->max <= SHORT_AXIS)
            kernel->grains[i] = axes->at[i]->limit->max;
    }
}

static void choose_parts(Step *step, const Program *program) {
    const Kernel *kernel = step->kernel;
    tsr_grid grid;
    for (int axis = 0; axis < BOX_RANK; axis++) {
        grid.extents[axis] = kernel_extent(program->exprs, kernel, axis)->max;
        grid.grains[axis] = kernel->grains[axis];
    }
    tsr_choose_parts(&grid, grid.extents[TSR_ROWS] < kernel->few_rows, program->threads,
                     kernel->nest.is_ordered ? 0 : step->cycles);
    for (int axis = 0; axis < BOX_RANK; axis++)
        step->parts[axis] = grid.parts[axis];
}

static double count_operations(const Nest *nest) {
    double operations = 0;
    for (int i = 0; i < nest->statements.count; i++)
        operations += nest->statements.at[i].kind == STATEMENT_MAP ||
                      nest->statements.at[i].kind == STATEMENT_REDUCE;
    return operations;
}

void schedule_step(Step *step, const Program *program) {
    Kernel *kernel = step->kernel;
    const Nest *nest = &kernel->nest;
    int lanes = program->target->lanes;
    double elements = nest_points(nest);
    for (int i = 0; i < nest->reduce_axes.count; i++)
        elements *= (double)nest->reduce_axes.at[i]->limit->max;
    for (int i = 0; i < step->buffers.count; i++) {
        const Type *type = &step->buffers.at[i]->type;
        double whole = (double)type_max_bytes(type);
        bool is_tiled = kernel->routine && !kernel->parameters.at[i].is_written;
        step->bytes += is_tiled ? whole : fmin(whole, elements * (double)dtype_size(type->dtype));
        if (is_tiled && step->buffers.at[i]->space == SPACE_WEIGHTS)
            step->fixed_cycles += whole / BYTES_IN_A_CYCLE;
    }
    step->cycles += elements * choose_vector_axis(program->ctx, kernel, lanes) +
                    kernel->flops / (2 * lanes) + step->bytes / BYTES_IN_A_CYCLE;
    if (kernel->routine)
        step->cycles +=
            elements / (double)nest->axes.at[TSR_COLUMNS]->limit->max * CYCLES_TO_START_A_ROW;
    order_loops(program->ctx, kernel, program->target);
    choose_parts(step, program);
    if (!kernel->routine)
        kernel->flops = elements * count_operations(nest);
}
