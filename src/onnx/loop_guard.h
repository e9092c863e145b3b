/* What is the same in every turn runs once, before its loop. If that work can fail, and the loop
 * may have no turn, both go in a branch: the guard. */
#ifndef ONNX_LOOP_GUARD_H
#define ONNX_LOOP_GUARD_H

#include "ir/control.h"

/* Inside the loop: whether what has left it so far needs a guard. */
bool loop_needs_guard(const Loop *loop);
/* Before the loop. `condition` is that of its first turn, and may be NULL. */
Node *guard_begin(Graph *graph, const Expr *turns, Value *condition);
/* The loop's results, or else its initial values. Those made inside the guard must be zeros. */
Value **guard_end(Node *guard, const Loop *loop, Value *const *results);

#endif
