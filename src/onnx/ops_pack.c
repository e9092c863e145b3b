/* Pack and Unpack. Codes are the digits of a group's number, and those numbers lie bit after bit in
 * words. */
#include "ir/dynamic.h"
#include "onnx/data_sizes.h"
#include "onnx/digits.h"
#include "onnx/formula.h"

typedef struct Packing {
    int axis;
    int64_t radix, group_size;
    int group_bits, word_bits;
} Packing;

static int count_group_bits(const Call *call, int64_t radix, int64_t group_size) {
    call_require(call, radix >= 2 && radix <= 256, "radix must be between 2 and 256");
    call_require(call, group_size >= 1, "group_size must be positive");
    int64_t numbers = 1;
    for (int64_t i = 0; i < group_size; i++) {
        call_require(call, numbers <= INT64_MAX / radix,
                     "radix to the power of group_size must fit in an int64");
        numbers *= radix;
    }
    int bits = 1;
    while ((numbers - 1) >> bits)
        bits++;
    return bits;
}

static Packing read_packing(Call *call, const Value *x, int64_t word_type) {
    call_require(call, word_type == DTYPE_U8 || word_type == DTYPE_U32,
                 "packed words must be uint8 or uint32");
    Packing packing = {.axis = call_axis(call, call_int(call, "axis", -1), value_rank(x)),
                       .word_bits = word_type == DTYPE_U8 ? 8 : 32};
    const Attribute *bits = call_attribute(call, "bits", ATTRIBUTE_INT);
    const Attribute *radix = call_attribute(call, "radix", ATTRIBUTE_INT);
    const Attribute *group_size = call_attribute(call, "group_size", ATTRIBUTE_INT);
    call_require(call, bits ? !radix && !group_size : radix && group_size,
                 "it needs either the attribute 'bits', or both 'radix' and 'group_size'");
    call_require(call, !bits || (bits->integer >= 1 && bits->integer <= 8),
                 "bits must be between 1 and 8");
    packing.radix = bits ? 1 << bits->integer : call_required_int(call, "radix");
    packing.group_size = bits ? 1 : call_required_int(call, "group_size");
    packing.group_bits = count_group_bits(call, packing.radix, packing.group_size);
    return packing;
}

/* The same row of bits, in numbers of another width. Zeros complete the last one. */
static Value *regroup_bits(Value *numbers, int from, int to) {
    int unit = 1;
    while (from % (2 * unit) == 0 && to % (2 * unit) == 0)
        unit *= 2;
    int64_t radix = (int64_t)1 << unit;
    Value *units = pad_last_axis(split_digits(numbers, radix, from / unit), to / unit);
    return join_digits(units, radix, to / unit);
}

static Value *as_rows(Value *x, const Packing *packing) {
    return build_cast(build_move_axis(x, packing->axis, value_rank(x) - 1), DTYPE_I64);
}

static Value *from_rows(Value *rows, const Packing *packing, DType dtype) {
    return build_move_axis(build_cast(rows, dtype), value_rank(rows) - 1, packing->axis);
}

static Value *lower_pack(Call *call) {
    Value *codes = call_input(call, 0);
    call_require(call, codes->type.dtype == DTYPE_U8, "the codes must be uint8");
    int64_t word_type = call_int(call, "output_type", DTYPE_U8);
    Packing packing = read_packing(call, codes, word_type);
    Value *groups = join_digits(pad_last_axis(as_rows(codes, &packing), packing.group_size),
                                packing.radix, packing.group_size);
    return from_rows(regroup_bits(groups, packing.group_bits, packing.word_bits), &packing,
                     (DType)word_type);
}

static Value *lower_unpack(Call *call) {
    Value *words = call_input(call, 0);
    Packing packing = read_packing(call, words, words->type.dtype);
    call_require(call, call_input(call, 1)->type.dtype == DTYPE_I64, "the count must be int64");
    Value *groups = regroup_bits(as_rows(words, &packing), packing.word_bits, packing.group_bits);
    Value *codes = split_digits(groups, packing.radix, packing.group_size);
    const Expr *count = call_measure(call, call_scalar_input(call, 1), value_dim(codes, -1));
    call_require(call, count->max >= 0, "the count must not be negative");
    const Expr *bits = expr_muli(expr_ceil_divi(count, packing.group_size), packing.group_bits);
    call_require_equal(call, value_dim(words, packing.axis),
                       expr_ceil_divi(bits, packing.word_bits),
                       "the axis must have just as many words as the count needs");
    return from_rows(truncate_last_axis(codes, count), &packing, DTYPE_U8);
}

const Operator pack_operators[] = {
    {"Pack", 29, lower_pack, KEPT},
    {"Unpack", 29, lower_unpack, KEPT},
    {NULL},
};
