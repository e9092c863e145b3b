/* An argument with any strides, as a view of a dense input. */
#ifndef TRACE_ARGUMENT_H
#define TRACE_ARGUMENT_H

#include "trace/trace.h"

/* Adds the input, and returns the view. Fails, as unsupported, for axes that interleave. */
Value *build_strided_input(Trace *trace, const char *name, DType dtype, const Layout *layout);

#endif
