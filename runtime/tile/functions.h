// The functions that the table of elementwise ops is written in. They are good to a few units in
// the last place, and treat infinities and NaN as PyTorch does.
#pragma once

#include "runtime/scalar.h"
#include "runtime/tile/simd.h"

INLINE Vec vec_truth(Bits mask) {
    return (Vec)(mask & (Bits)vec_splat(1));
}

INLINE Vec vec_abs(Vec x) {
    return (Vec)((Bits)x & 0x7fffffff);
}

// NaN, if either is. A comparison that holds sets every bit, which is a NaN.
INLINE Vec vec_maximum(Vec a, Vec b) {
    return (Vec)((Bits)vec_max(a, b) | (a != a)); // NOLINT(misc-redundant-expression)
}

INLINE Vec vec_minimum(Vec a, Vec b) {
    return (Vec)((Bits)vec_min(a, b) | (a != a)); // NOLINT(misc-redundant-expression)
}

// The coefficients start with the highest power's.
INLINE Vec vec_polynomial(Vec x, const float *coefficients, int count) {
    Vec y = vec_splat(coefficients[0]);
    UNROLL for (int i = 1; i < count; i++) {
        y = vec_fma(y, x, vec_splat(coefficients[i]));
    }
    return y;
}

#define POLYNOMIAL(x, ...)                          \
    vec_polynomial(x, (const float[]){__VA_ARGS__}, \
                   (int)(sizeof((float[]){__VA_ARGS__}) / sizeof(float)))

// exp(x) = 2^n exp(r), with |r| <= log(2) / 2, for x up to 88. Below the normal numbers it is 0.
INLINE Vec vec_exp_finite(Vec x) {
    // Adding 1.5 * 2^23 rounds to an integer, and leaves it in the low bits. With the 127, those
    // are the exponent field of 2^n.
    const float rounder = 0x1.8p23F + 127;
    x = vec_max(vec_splat(-88), x);
    Vec rounded = vec_fma(x, vec_splat(1.44269504F), vec_splat(rounder)), n = rounded - rounder;
    Vec r = vec_fma(n, vec_splat(2.12194440e-4F), vec_fma(n, vec_splat(-0.693359375F), x));
    Vec power = POLYNOMIAL(r, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1, 1);
    return power * (Vec)((UnsignedBits)rounded << 23);
}

INLINE Vec vec_exp(Vec x) {
    Bits huge = x > 88.0F;
    Vec y = vec_exp_finite(vec_min(vec_splat(89), x) - vec_truth(huge));
    return vec_select(huge, y * 2.71828183F, y);
}

// log(x) = n log(2) + 2 atanh((m - 1) / (m + 1)), with m between sqrt(1/2) and sqrt(2).
INLINE Vec vec_log(Vec x) {
    Bits n = (Bits)((UnsignedBits)x - (UnsignedBits)vec_splat(0.70710678F)) >> 23;
    Vec m = (Vec)((UnsignedBits)x - ((UnsignedBits)n << 23));
    Vec s = (m - 1.0F) / (m + 1.0F);
    Vec y = s * POLYNOMIAL(s * s, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3, 2);
    y = vec_fma(__builtin_convertvector(n, Vec), vec_splat(0.693147181F), y);
    y = vec_select(x < INFINITY, y, x);
    return vec_select(x == 0.0F, vec_splat(-INFINITY), vec_select(x < 0.0F, vec_splat(NAN), y));
}

// Near 0 the exponential and the 1 cancel, so the series takes over.
INLINE Vec vec_expm1(Vec x) {
    Vec near = x * POLYNOMIAL(x, 1.0F / 5040, 1.0F / 720, 1.0F / 120, 1.0F / 24, 1.0F / 6, 0.5F, 1);
    return vec_select(vec_abs(x) < 0.4F, near, vec_exp(x) - 1.0F);
}

// log(u) / (u - 1) hardly changes when 1 + x is rounded to u.
INLINE Vec vec_log1p(Vec x) {
    Vec u = 1.0F + x;
    return vec_select((u == 1.0F) | (u == INFINITY), x, vec_log(u) * (x / (u - 1.0F)));
}

INLINE Vec vec_sigmoid(Vec x) {
    Vec small = vec_exp_finite(-vec_abs(x));
    return vec_reciprocal(1.0F + small) * vec_select(x < 0.0F, small, vec_splat(1));
}

// s (1 - s), without the cancellation.
INLINE Vec vec_sigmoid_slope(Vec x) {
    Vec small = vec_exp_finite(-vec_abs(x)), share = vec_reciprocal(1.0F + small);
    return small * share * share;
}

// Near 0 the exponentials cancel, so the series takes over.
INLINE Vec vec_tanh(Vec x) {
    Vec size = vec_abs(x), small = vec_exp_finite(-2.0F * size);
    Vec far = (1.0F - small) * vec_reciprocal(1.0F + small);
    Vec near = x * POLYNOMIAL(x * x, 62.0F / 2835, -17.0F / 315, 2.0F / 15, -1.0F / 3, 1);
    return vec_select(size < 0.3F, near, vec_select(x < 0.0F, -far, far));
}

INLINE Vec vec_silu_slope(Vec x) {
    return vec_fma(x, vec_sigmoid_slope(x), vec_sigmoid(x));
}

// 1/2 + x p / q, for a curve that rounds to 0 below -reach and to 1 above reach.
INLINE Vec vec_rising(Vec x, float reach, Vec p, Vec q) {
    Vec curve = vec_fma(x * p, vec_reciprocal(q), vec_splat(0.5F));
    return vec_select(vec_abs(x) >= reach, vec_truth(x > 0.0F), curve);
}

// The normal distribution function, and GELU's slope, are minimax fits with p and q in x^2. In fp32
// their absolute errors are under 2e-7 and 4e-7.
INLINE Vec vec_gelu(Vec x) {
    Vec p = POLYNOMIAL(x * x, 2.27493171e-08F, 6.35213155e-06F, 1.68827159e-04F, 4.67726961e-03F,
                       3.38527896e-02F, 0.398942232F);
    Vec q = POLYNOMIAL(x * x, 1.19750348e-06F, 7.36479997e-05F, 1.88445323e-03F, 2.86459532e-02F,
                       0.251522273F, 1);
    return x * vec_abs(vec_rising(x, 5.5F, p, q)); // far out, rounding could change the sign
}

INLINE Vec vec_gelu_slope(Vec x) {
    Vec p = POLYNOMIAL(x * x, 1.90884933e-07F, 3.58505677e-05F, 2.41845355e-05F, 1.42091727e-02F,
                       -3.07434294e-02F, 0.797884524F);
    Vec q = POLYNOMIAL(x * x, 8.88747309e-06F, 1.93519983e-04F, 3.52876284e-03F, 4.10647057e-02F,
                       0.294805706F, 1);
    return vec_rising(x, 6, p, q);
}

// (1 + tanh(u)) / 2 = sigmoid(2u), with u = sqrt(2 / pi) (x + 0.044715 x^3).
INLINE Vec vec_gelu_logit(Vec x) {
    return x * POLYNOMIAL(x * x, 0.0713548163F, 1.59576912F);
}

INLINE Vec vec_gelu_tanh(Vec x) {
    return x * vec_sigmoid(vec_gelu_logit(x));
}

INLINE Vec vec_gelu_tanh_slope(Vec x) {
    Vec logit = vec_gelu_logit(x), growth = POLYNOMIAL(x * x, 3 * 0.0713548163F, 1.59576912F);
    return vec_fma(vec_sigmoid_slope(logit) * x, growth, vec_sigmoid(logit));
}

// The rare functions go to the C library, one lane at a time.
static Vec each_lane(float (*function)(float), Vec a) {
    for (int i = 0; i < LANES; i++)
        a[i] = function(a[i]);
    return a;
}

static Vec each_pair(float (*function)(float, float), Vec a, Vec b) {
    for (int i = 0; i < LANES; i++)
        a[i] = function(a[i], b[i]);
    return a;
}

#define vec_atan2(a, b) each_pair(atan2f, a, b)
#define vec_mod(a, b) each_pair(float_mod, a, b)
#define vec_floordiv(a, b) each_pair(float_floordiv, a, b)

// To the nearest whole number, or the even one of two. From 2^23 on, every float is whole.
INLINE Vec vec_round(Vec x) {
    Vec size = vec_abs(x), whole = vec_select(size < 0x1p23F, size + 0x1p23F - 0x1p23F, size);
    return (Vec)((Bits)whole | ((Bits)x & ~0x7fffffff));
}

INLINE Vec vec_floor(Vec x) {
    Vec whole = vec_round(x);
    return whole - vec_truth(whole > x);
}

// Minimax fits: of erf(x) / x in x^2 up to 1, and of log(erfc(x)) from there on.
INLINE Vec vec_erf(Vec x) {
    Vec size = vec_min(vec_splat(4), vec_abs(x));
    Vec near = x * POLYNOMIAL(x * x, 7.88907706e-05F, -8.02082857e-04F, 5.18953391e-03F,
                              -2.68544439e-02F, 1.12836002e-01F, -3.76126271e-01F, 1.12837917F);
    Vec far = 1.0F - vec_exp_finite(POLYNOMIAL(size, -1.64411750e-05F, 3.70310843e-04F,
                                               -3.80466663e-03F, 2.39953619e-02F, -1.06277999e-01F,
                                               -6.35419839e-01F, -1.12835780F, -9.44476761e-05F));
    return vec_select(size < 1.0F, near, vec_select(x < 0.0F, -far, far));
}

// An argument's reduction needs more digits than a float has.
typedef double Doubles __attribute__((vector_size(2 * sizeof(Vec))));
#define AS_DOUBLES(x) __builtin_convertvector(x, Doubles)
#define AS_FLOATS(x) __builtin_convertvector(x, Vec)

// sin(x + quarters pi / 2), which is the sine or the cosine of an r within pi / 4 of 0.
INLINE Vec vec_wave(Vec x, int quarters) {
    if (vec_any_above(vec_abs(x), vec_splat(0x1p17F)))
        return each_lane(quarters ? cosf : sinf, x);
    Vec rounded = vec_fma(x, vec_splat(0.636619772F), vec_splat(0x1.8p23F));
    Doubles n = AS_DOUBLES(rounded - 0x1.8p23F);
    Vec r = AS_FLOATS(AS_DOUBLES(x) - n * 0x1.921fb544p0 - n * 0x1.0b4611a626331p-34);
    UnsignedBits turn = (UnsignedBits)rounded + (unsigned)quarters;
    Vec sine = r * POLYNOMIAL(r * r, 1.0F / 362880, -1.0F / 5040, 1.0F / 120, -1.0F / 6, 1);
    Vec cosine = POLYNOMIAL(r * r, -1.0F / 3628800, 1.0F / 40320, -1.0F / 720, 1.0F / 24, -0.5F, 1);
    return (Vec)((UnsignedBits)vec_select((turn & 1) != 0, cosine, sine) ^ (turn & 2) << 30);
}

#define vec_sin(a) vec_wave(a, 0)
#define vec_cos(a) vec_wave(a, 1)

// exp(b log(a)), with the exponent in double. The C library has all the special cases.
INLINE Vec vec_pow(Vec a, Vec b) {
    Bits n = (Bits)((UnsignedBits)a - (UnsignedBits)vec_splat(0.70710678F)) >> 23;
    Doubles m = AS_DOUBLES((Vec)((UnsignedBits)a - ((UnsignedBits)n << 23)));
    Doubles s = (m - 1) / (m + 1);
    Vec square = AS_FLOATS(s * s);
    Vec tail = square * POLYNOMIAL(square, 2.0F / 11, 2.0F / 9, 2.0F / 7, 2.0F / 5, 2.0F / 3);
    Doubles exponent =
        AS_DOUBLES(b) * (AS_DOUBLES(n) * 0.693147180559945309 + s * (2 + AS_DOUBLES(tail)));
    Vec high = AS_FLOATS(exponent), low = AS_FLOATS(exponent - AS_DOUBLES(high));
    Bits is_usual = (a >= 0x1p-126F) & (a < INFINITY) & (vec_abs(high) < 87.0F);
    if (vec_any_above(vec_splat(1), vec_truth(is_usual)))
        return each_pair(powf, a, b);
    return vec_exp_finite(high) * (1.0F + low);
}
