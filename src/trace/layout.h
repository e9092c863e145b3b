/* Where a tensor's elements lie in its storage. */
#ifndef TRACE_LAYOUT_H
#define TRACE_LAYOUT_H

#include "trace/trace.h"

/* Dense, with the axes in the order of those of `like`, which may be NULL. */
Layout layout_dense(ExprPool *exprs, const Shape *sizes, const Layout *like);
/* The axes by their strides, the longest first. */
Ints layout_order(const Layout *layout);
/* Whether an axis repeats its elements, with a stride of 0. */
bool layout_is_expanded(const Layout *layout);
bool layout_is_contiguous(const Layout *layout);
bool layout_equal(const Layout *a, const Layout *b);
/* False only if they provably share no element. */
bool layouts_overlap(const Layout *a, const Layout *b);
/* The same elements in the same order, with other sizes. Returns false if no strides can say that.
 */
bool layout_reshape(const Layout *from, const Shape *sizes, Layout *to);

#endif
