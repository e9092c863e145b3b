#include <inttypes.h>

#include "codegen/parts.h"

static const char *size_list(const Writer *writer, const Shape *shape, bool largest) {
    if (shape->rank == 0)
        return "NULL";
    Text list = {.ctx = writer->text.ctx};
    for (int axis = 0; axis < shape->rank; axis++)
        text_printf(&list, "%s%" PRId64, axis ? ", " : "",
                    largest ? shape->dims[axis]->max : shape->dims[axis]->min);
    return c_format(writer, "(const int64_t[]){%s}", text_string(&list));
}

/* Each list ends in NULL, since C has no empty arrays. */
static void write_ports(Writer *writer, const char *list, const BufferList *ports) {
    write_line(writer, "static const tsb_port *const %s[] = {", list);
    for (int i = 0; i < ports->count; i++) {
        const Type *type = &ports->at[i]->type;
        write_line(writer, "&(const tsb_port){%s, TSB_%s, %d, %s, %s},",
                   c_string(writer, ports->at[i]->name),
                   c_capitals(writer, dtype_name(type->dtype)), type->shape.rank,
                   size_list(writer, &type->shape, false), size_list(writer, &type->shape, true));
    }
    write_line(writer, "NULL,");
    write_line(writer, "};");
    write_blank(writer);
}

static void write_kernel_list(Writer *writer) {
    write_line(writer, "static const tsb_kernel *const kernels[] = {");
    for (int i = 0; i < writer->program->steps.count; i++) {
        const Step *step = &writer->program->steps.at[i];
        write_line(writer, "&(const tsb_kernel){%s, \"%s\", %.0f.0, %.0f.0},",
                   c_string(writer, step->name), step->kernel->kind, step->kernel->flops,
                   step->bytes);
    }
    write_line(writer, "NULL,");
    write_line(writer, "};");
    write_blank(writer);
}

void write_descriptor(Writer *writer, const char *name, uint64_t weights_identifier) {
    const Program *program = writer->program;
    const char *capitals = c_capitals(writer, name);
    write_ports(writer, "inputs", &program->inputs);
    write_ports(writer, "outputs", &program->outputs);
    write_kernel_list(writer);
    write_line(writer, "static tsb_status weights_match(const void *weights, size_t bytes) {");
    write_line(writer,
               "return tsr_check_weights(weights, bytes, %s_WEIGHTS_BYTES, 0x%016" PRIx64 "u);",
               capitals, weights_identifier);
    write_line(writer, "}");
    write_blank(writer);
    write_line(writer, "static const tsb_model model = {");
    write_line(writer, "TSB_VERSION, \"%s\", \"%s\",", name, program->target->name);
    write_line(writer, "%d, %d, %d, inputs, outputs, kernels,", program->inputs.count,
               program->outputs.count, program->steps.count);
    write_line(writer, "%s_ARENA_BYTES, %s_WEIGHTS_BYTES, %s_MAX_THREADS,", capitals, capitals,
               capitals);
    write_line(writer, "weights_match, %s_run,", name);
    write_line(writer, "};");
    write_blank(writer);
    write_line(writer, "const tsb_model *%s_model(void) {", name);
    write_line(writer, "return &model;");
    write_line(writer, "}");
    write_blank(writer);
    write_line(writer, "const char *%s_status_text(tsb_status status) {", name);
    write_line(writer, "return tsr_status_text(status);");
    write_line(writer, "}");
    write_blank(writer);
}
