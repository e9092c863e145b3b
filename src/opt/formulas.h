/* Reads arithmetic on floats, whichever way it is spelt. */
#ifndef OPT_FORMULAS_H
#define OPT_FORMULAS_H

#include "opt/rules.h"

/* Whether a number in a model is `expected`, but for the rounding of the value's type. */
bool is_about(double number, double expected, const Value *value);
/* The other operand, if the value is `function` of it and a splat; or else NULL. */
Value *beside_number(const Value *value, Function function, double *number);
/* What is behind multiplications and divisions by finite numbers, as far as nothing else reads the
 * values on the way. `factor` is multiplied by them. */
Value *behind_scaling(Value *value, double *factor);

typedef struct Cubic {
    double at[4]; /* by power */
} Cubic;

/* Whether the value is this polynomial of x. */
bool is_polynomial(Value *value, const Value *x, Cubic expected);
bool as_polynomial(Value *value, const Value *x, Cubic *polynomial);

#endif
