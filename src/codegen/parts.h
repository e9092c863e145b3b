/* The parts of a bundle's text. */
#ifndef CODEGEN_PARTS_H
#define CODEGEN_PARTS_H

#include "codegen/writer.h"

/* The loops of a kernel's nest, with every statement outside the loops that it does not need. */
void write_loops(Writer *writer, const Kernel *kernel);
/* The function kernel_NUMBER, and any epilogue. */
void write_kernel(Writer *writer, const Kernel *kernel, int number);
/* Every kernel, once however many steps share it, and NAME_run. */
void write_program(Writer *writer, const char *name);
/* The tsb_model called `model`, and NAME_model. */
void write_descriptor(Writer *writer, const char *name, uint64_t weights_identifier);
/* NAME_open, NAME_infer and NAME_close. */
void write_session(Writer *writer, const char *name);
/* NAME.h, given the text of the calling convention. */
void write_header(Writer *writer, const char *name, const char *convention);

/* The parameters of NAME_infer. */
const char *c_infer_parameters(const Writer *writer, const char *name);

#endif
