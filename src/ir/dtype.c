#include "ir/dtype.h"

#include <math.h>
#include <string.h>

typedef struct DTypeInfo {
    const char *name;
    size_t size;
    DTypeClass class;
} DTypeInfo;

static const DTypeInfo dtypes[DTYPE_END] = {
    [DTYPE_F32] = {"float32", 4, CLASS_FLOAT},   [DTYPE_F64] = {"float64", 8, CLASS_FLOAT},
    [DTYPE_F16] = {"float16", 2, CLASS_FLOAT},   [DTYPE_BF16] = {"bfloat16", 2, CLASS_FLOAT},
    [DTYPE_I8] = {"int8", 1, CLASS_SIGNED},      [DTYPE_I16] = {"int16", 2, CLASS_SIGNED},
    [DTYPE_I32] = {"int32", 4, CLASS_SIGNED},    [DTYPE_I64] = {"int64", 8, CLASS_SIGNED},
    [DTYPE_U8] = {"uint8", 1, CLASS_UNSIGNED},   [DTYPE_U16] = {"uint16", 2, CLASS_UNSIGNED},
    [DTYPE_U32] = {"uint32", 4, CLASS_UNSIGNED}, [DTYPE_U64] = {"uint64", 8, CLASS_UNSIGNED},
    [DTYPE_BOOL] = {"bool", 1, CLASS_BOOL},
};

bool dtype_is_valid(int64_t number) {
    return number > DTYPE_NONE && number < DTYPE_END && dtypes[number].name;
}

const char *dtype_name(DType dtype) {
    return dtypes[dtype].name;
}

DType dtype_from_name(const char *name) {
    for (int number = 0; number < DTYPE_END; number++)
        if (dtype_is_valid(number) && strcmp(dtypes[number].name, name) == 0)
            return (DType)number;
    return DTYPE_NONE;
}

size_t dtype_size(DType dtype) {
    return dtypes[dtype].size;
}

bool dtype_is(DType dtype, DTypeClass classes) {
    return (dtypes[dtype].class & classes) != 0;
}

static int fraction_bits(DType dtype) {
    return dtype == DTYPE_F16 ? 10 : 7;
}

static double decode_short_float(uint16_t bits, int fraction_width) {
    int top_exponent = 0x7fff >> fraction_width;
    int exponent = (bits & 0x7fff) >> fraction_width;
    int fraction = bits & ((1 << fraction_width) - 1);
    double magnitude = fraction ? NAN : INFINITY;
    if (exponent != top_exponent)
        magnitude = ldexp(fraction + (exponent ? 1 << fraction_width : 0),
                          (exponent ? exponent : 1) - top_exponent / 2 - fraction_width);
    return bits & 0x8000 ? -magnitude : magnitude;
}

static uint16_t encode_short_float(double value, int fraction_width) {
    int bias = (0x7fff >> fraction_width) / 2;
    int infinity = (2 * bias + 1) << fraction_width;
    int sign = signbit(value) ? 0x8000 : 0;
    if (!isfinite(value))
        return (uint16_t)(sign | infinity | (isnan(value) ? 1 << (fraction_width - 1) : 0));
    int exponent = value == 0 || ilogb(value) < 1 - bias ? 1 - bias : ilogb(value);
    /* The leading bit, and any carry from rounding, add themselves to the exponent's field. */
    int bits = ((exponent + bias - 1) << fraction_width) +
               (int)nearbyint(ldexp(fabs(value), fraction_width - exponent));
    return (uint16_t)(sign | (bits < infinity ? bits : infinity));
}

typedef union Element {
    float f32;
    double f64;
    uint8_t u8;
    uint16_t u16;
    uint32_t u32;
    uint64_t u64;
} Element;

/* Fixed sizes let the compiler inline the copy. */
static void copy_element(void *to, const void *from, size_t size) {
    switch (size) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    default: memcpy(to, from, 8); break;
    }
}

Scalar scalar_load(DType dtype, const void *data, size_t index) {
    Element e = {.u64 = 0};
    copy_element(&e, (const char *)data + index * dtype_size(dtype), dtype_size(dtype));
    switch (dtype) {
    case DTYPE_F32: return (Scalar){.f = e.f32};
    case DTYPE_F64: return (Scalar){.f = e.f64};
    case DTYPE_F16:
    case DTYPE_BF16: return (Scalar){.f = decode_short_float(e.u16, fraction_bits(dtype))};
    case DTYPE_BOOL: return (Scalar){.i = e.u8 != 0};
    case DTYPE_I8: return (Scalar){.i = (e.u8 ^ 0x80) - 0x80};
    case DTYPE_I16: return (Scalar){.i = (int16_t)e.u16};
    case DTYPE_I32: return (Scalar){.i = (int32_t)e.u32};
    case DTYPE_U8: return (Scalar){.i = e.u8};
    case DTYPE_U16: return (Scalar){.i = e.u16};
    case DTYPE_U32: return (Scalar){.i = e.u32};
    default: return (Scalar){.i = (int64_t)e.u64};
    }
}

void scalar_store(DType dtype, void *data, size_t index, Scalar value) {
    Element e = {.u64 = 0};
    switch (dtype) {
    case DTYPE_F32: e.f32 = (float)value.f; break;
    case DTYPE_F64: e.f64 = value.f; break;
    case DTYPE_F16:
    case DTYPE_BF16: e.u16 = encode_short_float(value.f, fraction_bits(dtype)); break;
    case DTYPE_BOOL: e.u8 = value.i != 0; break;
    case DTYPE_I8:
    case DTYPE_U8: e.u8 = (uint8_t)value.i; break;
    case DTYPE_I16:
    case DTYPE_U16: e.u16 = (uint16_t)value.i; break;
    case DTYPE_I32:
    case DTYPE_U32: e.u32 = (uint32_t)value.i; break;
    default: e.u64 = (uint64_t)value.i; break;
    }
    copy_element((char *)data + index * dtype_size(dtype), &e, dtype_size(dtype));
}

Scalar scalar_highest(DType dtype) {
    if (dtype_is(dtype, CLASS_FLOAT))
        return (Scalar){.f = INFINITY};
    if (dtype == DTYPE_BOOL)
        return (Scalar){.i = 1};
    size_t unused_bits = 64 - 8 * dtype_size(dtype) + dtype_is(dtype, CLASS_SIGNED);
    return (Scalar){.i = (int64_t)(UINT64_MAX >> unused_bits)};
}

Scalar scalar_lowest(DType dtype) {
    if (dtype_is(dtype, CLASS_FLOAT))
        return (Scalar){.f = -INFINITY};
    return (Scalar){.i = dtype_is(dtype, CLASS_SIGNED) ? -scalar_highest(dtype).i - 1 : 0};
}

static Scalar float_to_integer(double value, DType to) {
    if (to == DTYPE_BOOL)
        return (Scalar){.i = value != 0};
    if (isnan(value))
        return (Scalar){.i = 0};
    if (value <= (double)scalar_lowest(to).i)
        return scalar_lowest(to);
    if (value >= (double)(uint64_t)scalar_highest(to).i)
        return scalar_highest(to);
    return (Scalar){.i = to == DTYPE_U64 ? (int64_t)(uint64_t)value : (int64_t)value};
}

/* Straight to float32 where that is the goal, since going through a double would round twice. */
static Scalar integer_to_float(int64_t value, DType from, DType to) {
    if (to == DTYPE_F32)
        return (Scalar){.f = from == DTYPE_U64 ? (float)(uint64_t)value : (float)value};
    return (Scalar){.f = from == DTYPE_U64 ? (double)(uint64_t)value : (double)value};
}

Scalar scalar_convert(Scalar value, DType from, DType to) {
    if (dtype_is(from, CLASS_FLOAT) && !dtype_is(to, CLASS_FLOAT))
        return float_to_integer(value.f, to);
    if (!dtype_is(from, CLASS_FLOAT) && dtype_is(to, CLASS_FLOAT))
        value = integer_to_float(value.i, from, to);
    Element narrowed;
    scalar_store(to, &narrowed, 0, value);
    return scalar_load(to, &narrowed, 0);
}
