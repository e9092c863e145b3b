#include <math.h>

#include "ir/dtype.h"
#include "support/harness.h"

static uint16_t encode(DType dtype, double number) {
    uint16_t bits;
    scalar_store(dtype, &bits, 0, (Scalar){.f = number});
    return bits;
}

static double decode(DType dtype, int bits) {
    return scalar_load(dtype, &(uint16_t){(uint16_t)bits}, 0).f;
}

static void short_floats_have_their_standard_bits(Context *ctx) {
    (void)ctx;
    assert_int_equal(encode(DTYPE_F16, 1), 0x3c00);
    assert_int_equal(encode(DTYPE_F16, 65519.9), 0x7bff);
    assert_int_equal(encode(DTYPE_F16, 65520), 0x7c00);
    assert_int_equal(encode(DTYPE_F16, -1e300), 0xfc00);
    assert_int_equal(encode(DTYPE_F16, 0x1p-24), 0x0001);
    assert_int_equal(encode(DTYPE_F16, -1e-300), 0x8000);
    assert_true(isnan(decode(DTYPE_F16, encode(DTYPE_F16, NAN))));
    for (uint32_t bits = 0; bits < 0x10000; bits++) {
        double wide = scalar_load(DTYPE_F32, &(uint32_t){bits << 16}, 0).f;
        double narrow = decode(DTYPE_BF16, (int)bits);
        assert_true(wide == narrow || (isnan(wide) && isnan(narrow)));
    }
}

static void short_floats_round_to_nearest_even(Context *ctx) {
    (void)ctx;
    const DType dtypes[] = {DTYPE_F16, DTYPE_BF16};
    for (int i = 0; i < COUNT_OF(dtypes); i++) {
        for (int bits = 0; isfinite(decode(dtypes[i], bits + 1)); bits++) {
            double middle = (decode(dtypes[i], bits) + decode(dtypes[i], bits + 1)) / 2;
            assert_int_equal(encode(dtypes[i], -decode(dtypes[i], bits)), bits | 0x8000);
            assert_int_equal(encode(dtypes[i], nextafter(middle, 0)), bits);
            assert_int_equal(encode(dtypes[i], middle), bits + bits % 2);
            assert_int_equal(encode(dtypes[i], nextafter(middle, INFINITY)), bits + 1);
        }
    }
}

static void casts_truncate_saturate_and_wrap(Context *ctx) {
    (void)ctx;
    static const struct {
        DType from, to;
        Scalar value, expected;
    } cases[] = {
        {DTYPE_F32, DTYPE_I32, {.f = -2.75}, {.i = -2}},
        {DTYPE_F32, DTYPE_I32, {.f = 0x1p31}, {.i = INT32_MAX}},
        {DTYPE_F32, DTYPE_I8, {.f = -INFINITY}, {.i = -128}},
        {DTYPE_F32, DTYPE_U8, {.f = -3}, {.i = 0}},
        {DTYPE_F32, DTYPE_I64, {.f = NAN}, {.i = 0}},
        {DTYPE_F64, DTYPE_I64, {.f = 0x1p63}, {.i = INT64_MAX}},
        {DTYPE_F64, DTYPE_U64, {.f = 0x1p63}, {.i = INT64_MIN}},
        {DTYPE_F64, DTYPE_U64, {.f = 0x1p64}, {.i = -1}},
        {DTYPE_F32, DTYPE_BOOL, {.f = NAN}, {.i = 1}},
        {DTYPE_F32, DTYPE_BOOL, {.f = -0.0}, {.i = 0}},
        {DTYPE_I32, DTYPE_BOOL, {.i = 256}, {.i = 1}},
        {DTYPE_I32, DTYPE_I8, {.i = 200}, {.i = -56}},
        {DTYPE_I8, DTYPE_U16, {.i = -1}, {.i = 65535}},
        {DTYPE_U64, DTYPE_F64, {.i = -1}, {.f = 0x1p64}},
        {DTYPE_BOOL, DTYPE_F16, {.i = 1}, {.f = 1}},
        /* Through a double, this would land on a tie and round down. */
        {DTYPE_I64, DTYPE_F32, {.i = 0x1000001000000001}, {.f = 0x1.000002p60}},
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        assert_int_equal(scalar_convert(cases[i].value, cases[i].from, cases[i].to).i,
                         cases[i].expected.i);
}

static void every_type_has_a_name_and_holds_its_extremes_unaligned(Context *ctx) {
    char *memory = NEW_ARRAY(ctx, char, 17);
    for (int number = -1; number <= DTYPE_END; number++) {
        if (!dtype_is_valid(number))
            continue;
        DType dtype = (DType)number;
        assert_int_equal(dtype_from_name(dtype_name(dtype)), dtype);
        scalar_store(dtype, memory + 1, 1, scalar_highest(dtype));
        scalar_store(dtype, memory + 1, 0, scalar_lowest(dtype));
        assert_int_equal(scalar_load(dtype, memory + 1, 1).i, scalar_highest(dtype).i);
        assert_int_equal(scalar_load(dtype, memory + 1, 0).i, scalar_lowest(dtype).i);
    }
    assert_int_equal(dtype_from_name("float"), DTYPE_NONE);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        GUARDED_TEST(short_floats_have_their_standard_bits),
        GUARDED_TEST(short_floats_round_to_nearest_even),
        GUARDED_TEST(casts_truncate_saturate_and_wrap),
        GUARDED_TEST(every_type_has_a_name_and_holds_its_extremes_unaligned),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
