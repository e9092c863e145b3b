/* Elementary functions on the vector layer, without branches. The largest errors over all floats,
 * in units in the last place:
 *
 *                                  exp   log   tanh   sigmoid   erf
 *   with fused multiply-add        2.0   1.2   2.6    3.5       4.9, and 1.5e-7 absolute
 *   without (TSR_SCALAR may be)    2.3   1.3   2.7    3.6       6.0, and 1.6e-7 absolute
 *
 * exp and sigmoid flush the smallest results, and erf's denormal ones are within 1e-44. NaN gives
 * NaN, and infinities and signed zeros give what libm gives. */
#ifndef TSR_VECTOR_MATH_H
#define TSR_VECTOR_MATH_H

#include <float.h>
#include <math.h>

#include "vector.h"

#define TSR_LOG2_E 1.44269502f
/* log(2) in two parts. The first is short, so that its product with an exponent is exact. */
#define TSR_LN2_HIGH 0.693359375f
#define TSR_LN2_LOW (-2.12194440e-4f)
/* Adding this rounds a small number to an integer, which then lies in the sum's low bits. */
#define TSR_ROUNDER 0x1.8p23f

/* One step of Horner's rule. */
TSR_INLINE vf vf_horner(vf sum, vf x, float coefficient) {
    return vf_fma(sum, x, vf_splat(coefficient));
}

/* These two keep a NaN, in the fewest instructions. */
TSR_INLINE vf vf_at_most(vf x, float limit) {
#if defined(TSR_HAS_MAX_AND_MIN)
    return vf_min(vf_splat(limit), x);
#else
    return vf_smaller(vf_splat(limit), x);
#endif
}

TSR_INLINE vf vf_at_least(vf x, float limit) {
#if defined(TSR_HAS_MAX_AND_MIN)
    return vf_max(vf_splat(limit), x);
#else
    return vf_larger(vf_splat(limit), x);
#endif
}

/* factor * exp(x - n log(2)), where n is the integer nearest to x / log(2). */
TSR_INLINE vf vf_exp_of_rest(vf x, vf n, float factor) {
    vf r = vf_fma(n, vf_splat(-TSR_LN2_LOW), vf_fma(n, vf_splat(-TSR_LN2_HIGH), x));
    vf p = vf_horner(vf_splat(factor * 0.00828935485f), r, factor * 0.0418985561f);
    p = vf_horner(p, r, factor * 0.166676521f);
    p = vf_horner(p, r, factor * 0.499991447f);
    p = vf_horner(p, r, factor * 0.999999702f);
    return vf_horner(p, r, factor);
}

/* Results under 1.7e-38 (x under -86.99) are exactly 0. Denormal results would make a masked
 * softmax, and the matmul after it, many times slower on some processors. */
TSR_INLINE vf vf_exp(vf x) {
    x = vf_at_most(x, 89);
#if defined(TSR_AVX512)
    vf n = vf_sub(vf_horner(x, vf_splat(TSR_LOG2_E), TSR_ROUNDER), vf_splat(TSR_ROUNDER));
    vm is_kept = _mm512_cmp_ps_mask(x, vf_splat(-86.99f), _CMP_NLT_UQ);
    return _mm512_maskz_scalef_ps(is_kept, vf_exp_of_rest(x, n, 1), n);
#else
    /* The shift makes 2^(n - 1), which is finite for the largest n and 0 for the smallest. */
    x = vf_at_least(x, -87.5f);
    vf biased = vf_horner(x, vf_splat(TSR_LOG2_E), TSR_ROUNDER + 126);
    vf n = vf_sub(biased, vf_splat(TSR_ROUNDER + 126));
    return vf_mul(vf_exp_of_rest(x, n, 2), vf_shift_left(biased, 23));
#endif
}

/* Results under 3e-39 (x under -88.72) are exactly 0. */
TSR_INLINE vf vf_sigmoid(vf x) {
    return vf_div(vf_splat(1), vf_add(vf_splat(1), vf_exp(vf_neg(x))));
}

/* For finite x > 0, the m from 1 to below 2 such that x = m * 2^exponent. */
TSR_INLINE vf vf_split_exponent(vf x, vf *exponent) {
#if defined(TSR_AVX512)
    *exponent = _mm512_getexp_ps(x);
    return _mm512_getmant_ps(x, _MM_MANT_NORM_1_2, _MM_MANT_SIGN_zero);
#else
    vm is_denormal = vf_less(x, vf_splat(FLT_MIN));
    x = vf_select(is_denormal, vf_mul(x, vf_splat(0x1p23f)), x);
    vf bias = vf_select(is_denormal, vf_splat(TSR_ROUNDER + 150), vf_splat(TSR_ROUNDER + 127));
    *exponent = vf_sub(vf_xor_bits(vf_shift_right(x, 23), vf_splat(TSR_ROUNDER)), bias);
    return vf_xor_bits(vf_and_bits(x, vf_splat_bits(0x007fffff)), vf_splat(1));
#endif
}

TSR_INLINE vf vf_log(vf x) {
    vf n;
    vf m = vf_split_exponent(x, &n);
    vm is_high = vf_less(vf_splat(1.41421354f), m);
    n = vf_select(is_high, vf_add(n, vf_splat(1)), n);
    vf f = vf_horner(m, vf_select(is_high, vf_splat(0.5f), vf_splat(1)), -1);

    /* log(1 + f) = f + f^2 p(f) */
    vf p = vf_horner(vf_splat(0.0874095187f), f, -0.143101573f);
    p = vf_horner(p, f, 0.149167776f);
    p = vf_horner(p, f, -0.165700093f);
    p = vf_horner(p, f, 0.199621543f);
    p = vf_horner(p, f, -0.250017852f);
    p = vf_horner(p, f, 0.333339483f);
    p = vf_horner(p, f, -0.499999911f);
    vf y = vf_fma(vf_mul(f, f), p, f);
    y = vf_fma(n, vf_splat(TSR_LN2_HIGH), vf_fma(n, vf_splat(TSR_LN2_LOW), y));

    y = vf_select(vf_less(x, vf_splat(INFINITY)), y, x);
    y = vf_select(vf_less(x, vf_splat(0)), vf_splat(NAN), y);
    return vf_select(vf_equal(x, vf_splat(0)), vf_splat(-INFINITY), y);
}

/* tanh(a) = e / (e + 1) for e = (exp(2a) - 1) / 2, which is found without cancellation. */
TSR_INLINE vf vf_tanh(vf x) {
    vf a = vf_at_most(vf_abs(x), 10);
    vf biased = vf_horner(a, vf_splat(2 * TSR_LOG2_E), TSR_ROUNDER + 127);
    vf n = vf_sub(biased, vf_splat(TSR_ROUNDER + 127));
    vf r = vf_fma(n, vf_splat(-0.346573591f), a);

    /* (exp(2r) - 1) / 2 = r + r^2 p(r) */
    vf p = vf_horner(vf_splat(0.0443874374f), r, 0.133860379f);
    p = vf_horner(p, r, 0.333339453f);
    p = vf_horner(p, r, 0.666661859f);
    p = vf_horner(p, r, 0.99999994f);
    vf power = vf_shift_left(biased, 23);
    vf e = vf_fma(power, vf_fma(vf_mul(r, r), p, r), vf_horner(power, vf_splat(0.5f), -0.5f));
    return vf_flip_sign(vf_div(e, vf_add(e, vf_splat(1))), x);
}

/* 1 - (1 - u)^2. It loses nothing near 0, and never passes 1. */
TSR_INLINE vf vf_square_complement(vf u) {
    return vf_fma(u, vf_sub(vf_splat(1), u), u);
}

/* The eighth root of 1 - erf(a) is so smooth that 1 - a p(a) fits it, and three squarings cost far
 * less than an exponential or a division. */
TSR_INLINE vf vf_erf(vf x) {
    vf a = vf_at_most(vf_abs(x), 4);
    vf p = vf_horner(vf_splat(5.54451344e-6f), a, -9.43062114e-5f);
    p = vf_horner(p, a, 0.000527887954f);
    p = vf_horner(p, a, -0.000206398603f);
    p = vf_horner(p, a, -0.00657630386f);
    p = vf_horner(p, a, 0.00208520424f);
    p = vf_horner(p, a, 0.0696307719f);
    p = vf_horner(p, a, 0.141047388f);
    vf u = vf_mul(a, p);
    return vf_flip_sign(vf_square_complement(vf_square_complement(vf_square_complement(u))), x);
}

/* The activations below are within 3e-7 times the larger of 1 and their operand. */
TSR_INLINE vf vf_gelu(vf x) {
    vf half = vf_mul(x, vf_splat(0.5f));
    return vf_mul(half, vf_add(vf_erf(vf_mul(x, vf_splat(0.707106781f))), vf_splat(1)));
}

/* (1 + tanh(u)) / 2 is sigmoid(2u). */
TSR_INLINE vf vf_gelu_tanh(vf x) {
    vf slope = vf_horner(vf_mul(x, x), vf_splat(-0.0713548163f), -1.59576912f);
    return vf_div(x, vf_add(vf_splat(1), vf_exp(vf_mul(x, slope))));
}

TSR_INLINE vf vf_silu(vf x) {
    return vf_div(x, vf_add(vf_splat(1), vf_exp(vf_neg(x))));
}

TSR_INLINE vf vf_hard_swish(vf x) {
    return vf_mul(x, vf_at_most(vf_at_least(vf_horner(x, vf_splat(1.0f / 6), 0.5f), 0), 1));
}

#endif
