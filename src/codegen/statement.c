#include "codegen/statement.h"

#include <math.h>

#include "codegen/spelling.h"

static const Statement *statement_at(const Body *body, int number) {
    return &body->kernel->nest.statements.at[number];
}

static const char *scalar_name(const Body *body, int number) {
    return c_format(body->writer, "v%d", number);
}

static const char *vector_type(DType dtype) {
    return dtype == DTYPE_BOOL ? "vm" : "vf";
}

static const char *as_vector(const Body *body, int number) {
    if (body->is_vector[number])
        return scalar_name(body, number);
    return c_format(body->writer, "%s_splat(v%d)", vector_type(statement_at(body, number)->dtype),
                    number);
}

static void define(const Body *body, int number, const char *value) {
    DType dtype = statement_at(body, number)->dtype;
    write_line(body->writer, "const %s v%d = %s;",
               body->is_vector[number] ? vector_type(dtype) : c_scalar_type(dtype), number, value);
}

static const char *lane_count(const Body *body) {
    return body->lanes_in_use ? body->lanes_in_use : "TSR_LANES";
}

static const char *element(const Body *body, const Statement *access, const Expr *index) {
    return c_format(body->writer, "p%d[%s]", access->parameter, c_index(body->writer, index));
}

static const char *element_in_lane(const Body *body, const Statement *access) {
    const Program *program = body->writer->program;
    const Expr *axis = body->kernel->schedule.vector_axis;
    const Expr *lane = expr_variable("lane", expr_const(program->exprs, program->target->lanes));
    return element(body, access, expr_substitute(access->index, axis, expr_add(axis, lane)));
}

static LaneAccess access_of(const Body *body, const Statement *access) {
    return index_access(access->index, body->kernel->schedule.vector_axis,
                        body->writer->program->target->lanes);
}

static const char *vector_load(const Body *body, DType dtype, const char *address, bool is_whole) {
    if (dtype == DTYPE_BOOL)
        return c_format(body->writer, "vm_load(%s, %s)", address, lane_count(body));
    if (is_whole || !body->lanes_in_use)
        return c_format(body->writer, "vf_load(%s)", address);
    return c_format(body->writer, "vf_load_part(%s, vf_first(%s))", address, body->lanes_in_use);
}

static void write_vector_store(const Body *body, DType dtype, const char *address,
                               const char *value, bool is_whole) {
    if (dtype == DTYPE_BOOL)
        write_line(body->writer, "vm_store(%s, %s, %s);", address, value, lane_count(body));
    else if (is_whole || !body->lanes_in_use)
        write_line(body->writer, "vf_store(%s, %s);", address, value);
    else
        write_line(body->writer, "vf_store_part(%s, %s, vf_first(%s));", address, value,
                   body->lanes_in_use);
}

/* Declares an array with an element for each lane, and returns its name. */
static const char *declare_lanes(const Body *body, DType dtype, int number, int operand) {
    const char *name = c_format(body->writer, "lanes%d_%d", number, operand);
    write_line(body->writer, "%s %s[TSR_LANES]%s;", c_stored_type(dtype), name,
               body->lanes_in_use ? " = {0}" : "");
    return name;
}

static void write_for_each_lane(const Body *body, const char *to, const char *from) {
    if (!body->lanes_in_use)
        write_line(body->writer, "TSR_UNROLL");
    write_line(body->writer, "for (tsr_index lane = 0; lane < %s; lane++)", lane_count(body));
    write_line(body->writer, "    %s = %s;", to, from);
}

static const char *in_lane(const Body *body, const char *lanes) {
    return c_format(body->writer, "%s[lane]", lanes);
}

static const char *spill(const Body *body, int number, int operand) {
    int source = statement_at(body, number)->operands[operand];
    DType dtype = statement_at(body, source)->dtype;
    const char *lanes = declare_lanes(body, dtype, number, operand);
    write_vector_store(body, dtype, lanes, as_vector(body, source), true);
    return in_lane(body, lanes);
}

static const char *from_lanes(const Body *body, int number, const char *value_in_lane) {
    const Statement *s = statement_at(body, number);
    const char *lanes = declare_lanes(body, s->dtype, number, s->operand_count);
    write_for_each_lane(body, in_lane(body, lanes), value_in_lane);
    return vector_load(body, s->dtype, lanes, true);
}

static const char *load(const Body *body, int number) {
    const Statement *s = statement_at(body, number);
    const char *first = element(body, s, s->index);
    if (!body->is_vector[number])
        return c_loaded(body->writer, s->dtype, first);
    switch (access_of(body, s)) {
    case ACCESS_SAME: return c_format(body->writer, "%s_splat(%s)", vector_type(s->dtype), first);
    case ACCESS_NEXT:
        return vector_load(body, s->dtype, c_format(body->writer, "&%s", first), false);
    default: return from_lanes(body, number, element_in_lane(body, s));
    }
}

static void write_store(const Body *body, int number) {
    const Statement *s = statement_at(body, number);
    const char *first = element(body, s, s->index);
    if (!body->is_vector[number])
        write_line(body->writer, "%s = %s;", first,
                   c_stored(body->writer, s->dtype, scalar_name(body, s->operands[0])));
    else if (access_of(body, s) == ACCESS_NEXT)
        write_vector_store(body, s->dtype, c_format(body->writer, "&%s", first),
                           as_vector(body, s->operands[0]), false);
    else
        write_for_each_lane(body, element_in_lane(body, s), spill(body, number, 0));
}

/* Against a number, one instruction gives the extreme and still lets a NaN through. */
static const char *clamp(const Body *body, const Statement *s) {
    if (s->dtype != DTYPE_F32 || (s->function != FN_MIN && s->function != FN_MAX))
        return NULL;
    for (int i = 0; i < 2; i++) {
        const Statement *bound = statement_at(body, s->operands[i]);
        if (bound->kind == STATEMENT_CONSTANT && !isnan(bound->constant.f))
            return c_format(body->writer, "vf_%s(%s, %s)",
                            s->function == FN_MIN ? "smaller" : "larger",
                            as_vector(body, s->operands[i]), as_vector(body, s->operands[1 - i]));
    }
    return NULL;
}

static const char *map(const Body *body, int number) {
    const Statement *s = statement_at(body, number);
    bool is_vector = body->is_vector[number];
    Application call = {s->function, statement_at(body, s->operands[s->operand_count - 1])->dtype,
                        s->dtype};
    for (int i = 0; i < s->operand_count; i++)
        call.operands[i] = (is_vector ? as_vector : scalar_name)(body, s->operands[i]);
    if (!is_vector)
        return c_scalar_call(body->writer, &call);
    const char *result = clamp(body, s);
    result = result ? result : c_vector_call(body->writer, &call);
    if (result)
        return result;
    for (int i = 0; i < s->operand_count; i++)
        call.operands[i] = spill(body, number, i);
    return from_lanes(body, number, c_scalar_call(body->writer, &call));
}

static void write_scan(const Body *body, int number) {
    bool excludes = statement_at(body, number)->excludes;
    if (!excludes)
        write_reduce_step(body, number);
    define(body, number, "partial");
    if (excludes)
        write_reduce_step(body, number);
}

void write_statement(const Body *body, int number) {
    static const char tile[] = "tile[(row - row_begin) * tile_stride + (column - column_begin)]";
    Writer *writer = body->writer;
    const Statement *s = statement_at(body, number);
    switch (s->kind) {
    case STATEMENT_CONSTANT: define(body, number, c_constant(writer, s->dtype, s->constant)); break;
    case STATEMENT_INDEX: define(body, number, c_index(writer, s->index)); break;
    case STATEMENT_SEED: /* it follows the sizes */
        define(body, number,
               c_format(writer, "(uint64_t)work->sizes[%d]", writer->program->symbols.count));
        break;
    case STATEMENT_RELOAD:
    case STATEMENT_LOAD: define(body, number, load(body, number)); break;
    case STATEMENT_MAP: define(body, number, map(body, number)); break;
    case STATEMENT_SCAN: write_scan(body, number); break;
    case STATEMENT_TILE:
        define(body, number,
               body->is_vector[number] ? c_format(writer, "vf_load(&%s)", tile) : tile);
        break;
    case STATEMENT_BIND:
        write_line(writer, "const tsr_index %s = tsr_checked_index(work, v%d, %s);",
                   s->symbol->name, s->operands[0], c_index(writer, s->index));
        write_line(writer, "(void)%s;", s->symbol->name); /* a splat is read without it */
        break;
    default: write_store(body, number); break;
    }
}

/* Whether the vectors run along the reduced axis, so that their lanes must be joined at the end. */
static bool reduces_lanes(const Body *body) {
    return body->kernel->schedule.vector_axis == VEC_LAST(body->kernel->nest.reduce_axes);
}

static bool sums_vectors(const Body *body, int number) {
    return body->is_vector[number] || reduces_lanes(body);
}

static const char *identity(const Body *body, int number) {
    const Statement *s = statement_at(body, number);
    const char *constant = c_constant(body->writer, s->dtype, s->constant);
    return sums_vectors(body, number)
               ? c_format(body->writer, "%s_splat(%s)", vector_type(s->dtype), constant)
               : constant;
}

void write_reduce_start(const Body *body, int number) {
    DType dtype = statement_at(body, number)->dtype;
    write_line(body->writer, "%s partial = %s;",
               (sums_vectors(body, number) ? vector_type : c_scalar_type)(dtype),
               identity(body, number));
}

void write_reduce_step(const Body *body, int number) {
    const Statement *s = statement_at(body, number);
    bool is_vector = sums_vectors(body, number);
    const char *next = (is_vector ? as_vector : scalar_name)(body, s->operands[0]);
    if (reduces_lanes(body) && body->lanes_in_use)
        next = c_format(body->writer, "vf_select(vm_from_part(vf_first(%s)), %s, %s)",
                        body->lanes_in_use, next, identity(body, number));
    const Application call = {s->function, s->dtype, s->dtype, {"partial", next}};
    write_line(body->writer, "partial = %s;",
               (is_vector ? c_vector_call : c_scalar_call)(body->writer, &call));
}

void write_reduce_end(const Body *body, int number) {
    static const char *const joins[FN_END] = {
        [FN_ADD] = "sum", [FN_MUL] = "product", [FN_MIN] = "min", [FN_MAX] = "max"};
    const char *join = joins[statement_at(body, number)->function];
    define(body, number,
           reduces_lanes(body) ? c_format(body->writer, "vf_%s_lanes(partial)", join) : "partial");
}
