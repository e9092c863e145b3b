/* Shape arithmetic on symbolic sizes. */
#ifndef IR_SHAPE_VALUES_H
#define IR_SHAPE_VALUES_H

#include "ir/graph.h"

/* The elements of a value that is a short int64 list or scalar, as expressions; false unless all of
 * them follow from sizes and constants by moving, comparing and integer arithmetic. It looks at a
 * bounded number of nodes. */
bool value_as_sizes(const Value *value, Shape *elements);
/* One of those elements, whether or not the others are known; otherwise NULL. */
const Expr *value_size_at(const Value *value, int position);
/* The same, with `measure` to give the elements that follow from nothing known. */
typedef const Expr *ElementMeasurer(void *data, const Value *value, int64_t position);
const Expr *value_size_with(const Value *value, int position, ElementMeasurer *measure, void *data);
/* A new constant, if the value is computed from symbolic sizes but its elements do not depend on
 * them; otherwise the value itself. */
Value *value_if_static_sizes(Value *value);

#endif
