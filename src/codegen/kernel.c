#include "codegen/parts.h"
#include "codegen/spelling.h"

static const char *element_type(const Writer *writer, const Kernel *kernel, int number) {
    const Parameter *parameter = &kernel->parameters.at[number];
    return c_format(writer, "%s%s", parameter->is_written ? "" : "const ",
                    c_stored_type(parameter->dtype));
}

static bool has_epilogue(const Kernel *kernel) {
    return kernel->routine && kernel->nest.statements.count > 0;
}

static void write_parameters(Writer *writer, const Kernel *kernel) {
    for (int parameter = 0; parameter < kernel->parameters.count; parameter++) {
        bool is_used = false;
        for (int i = 0; i < kernel->nest.statements.count; i++) {
            const Statement *s = &kernel->nest.statements.at[i];
            is_used |= statement_touches_memory(s) && s->parameter == parameter;
        }
        if (is_used)
            write_line(writer, "%s *const p%d = work->buffers[%d];",
                       element_type(writer, kernel, parameter), parameter, parameter);
    }
}

static const char *argument_value(const Writer *writer, const Kernel *kernel,
                                  const Argument *argument) {
    switch (argument->kind) {
    case ARGUMENT_SIZE: return c_index(writer, argument->value);
    case ARGUMENT_SIZES:
        return c_format(writer, "{%s}",
                        c_indices(writer, argument->values.dims, argument->values.rank));
    case ARGUMENT_FLOAT:
        return c_constant(writer, DTYPE_F32, (Scalar){.f = (float)argument->number});
    default:
        return c_format(writer, "(%s *)work->buffers[%d] + (%s)",
                        element_type(writer, kernel, argument->parameter), argument->parameter,
                        c_index(writer, argument->value));
    }
}

static void write_nest(Writer *writer, const Kernel *kernel, int number) {
    (void)number;
    if (kernel->routine) {
        write_line(writer, "const float *const tile = block->data;");
        write_line(writer, "const tsr_index tile_stride = block->stride;");
    }
    write_parameters(writer, kernel);
    write_loops(writer, kernel);
}

static void write_tile_call(Writer *writer, const Kernel *kernel, int number) {
    write_line(writer, "for (tsr_index batch = box->begin[0]; batch < box->end[0]; batch++) {");
    write_line(writer, "const tsr_%s_args args = {", kernel->routine);
    for (int i = 0; i < kernel->arguments.count; i++)
        write_line(writer, ".%s = %s,", kernel->arguments.at[i].name,
                   argument_value(writer, kernel, &kernel->arguments.at[i]));
    write_line(writer, "};");
    write_line(writer, "tsr_%s(&args, &(const tsr_task){work, box, batch, %s});", kernel->routine,
               has_epilogue(kernel) ? c_format(writer, "epilogue_%d", number) : "NULL");
    write_line(writer, "}");
}

typedef void BodyWriter(Writer *writer, const Kernel *kernel, int number);

/* The body works on copies of the sizes, which no store can be taken to change. */
static void write_body(Writer *writer, BodyWriter *write, const Kernel *kernel, int number) {
    const Program *program = writer->program;
    Writer body = writer_start(program);
    body.depth = writer->depth;
    body.uses_size = NEW_ARRAY(program->ctx, bool, program->symbols.count);
    write(&body, kernel, number);
    for (int i = 0; i < program->symbols.count; i++) {
        if (!body.uses_size[i])
            continue;
        write_line(writer, "const tsr_index size%d = work->sizes[%d];", i, i);
        write_line(writer, "(void)size%d;", i);
    }
    text_puts(&writer->text, text_string(&body.text));
    write_line(writer, "}");
    write_blank(writer);
}

void write_kernel(Writer *writer, const Kernel *kernel, int number) {
    if (has_epilogue(kernel)) {
        write_line(writer, "static void epilogue_%d(tsr_work *work, const tsr_block *block) {",
                   number);
        write_body(writer, write_nest, kernel, number);
    }
    write_line(writer, "static void kernel_%d(tsr_work *work, const tsr_box *box) {", number);
    write_body(writer, kernel->routine ? write_tile_call : write_nest, kernel, number);
}
