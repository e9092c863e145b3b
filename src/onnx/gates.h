/* The activation functions of a recurrent layer. */
#ifndef ONNX_GATES_H
#define ONNX_GATES_H

#include "onnx/operator.h"

typedef struct GateFunction {
    const char *name;
    FloatList parameters; /* alpha, then beta */
} GateFunction;

/* `count` functions for each direction, one direction after the other. */
const GateFunction *read_gate_functions(Call *call, const char *const *defaults, int count,
                                        int directions);
Value *apply_gate_function(const Call *call, const GateFunction *function, Value *x);

#endif
