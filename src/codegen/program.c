#include <inttypes.h>

#include "base/map.h"
#include "codegen/parts.h"

/* C compilers take more than linear time over a long function. */
enum {
    STEPS_IN_A_FUNCTION = 64
};

/* Returns the number of each step's kernel. */
static const int *write_kernels(Writer *writer) {
    const Program *program = writer->program;
    int *numbers = NEW_ARRAY(program->ctx, int, program->steps.count);
    Map written = {0};
    writer->sizes = "work->sizes";
    for (int i = 0; i < program->steps.count; i++) {
        const Step *step = &program->steps.at[i];
        Writer trial = writer_start(program, writer->sizes);
        write_kernel(&trial, step->kernel, 0);
        const int *twin = map_get_name(&written, text_string(&trial.text));
        numbers[i] = twin ? *twin : i;
        if (twin)
            continue;
        map_put_name(program->ctx, &written, text_string(&trial.text), &numbers[i]);
        write_line(writer, "/* %s */", c_string(writer, step->name));
        write_kernel(writer, step->kernel, i);
    }
    return numbers;
}

static const char *buffer_list(const Writer *writer, const Step *step) {
    static const char *const spaces[] = {"input", "output", "weights", "arena"};
    Text list = {.ctx = writer->text.ctx};
    for (int i = 0; i < step->buffers.count; i++) {
        const Buffer *buffer = step->buffers.at[i];
        text_printf(&list, "%stsr_%s(frame, %" PRId64 ")", i ? ", " : "", spaces[buffer->space],
                    buffer->offset);
        if (step->starts[i])
            text_printf(&list, " + %" PRId64, step->starts[i]);
    }
    return text_string(&list);
}

static const char *box_numbers(const Writer *writer, const int64_t numbers[BOX_RANK]) {
    return c_format(writer, "{%" PRId64 ", %" PRId64 ", %" PRId64 "}", numbers[0], numbers[1],
                    numbers[2]);
}

static void write_step(Writer *writer, const Step *step, int kernel) {
    const Expr *extents[BOX_RANK];
    for (int axis = 0; axis < BOX_RANK; axis++)
        extents[axis] = kernel_extent(writer->program->exprs, step->kernel, axis);
    write_line(writer, "{");
    write_line(writer, "/* %s */", c_string(writer, step->name));
    write_line(writer, "void *const buffers[] = {%s};", buffer_list(writer, step));
    if (step->parts[0] * step->parts[1] * step->parts[2] == 1) {
        write_line(writer, "tsr_run(frame, kernel_%d, buffers, (const tsr_index[]){%s});", kernel,
                   c_indices(writer, extents, BOX_RANK));
    } else {
        write_line(writer, "const tsr_grid grid = {{%s}, %s, %s};",
                   c_indices(writer, extents, BOX_RANK), box_numbers(writer, step->kernel->grains),
                   box_numbers(writer, step->parts));
        write_line(writer, "tsr_run_parallel(frame, kernel_%d, buffers, &grid);", kernel);
    }
    write_line(writer, "}");
}

static void write_steps(Writer *writer, const int *kernels) {
    const Program *program = writer->program;
    writer->sizes = "frame->sizes";
    for (int first = 0; first < program->steps.count; first += STEPS_IN_A_FUNCTION) {
        write_line(writer, "static void steps_from_%d(tsr_frame *frame) {", first);
        for (int i = first; i < first + STEPS_IN_A_FUNCTION && i < program->steps.count; i++)
            write_step(writer, &program->steps.at[i], kernels[i]);
        write_line(writer, "}");
        write_blank(writer);
    }
}

/* The first input axis of each symbol defines it. The others must then agree. */
static void write_input_sizes(Writer *writer) {
    const Program *program = writer->program;
    write_line(writer, "tsr_index sizes[%d];", program->symbols.count);
    Writer checks = writer_start(program, writer->sizes);
    checks.depth = writer->depth;
    int defined = 0;
    for (int i = 0; i < program->inputs.count; i++) {
        const Shape *shape = &program->inputs.at[i]->type.shape;
        for (int axis = 0; axis < shape->rank; axis++) {
            const char *size = c_format(writer, "tsr_input_size(&model, call, %d, %d)", i, axis);
            if (defined < program->symbols.count &&
                shape->dims[axis] == program->symbols.at[defined]) {
                write_line(writer, "sizes[%d] = %s;", defined++, size);
            } else if (!expr_is_const(shape->dims[axis])) {
                write_line(&checks, "if (%s != %s)", size, c_index(writer, shape->dims[axis]));
                write_line(&checks, "    return TSB_WRONG_SIZES;");
            }
        }
    }
    text_puts(&writer->text, text_string(&checks.text));
}

static void write_output_sizes(Writer *writer) {
    const BufferList *outputs = &writer->program->outputs;
    for (int i = 0; i < outputs->count; i++) {
        const Shape *shape = &outputs->at[i]->type.shape;
        for (int axis = 0; axis < shape->rank; axis++) {
            if (expr_is_const(shape->dims[axis]))
                continue;
            write_line(writer, "if (call->outputs[%d].sizes)", i);
            write_line(writer, "    call->outputs[%d].sizes[%d] = %s;", i, axis,
                       c_index(writer, shape->dims[axis]));
        }
    }
}

static bool program_is_static(const Program *program) {
    return program->symbols.count == 0;
}

void write_program(Writer *writer, const char *name) {
    const Program *program = writer->program;
    write_steps(writer, write_kernels(writer));
    writer->sizes = "sizes";
    write_line(writer, "tsb_status %s_run(const tsb_call *call) {", name);
    write_line(writer, "const tsb_status status = tsr_check_call(&model, call);");
    write_line(writer, "if (status != TSB_OK)");
    write_line(writer, "    return status;");
    if (!program_is_static(program)) {
        write_input_sizes(writer);
        write_output_sizes(writer);
    }
    write_line(writer, "tsr_frame frame = {call, %s, %d, %" PRId64 ", 0, 0};",
               program_is_static(program) ? "NULL" : "sizes", program->threads,
               program->scratch_bytes);
    for (int first = 0; first < program->steps.count; first += STEPS_IN_A_FUNCTION)
        write_line(writer, "steps_from_%d(&frame);", first);
    write_line(writer, "tsr_observe(&frame);");
    write_line(writer, "return frame.bad_index ? TSB_BAD_INDEX : TSB_OK;");
    write_line(writer, "}");
    write_blank(writer);
}
