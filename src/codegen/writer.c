#include "codegen/writer.h"

#include <string.h>

Writer writer_start(const Program *program, const char *sizes) {
    return (Writer){.text = {.ctx = program->ctx}, .program = program, .sizes = sizes};
}

void write_line(Writer *writer, const char *format, ...) {
    writer->depth -= format[0] == '}';
    text_printf(&writer->text, "%*s", 4 * writer->depth, "");
    va_list args;
    va_start(args, format);
    text_vprintf(&writer->text, format, args);
    va_end(args);
    text_puts(&writer->text, "\n");
    writer->depth += format[strlen(format) - 1] == '{';
}

void write_blank(Writer *writer) {
    text_puts(&writer->text, "\n");
}

const char *c_format(const Writer *writer, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *string = context_vformat(writer->text.ctx, format, args);
    va_end(args);
    return string;
}

const char *c_index(const Writer *writer, const Expr *index) {
    const ExprList *symbols = &writer->program->symbols;
    for (int i = 0; i < symbols->count; i++) {
        const Expr *symbol = symbols->at[i];
        if (expr_uses(index, symbol))
            index = expr_substitute(index, symbol,
                                    expr_symbol(symbol->pool,
                                                c_format(writer, "%s[%d]", writer->sizes, i),
                                                symbol->min, symbol->max));
    }
    return expr_string(index);
}

const char *c_indices(const Writer *writer, const Expr *const *indices, int count) {
    Text list = {.ctx = writer->text.ctx};
    for (int i = 0; i < count; i++)
        text_printf(&list, "%s%s", i ? ", " : "", c_index(writer, indices[i]));
    return text_string(&list);
}

const char *c_string(const Writer *writer, const char *string) {
    Text literal = {.ctx = writer->text.ctx};
    text_c_string(&literal, string);
    return text_string(&literal);
}

const char *c_capitals(const Writer *writer, const char *name) {
    char *capitals = context_strdup(writer->text.ctx, name);
    for (char *c = capitals; *c; c++)
        if (*c >= 'a' && *c <= 'z')
            *c = (char)(*c - 'a' + 'A');
    return capitals;
}

const char *c_stored_type(DType dtype) {
    static const char *const names[DTYPE_END] = {
        [DTYPE_F32] = "float",     [DTYPE_F64] = "double",   [DTYPE_F16] = "uint16_t",
        [DTYPE_BF16] = "uint16_t", [DTYPE_I8] = "int8_t",    [DTYPE_I16] = "int16_t",
        [DTYPE_I32] = "int32_t",   [DTYPE_I64] = "int64_t",  [DTYPE_U8] = "uint8_t",
        [DTYPE_U16] = "uint16_t",  [DTYPE_U32] = "uint32_t", [DTYPE_U64] = "uint64_t",
        [DTYPE_BOOL] = "uint8_t"};
    return names[dtype];
}
