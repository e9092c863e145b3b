/* DequantizePacked: the block formats of GGUF files. Each decoder takes int32 [blocks, bytes], and
 * gives float32 [blocks, elements]. */
#include <math.h>

#include "ir/dynamic.h"
#include "onnx/digits.h"
#include "onnx/formula.h"
#include "onnx/operator.h"
#include "onnx/tensor.h"

static const Expr *size_of(const Value *like, int64_t size) {
    return expr_const(like->node->graph->exprs, size);
}

static Value *bytes_at(Value *blocks, int offset, int count) {
    return build_slice_axis(blocks, 1, size_of(blocks, offset), size_of(blocks, count));
}

static Value *float_at(Value *blocks, int offset, DType dtype) {
    int size = (int)dtype_size(dtype);
    Value *bytes = build_cast(bytes_at(blocks, offset, size), size == 2 ? DTYPE_U16 : DTYPE_U32);
    Value *word = join_digits(bytes, 256, size);
    return widened(
        build_node(word->node->graph, OP_MAP, &word, 1, &(Attrs){.map = {FN_BIT_CAST, dtype}}));
}

static Value *half_at(Value *blocks, int offset) {
    return float_at(blocks, offset, DTYPE_F16);
}

static Value *signed_at(Value *blocks, int offset, int count) {
    return build_cast(bytes_at(blocks, offset, count), DTYPE_I8);
}

/* Each run of bytes gives the lowest fields of all its bytes, then the next ones, and so on. */
static Value *planes_at(Value *blocks, int offset, int count, int bits, int run) {
    Value *runs = insert_axis(split_last_axis(bytes_at(blocks, offset, count), run), 3);
    Value *fields = build_move_axis(split_digits(runs, 1 << bits, 8 / bits), 3, 2);
    return merge_last_axes(merge_last_axes(fields));
}

static Value *with_high_bits(Value *low, int low_bits, Value *high) {
    return add(low, times(high, 1 << low_bits));
}

static Value *side_by_side(Value *left, Value *right) {
    return build_concat((Value *[]){left, right}, 2, 1);
}

/* Each of a block's factors is for an equal share of its numbers. */
static Value *by_shares(Function function, Value *numbers, Value *factors) {
    int64_t share = value_dim(numbers, 1)->constant / value_dim(factors, 1)->constant;
    return merge_last_axes(build_binary(
        function, split_last_axis(build_cast(numbers, DTYPE_F32), share), insert_axis(factors, 2)));
}

static Value *scaled(Value *numbers, Value *scales) {
    return by_shares(FN_MUL, numbers, scales);
}

static Value *looked_up(Value *codes, const float *table, int64_t count) {
    const Tensor tensor = {DTYPE_F32, {1, {count}}, table};
    return build_gather(build_constant(codes->node->graph, &tensor), codes, 0);
}

static Value *nonlinear_steps(Value *codes) {
    static const float steps[] = {-127, -104, -83, -65, -49, -35, -22, -10,
                                  1,    13,   25,  38,  53,  69,  89,  113};
    return looked_up(codes, steps, COUNT_OF(steps));
}

static Value *doubled_float4(Value *codes) {
    static const float values[] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};
    return looked_up(codes, values, COUNT_OF(values));
}

static Value *decoded_bytes(Value *bytes, double (*decode)(int byte)) {
    float *table = NEW_ARRAY(bytes->node->graph->ctx, float, 256);
    for (int byte = 0; byte < 256; byte++)
        table[byte] = (float)decode(byte);
    return looked_up(bytes, table, 256);
}

static Value *five_bits_at(Value *b, int offset) {
    return with_high_bits(planes_at(b, offset + 4, 16, 4, 16), 4, planes_at(b, offset, 4, 1, 1));
}

static Value *q4_0(Value *b) {
    return scaled(plus(planes_at(b, 2, 16, 4, 16), -8), half_at(b, 0));
}

static Value *q4_1(Value *b) {
    return add(scaled(planes_at(b, 4, 16, 4, 16), half_at(b, 0)), half_at(b, 2));
}

static Value *q5_0(Value *b) {
    return scaled(plus(five_bits_at(b, 2), -16), half_at(b, 0));
}

static Value *q5_1(Value *b) {
    return add(scaled(five_bits_at(b, 4), half_at(b, 0)), half_at(b, 2));
}

static Value *q8_0(Value *b) {
    return scaled(signed_at(b, 2, 32), half_at(b, 0));
}

static Value *q8_1(Value *b) {
    return scaled(signed_at(b, 4, 32), half_at(b, 0));
}

/* The two halves at `offset` scale the scales and the minima. */
static Value *less_minima(Value *b, Value *codes, Value *scales, Value *minima, int offset) {
    Value *above = scaled(codes, scaled(scales, half_at(b, offset)));
    return by_shares(FN_SUB, above, scaled(minima, half_at(b, offset + 2)));
}

static Value *q2_k(Value *b) {
    Value *both = planes_at(b, 0, 16, 4, 16);
    return less_minima(b, planes_at(b, 16, 64, 2, 32), bytes_at(both, 0, 16),
                       bytes_at(both, 16, 16), 80);
}

static Value *q3_k(Value *b) {
    Value *codes = with_high_bits(planes_at(b, 32, 64, 2, 32), 2, planes_at(b, 0, 32, 1, 32));
    Value *scales = with_high_bits(planes_at(b, 96, 8, 4, 8), 4, planes_at(b, 104, 4, 2, 4));
    return scaled(plus(codes, -4), scaled(plus(scales, -32), half_at(b, 108)));
}

/* Eight numbers of six bits: the scales for side 0, and the minima for side 1. */
static Value *six_bits(Value *b, int side) {
    Value *own = bytes_at(b, 4 + 4 * side, 4);
    Value *shared = bytes_at(planes_at(b, 12, 4, 4, 4), 4 * side, 4);
    return side_by_side(build_with_number(FN_AND, own, 63),
                        with_high_bits(shared, 4, build_with_number(FN_SHIFT_RIGHT, own, 6)));
}

static Value *q4_k(Value *b) {
    return less_minima(b, planes_at(b, 16, 128, 4, 32), six_bits(b, 0), six_bits(b, 1), 0);
}

static Value *q5_k(Value *b) {
    Value *codes = with_high_bits(planes_at(b, 48, 128, 4, 32), 4, planes_at(b, 16, 32, 1, 32));
    return less_minima(b, codes, six_bits(b, 0), six_bits(b, 1), 0);
}

static Value *q6_k(Value *b) {
    Value *codes = with_high_bits(planes_at(b, 0, 128, 4, 64), 4, planes_at(b, 128, 64, 2, 32));
    return scaled(plus(codes, -32), scaled(signed_at(b, 192, 16), half_at(b, 208)));
}

static Value *q8_k(Value *b) {
    return scaled(signed_at(b, 4, 256), float_at(b, 0, DTYPE_F32));
}

static Value *iq4_nl(Value *b) {
    return scaled(nonlinear_steps(planes_at(b, 2, 16, 4, 16)), half_at(b, 0));
}

static Value *iq4_xs(Value *b) {
    Value *scales = with_high_bits(planes_at(b, 4, 4, 4, 1), 4, planes_at(b, 2, 2, 2, 1));
    return scaled(nonlinear_steps(planes_at(b, 8, 128, 4, 16)),
                  scaled(plus(scales, -32), half_at(b, 0)));
}

/* A byte is a fraction of 256, whose first ternary places are the codes. */
static Value *trits_at(Value *b, int offset, int count, int places) {
    Value *powers = insert_axis(place_values(b, 3, places), 1);
    Value *rest = multiply(insert_axis(bytes_at(b, offset, count), 1), powers);
    rest = build_with_number(FN_AND, rest, 255);
    return merge_last_axes(build_with_number(FN_SHIFT_RIGHT, times(rest, 3), 8));
}

static Value *tq1_0(Value *b) {
    Value *pieces[] = {trits_at(b, 0, 32, 5), trits_at(b, 32, 16, 5), trits_at(b, 48, 4, 4)};
    return scaled(plus(build_concat(pieces, 3, 1), -1), half_at(b, 52));
}

static Value *tq2_0(Value *b) {
    return scaled(plus(planes_at(b, 0, 64, 2, 32), -1), half_at(b, 64));
}

static double half_of_power(int byte) {
    return ldexp(1, byte - 128);
}

static Value *mxfp4(Value *b) {
    return scaled(doubled_float4(planes_at(b, 1, 16, 4, 16)),
                  decoded_bytes(bytes_at(b, 0, 1), half_of_power));
}

/* Four bits of exponent and three of fraction. NaN counts as 0. */
static double half_of_float8(int byte) {
    int exponent = byte >> 3 & 15;
    int fraction = byte & 7;
    return byte == 127 ? 0 : exponent ? ldexp(8 + fraction, exponent - 11) : ldexp(fraction, -10);
}

static Value *nvfp4(Value *b) {
    return scaled(doubled_float4(planes_at(b, 4, 32, 4, 8)),
                  decoded_bytes(bytes_at(b, 0, 4), half_of_float8));
}

static Value *q1_0(Value *b) {
    return scaled(plus(times(planes_at(b, 2, 16, 1, 1), 2), -1), half_at(b, 0));
}

static Value *q2_0(Value *b) {
    return scaled(plus(planes_at(b, 2, 16, 2, 1), -1), half_at(b, 0));
}

typedef struct Format {
    const char *name;
    Value *(*decode)(Value *blocks); /* NULL for those that need a codebook */
    int elements, bytes;
} Format;

#define FORMAT(name, elements, bytes)                                                              \
    { "gguf:" #name, name, elements, bytes }

static const Format formats[] = {
    FORMAT(q4_0, 32, 18),   FORMAT(q4_1, 32, 20),     FORMAT(q5_0, 32, 22),
    FORMAT(q5_1, 32, 24),   FORMAT(q8_0, 32, 34),     FORMAT(q8_1, 32, 36),
    FORMAT(q2_k, 256, 84),  FORMAT(q3_k, 256, 110),   FORMAT(q4_k, 256, 144),
    FORMAT(q5_k, 256, 176), FORMAT(q6_k, 256, 210),   FORMAT(q8_k, 256, 292),
    FORMAT(iq4_nl, 32, 18), FORMAT(iq4_xs, 256, 136), FORMAT(tq1_0, 256, 54),
    FORMAT(tq2_0, 256, 66), FORMAT(mxfp4, 32, 17),    FORMAT(nvfp4, 64, 36),
    FORMAT(q1_0, 128, 18),  FORMAT(q2_0, 64, 18),     {"gguf:iq1_s"},
    {"gguf:iq1_m"},         {"gguf:iq2_xxs"},         {"gguf:iq2_xs"},
    {"gguf:iq2_s"},         {"gguf:iq3_xxs"},         {"gguf:iq3_s"}};

static const Format *read_format(Call *call) {
    const char *names[COUNT_OF(formats) + 1] = {NULL};
    for (int i = 0; i < COUNT_OF(formats); i++)
        names[i] = formats[i].name;
    const Attribute *given = call_attribute(call, "format", ATTRIBUTE_STRING);
    call_require(call, given && given->bytes.size > 0, "the attribute 'format' is required");
    const Format *format = &formats[call_choice(call, "format", names)];
    if (!format->decode)
        fail(call->ctx, TSM_UNSUPPORTED,
             "the format %s is not supported; use one that needs no codebook, such as gguf:q2_k",
             format->name);
    return format;
}

static Value *lower_dequantize_packed(Call *call) {
    const Format *format = read_format(call);
    Value *bytes = call_input(call, 0);
    call_require(call, bytes->type.dtype == DTYPE_U8 && value_rank(bytes) == 1,
                 "the input must be a list of uint8");
    DType dtype = tensor_element_type(call->ctx, call_int(call, "output_dtype", DTYPE_F32));
    call_require(call, dtype_is(dtype, CLASS_FLOAT), "output_dtype must be a float type");
    Shape shape = call_shape(call, call_moved_sizes(call, "shape", INT32_MAX, 0));
    call_require(call,
                 shape.rank > 0 && shape.dims[shape.rank - 1]->constant % format->elements == 0,
                 "the last size of 'shape' must be a multiple of the format's block");
    const Expr *blocks =
        expr_divi(shape_product(call->graph->exprs, &shape, 0, shape.rank), format->elements);
    const Expr *length = expr_muli(blocks, format->bytes);
    call_require_equal(call, value_dim(bytes, 0), length,
                       "the input must have just as many bytes as the shape needs");
    bytes = split_last_axis(build_conform_axis(bytes, 0, length), format->bytes);
    return build_cast(build_reshape(format->decode(build_cast(bytes, DTYPE_I32)), &shape), dtype);
}

const Operator gguf_operators[] = {
    {"DequantizePacked", 29, lower_dequantize_packed, KEPT},
    {NULL},
};
