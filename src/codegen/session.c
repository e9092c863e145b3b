/* The typed wrapper. A session is a tsb_call under the bundle's own name. */
#include "codegen/parts.h"

const char *c_infer_parameters(const Writer *writer, const char *name) {
    const Program *program = writer->program;
    Text list = {.ctx = writer->text.ctx};
    text_printf(&list, "%s_session *session", name);
    for (int i = 0; i < program->inputs.count; i++)
        text_printf(&list, ", const %s *input%d", c_stored_type(program->inputs.at[i]->type.dtype),
                    i);
    for (int i = 0; i < program->outputs.count; i++)
        text_printf(&list, ", %s *output%d", c_stored_type(program->outputs.at[i]->type.dtype), i);
    return text_string(&list);
}

static void write_open(Writer *writer, const char *name) {
    write_line(
        writer,
        "tsb_status %s_open(%s_session **session, const char *weights_path, size_t threads) {",
        name, name);
    write_line(writer, "if (!session)");
    write_line(writer, "    return TSB_BAD_CALL;");
    write_line(writer, "tsb_call *call;");
    write_line(writer,
               "const tsb_status status = tsr_session_open(&call, &model, weights_path, threads);");
    if (writer->program->threads > 1) {
        write_line(writer, "if (call && (call->pool = tsr_pool_create(call->threads)))");
        write_line(writer, "    call->parallel_for = tsr_pool_run;");
    }
    write_line(writer, "*session = (%s_session *)call;", name);
    write_line(writer, "return status;");
    write_line(writer, "}");
    write_blank(writer);
}

static void write_tensors(Writer *writer, const char *role, int count) {
    write_line(writer, "const tsb_tensor %s_tensors[] = {", role);
    for (int i = 0; i < count; i++)
        write_line(writer, "{(void *)%s%d, NULL, NULL},", role, i);
    if (count == 0)
        write_line(writer, "{NULL, NULL, NULL},");
    write_line(writer, "};");
}

static void write_infer(Writer *writer, const char *name) {
    write_line(writer, "tsb_status %s_infer(%s) {", name, c_infer_parameters(writer, name));
    write_tensors(writer, "input", writer->program->inputs.count);
    write_tensors(writer, "output", writer->program->outputs.count);
    write_line(
        writer,
        "return tsr_session_run((tsb_call *)session, &model, input_tensors, output_tensors);");
    write_line(writer, "}");
    write_blank(writer);
}

void write_session(Writer *writer, const char *name) {
    write_line(writer, "#ifndef TSB_NO_SESSION");
    write_open(writer, name);
    write_infer(writer, name);
    write_line(writer, "void %s_close(%s_session *session) {", name, name);
    if (writer->program->threads > 1) {
        write_line(writer, "if (session)");
        write_line(writer, "    tsr_pool_destroy(((tsb_call *)session)->pool);");
    }
    write_line(writer, "tsr_session_close((tsb_call *)session);");
    write_line(writer, "}");
    write_line(writer, "#endif");
}
