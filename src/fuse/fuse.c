#include "fuse/fuse.h"

#include "base/integer.h"
#include "fuse/builder.h"

static Buffer *add_buffer(Program *program, Space space, const Type *type) {
    Buffer *buffer = NEW(program->ctx, Buffer);
    *buffer = (Buffer){.id = program->buffers.count, .space = space, .type = *type};
    VEC_PUSH(program->ctx, program->buffers, buffer);
    return buffer;
}

Buffer *fuser_buffer(Fuser *fuser, const Value *value) {
    Buffer **buffer = &fuser->buffers[value->id];
    if (!*buffer) {
        *buffer = add_buffer(fuser->program, value->is_constant ? SPACE_WEIGHTS : SPACE_ARENA,
                             &value->type);
        (*buffer)->constant = value->is_constant ? value : NULL;
    }
    return *buffer;
}

static void add_ports(Fuser *fuser, const NodeList *nodes, Space space, BufferList *ports) {
    for (int i = 0; i < nodes->count; i++) {
        const Node *node = nodes->at[i];
        const Value *value = space == SPACE_INPUT ? node->results : node->inputs[0];
        Buffer *buffer = add_buffer(fuser->program, space, &value->type);
        buffer->name = node->attrs.port.name;
        buffer->offset = i;
        VEC_PUSH(fuser->ctx, *ports, buffer);
        if (!fuser->buffers[value->id] && !value->is_constant)
            fuser->buffers[value->id] = buffer;
    }
}

static void find_symbols(Program *program) {
    for (int i = 0; i < program->inputs.count; i++) {
        const Shape *shape = &program->inputs.at[i]->type.shape;
        for (int axis = 0; axis < shape->rank; axis++) {
            bool is_new = shape->dims[axis]->kind == EXPR_SYMBOL;
            for (int j = 0; j < program->symbols.count; j++)
                is_new &= program->symbols.at[j] != shape->dims[axis];
            if (is_new)
                VEC_PUSH(program->ctx, program->symbols, shape->dims[axis]);
        }
    }
}

/* Moves each buffer's fixed offset out of a plain nest, so that the pieces of a concat or a split
 * can share their code. */
static void rebase_buffers(Builder *builder) {
    Step *step = &builder->step;
    Nest *nest = &builder->kernel->nest;
    for (int parameter = 0; parameter < step->buffers.count; parameter++) {
        int64_t first = INT64_MAX;
        for (Statement *s = nest->statements.at; s < nest->statements.at + nest->statements.count;
             s++)
            if (statement_touches_memory(s) && s->parameter == parameter)
                first = min_i64(first, max_i64(s->index->min, 0));
        for (Statement *s = nest->statements.at; s < nest->statements.at + nest->statements.count;
             s++)
            if (statement_touches_memory(s) && s->parameter == parameter)
                s->index = expr_addi(s->index, -first);
        step->starts[parameter] =
            first * (int64_t)dtype_size(step->buffers.at[parameter]->type.dtype);
    }
}

static void finish_step(Builder *builder) {
    Program *program = builder->fuser->program;
    builder->step.starts = NEW_ARRAY(builder->ctx, int64_t, builder->step.buffers.count);
    if (!builder->kernel->routine) {
        simplify_axes(builder->ctx, &builder->kernel->nest);
        rebase_buffers(builder);
    }
    schedule_step(&builder->step, program);
    VEC_PUSH(builder->ctx, program->steps, builder->step);
}

static void add_anchored_step(Fuser *fuser, const Epilogue *epilogue) {
    const Node *anchor = epilogue->at[0]->node;
    Builder builder = builder_start(fuser, "reduce", anchor->origin, VEC_LAST(*epilogue));
    Shape index = is_tile_op(anchor->op) ? build_tile_call(&builder, anchor)
                                         : builder_span(&builder, &anchor->results->type.shape);
    builder_store_epilogue(&builder, epilogue, &index);
    finish_step(&builder);
}

static void add_map_step(Fuser *fuser, const Value *value) {
    Builder builder = builder_start(fuser, "map", value->node->origin, value);
    Shape index = builder_span(&builder, &value->type.shape);
    builder_store(&builder, builder_compute(&builder, value, index), value, index);
    finish_step(&builder);
}

/* Writes an operand into the assembly or the output that takes it. */
static void add_piece_step(Fuser *fuser, const Node *taker, int operand, Buffer *output) {
    const Value *value = taker->inputs[operand];
    if (value_max_elements(value) == 0)
        return;
    const char *name = output ? output->name : taker->origin;
    Builder builder = builder_start(fuser, "map", name, NULL);
    Shape index = builder_span(&builder, &value->type.shape);
    if (output)
        builder_store_buffer(&builder, builder_compute(&builder, value, index), output, &index);
    else if (taker->op == OP_SCATTER && operand == 2)
        builder_scatter(&builder, taker, &index);
    else
        builder_store(&builder, builder_compute(&builder, value, index), taker->results,
                      index_in_assembly(fuser, taker, operand, index));
    finish_step(&builder);
}

static void add_steps(Fuser *fuser, const Node *node) {
    const Value *value = node->results;
    const Fate *fate = fate_of(&fuser->partition, value);
    if (!fate->is_stored || value->is_constant || value_max_elements(value) == 0)
        return;
    if (fate->epilogue) {
        add_anchored_step(fuser, fate->epilogue);
    } else if (is_assembly(node->op)) {
        for (int i = 0; i < node->input_count; i++)
            if (!fate_of(&fuser->partition, node->inputs[i])->is_in_user &&
                !(node->op == OP_SCATTER && i == 1))
                add_piece_step(fuser, node, i, NULL);
    } else {
        add_map_step(fuser, value);
    }
}

Program *fuse_graph(Graph *graph, const Target *target, int threads) {
    Context *ctx = graph->ctx;
    Program *program = NEW(ctx, Program);
    *program = (Program){.ctx = ctx, .exprs = graph->exprs, .target = target, .threads = threads};
    Fuser fuser = {ctx, partition_graph(graph, target), program,
                   NEW_ARRAY(ctx, Buffer *, graph->value_count),
                   NEW_ARRAY(ctx, const Expr **, graph->value_count)};
    add_ports(&fuser, &graph->inputs, SPACE_INPUT, &program->inputs);
    add_ports(&fuser, &graph->outputs, SPACE_OUTPUT, &program->outputs);
    find_symbols(program);
    for (int i = 0; i < graph->nodes.count; i++)
        if (!op_info(graph->nodes.at[i]->op)->is_port)
            add_steps(&fuser, graph->nodes.at[i]);
    /* An output that is an input, a constant or listed twice is a copy. */
    for (int i = 0; i < graph->outputs.count; i++)
        if (fuser.buffers[graph->outputs.at[i]->inputs[0]->id] != program->outputs.at[i])
            add_piece_step(&fuser, graph->outputs.at[i], 0, program->outputs.at[i]);
    return program;
}
