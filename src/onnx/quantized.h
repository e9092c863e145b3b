/* What the quantised operators share. A code stands for (code - zero) * scale. */
#ifndef ONNX_QUANTIZED_H
#define ONNX_QUANTIZED_H

#include "onnx/operator.h"

/* Both broadcast onto the codes. The scale is float32, and the zero point has the codes' type. */
typedef struct Coding {
    Value *scale, *zero;
} Coding;

typedef struct Quantized {
    Value *codes;
    Coding coding;
} Quantized;

/* An input of int8 or uint8. */
Value *call_codes_input(Call *call, int index);
/* A rank-0 zero if it is absent. */
Value *call_zero_input(Call *call, int index, DType dtype);
Value *call_scale_input(Call *call, int index);
/* One scale for a whole tensor, and an 8-bit zero point in the next input. */
Coding call_tensor_coding(Call *call, int index, DType default_dtype);
/* The coding of one matrix in the stack that is input `stack`. Inputs `index` and the next have a
 * scale and a zero point for each matrix, or for each of its columns. */
Coding call_stacked_coding(Call *call, int index, int stack, const Expr *matrix);
/* Codes, their one scale and their one zero point, in three inputs from `index` on. */
Quantized call_quantized_input(Call *call, int index);

/* A parameter of one element as rank 0, and any other as it is. */
Value *scalar_if_single(Value *parameter);
/* A parameter for the whole of x, or a list with one for each place along its axis. */
Value *spread_along(const Call *call, Value *parameter, const Value *x, int axis);
/* A parameter for each block of `block` places along the axis, repeated to x's shape. */
Value *spread_over_blocks(const Call *call, Value *parameter, const Value *x, int axis,
                          int64_t block);

/* codes - zero, in a signed type that holds it: int32 for codes of up to 16 bits. */
Value *centered(Value *codes, Value *zero);
/* To float32. */
Value *dequantize(Quantized x);
/* The nearest codes for a number of steps from the zero point. NaN gives the lowest code. */
Value *nearest_codes(Value *steps, Value *zero);
Value *quantize(Value *x, Coding coding);
/* To uint8, by the range of x itself. */
Quantized quantize_dynamically(Value *x);
/* a times b as float32, summed exactly. The scales broadcast onto the product. */
Value *dequantized_product(Quantized a, Quantized b);

/* Between [N, spatial..., C] and ONNX's [N, C, spatial...]. */
Value *channels_to_front(const Call *call, Value *x);
Value *channels_to_back(Value *x);

#endif
