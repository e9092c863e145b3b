/* The outputs of a Loop or a Scan that gain a row in each turn. */
#ifndef ONNX_STACK_H
#define ONNX_STACK_H

#include "ir/control.h"

typedef struct Stack {
    int position;                 /* among the loop's values */
    int size_positions[MAX_RANK]; /* of the sizes that only the loop knows; otherwise -1 */
} Stack;

/* Inside the loop: has it carry room for `rows` rows, and writes this turn's at `index`. */
Stack stack_row(Loop *loop, ValueList *next, Value *row, const Expr *rows, const Expr *index);
/* After the loop: the first `count` rows. */
Value *stack_result(const Stack *stack, Value *const *results, const Expr *count);
/* Inside the loop: carries a size out of it, and returns its position. It is 0 before any turn. */
int carry_size_out(Loop *loop, ValueList *next, const Expr *size);

#endif
