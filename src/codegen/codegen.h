/* Writes a planned program as the source files of a bundle. */
#ifndef CODEGEN_CODEGEN_H
#define CODEGEN_CODEGEN_H

#include "loop/program.h"

typedef struct SourceFile {
    const char *path; /* in the bundle: "NAME.c", "NAME.h", "CMakeLists.txt", "runtime/conv.c" */
    const char *text;
} SourceFile;

/* NAME.c alone builds the bundle, given the target's flags: it includes the runtime's sources.
 * With -DTSR_SEPARATE it does not, and each runtime source among the files is compiled on its own,
 * with that and the target's vector macro defined. Those depend only on the runtime's headers. */
typedef struct Sources {
    VEC(SourceFile) files;
} Sources;

/* `name` is a C identifier. */
Sources codegen_bundle(const Program *program, const char *name, uint64_t weights_identifier);

#endif
