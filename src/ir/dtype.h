/* Element types, and single elements of them. */
#ifndef IR_DTYPE_H
#define IR_DTYPE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The numbers are ONNX's, and the bundle's. */
typedef enum DType {
    DTYPE_NONE = 0,
    DTYPE_F32 = 1,
    DTYPE_U8 = 2,
    DTYPE_I8 = 3,
    DTYPE_U16 = 4,
    DTYPE_I16 = 5,
    DTYPE_I32 = 6,
    DTYPE_I64 = 7,
    DTYPE_BOOL = 9,
    DTYPE_F16 = 10,
    DTYPE_F64 = 11,
    DTYPE_U32 = 12,
    DTYPE_U64 = 13,
    DTYPE_BF16 = 16,
    DTYPE_END
} DType;

/* Bits, so that a set of them can say what an operation takes. */
typedef enum DTypeClass {
    CLASS_FLOAT = 1,
    CLASS_SIGNED = 2,
    CLASS_UNSIGNED = 4,
    CLASS_BOOL = 8,
    CLASS_INTEGER = CLASS_SIGNED | CLASS_UNSIGNED,
    CLASS_NUMBER = CLASS_FLOAT | CLASS_INTEGER,
    CLASS_ANY = CLASS_NUMBER | CLASS_BOOL
} DTypeClass;

/* False for a number that names no type of ours. The functions below need a valid type. */
bool dtype_is_valid(int64_t number);
/* "float32", "int64", "bool": NumPy's names. */
const char *dtype_name(DType dtype);
/* DTYPE_NONE for an unknown name. */
DType dtype_from_name(const char *name);
size_t dtype_size(DType dtype);
bool dtype_is(DType dtype, DTypeClass classes);

/* One element, widened without loss: floats in `f`, the rest in `i` (uint64 by its bits). */
typedef union Scalar {
    double f;
    int64_t i;
} Scalar;

/* `data` need not be aligned. A store rounds floats to nearest even, and wraps integers. */
Scalar scalar_load(DType dtype, const void *data, size_t index);
void scalar_store(DType dtype, void *data, size_t index, Scalar value);
/* What a cast does: a float to an integer truncates and saturates, with NaN as 0; integers wrap;
 * anything but zero is true. */
Scalar scalar_convert(Scalar value, DType from, DType to);
/* Minus and plus infinity for floats. */
Scalar scalar_lowest(DType dtype);
Scalar scalar_highest(DType dtype);

#endif
