/* Writes the statements of a nest, on single elements or on vectors. */
#ifndef CODEGEN_STATEMENT_H
#define CODEGEN_STATEMENT_H

#include "codegen/writer.h"

typedef struct Body {
    Writer *writer;
    const Kernel *kernel;
    const bool *is_vector;    /* for each statement */
    const char *lanes_in_use; /* of a partial vector; NULL in a whole one */
} Body;

/* Any statement but a reduction. */
void write_statement(const Body *body, int number);

/* A reduction: before its loops, inside them, and after them. A scan takes the first. */
void write_reduce_start(const Body *body, int number);
void write_reduce_step(const Body *body, int number);
void write_reduce_end(const Body *body, int number);

#endif
