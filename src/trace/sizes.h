/* Sizes that may change from call to call. What the code decides by them is decided by the example
 * call, and the graph requires that it holds in every other. */
#ifndef TRACE_SIZES_H
#define TRACE_SIZES_H

#include "trace/trace.h"

const Expr *trace_dimension(Trace *trace, const char *name, int64_t min, int64_t max,
                            int64_t example);
/* Returns false for a size that depends on the data. */
bool trace_example(const Trace *trace, const Expr *size, int64_t *example);
/* These fail for what depends on the data. */
bool trace_is_at_most(Trace *trace, const Expr *a, const Expr *b);
int64_t trace_fix(Trace *trace, const Expr *size);
/* Fails if the example call would fail a check that has been added since the graph had `first`
 * nodes. */
void trace_check_example(const Trace *trace, int first);

#endif
