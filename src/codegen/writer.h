/* Indented C text, and the pieces of it that every part of a bundle needs. */
#ifndef CODEGEN_WRITER_H
#define CODEGEN_WRITER_H

#include "loop/program.h"

typedef struct Writer {
    Text text;
    const Program *program;
    const char *sizes; /* the C array that holds the program's symbols */
    int depth;
} Writer;

Writer writer_start(const Program *program, const char *sizes);
/* One line. A line that ends in '{' indents those after it, and one that starts with '}' ends that.
 */
void write_line(Writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);
void write_blank(Writer *writer);

const char *c_format(const Writer *writer, const char *format, ...) PRINTF_LIKE(2, 3);
const char *c_index(const Writer *writer, const Expr *index);
/* "a, b, c" */
const char *c_indices(const Writer *writer, const Expr *const *indices, int count);
const char *c_string(const Writer *writer, const char *string);
const char *c_capitals(const Writer *writer, const char *name);
/* The type of an element in memory. */
const char *c_stored_type(DType dtype);

#endif
