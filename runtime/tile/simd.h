// Vectors of floats, as wide as the instruction set that this file is compiled for allows.
#pragma once

#include <math.h>
#include <string.h>

#include "base/rounding.h"
#include "runtime/tile/tile.h"

// Register tiles live in registers only if their loops are unrolled and their helpers inlined.
// Under a sanitizer that would take minutes to compile, and gain nothing.
#define INLINE static inline __attribute__((always_inline, unused))
#if defined(__SANITIZE_ADDRESS__)
#define UNROLL
#elif defined(__clang__) // it would take a count as a factor, and leave shorter loops rolled
#define UNROLL _Pragma("clang loop unroll(full)")
#else
#define UNROLL _Pragma("GCC unroll 32")
#endif

#if defined(__AVX512BW__) && !defined(SIMD_GENERIC)
#include "runtime/tile/simd_avx512.h"
#elif defined(__AVX2__) && defined(__FMA__) && !defined(SIMD_GENERIC)
#include "runtime/tile/simd_avx2.h"
#else
#include "runtime/tile/simd_generic.h"
#endif

typedef unsigned UnsignedBits __attribute__((vector_size(sizeof(Vec))));

// From `first` up to, but without, `end`.
typedef struct {
    long first, end;
} Span;

INLINE Vec vec_load(const float *p) {
    return vec_load_some(p, LANES);
}

INLINE void vec_store(float *p, Vec x) {
    vec_store_some(p, x, LANES);
}

INLINE Vec vec_select(Bits mask, Vec a, Vec b) {
    return (Vec)((mask & (Bits)a) | (~mask & (Bits)b));
}

INLINE Bits vec_lane_numbers(void) {
    Bits numbers = {0};
    UNROLL for (int i = 0; i < LANES; i++) {
        numbers[i] = i;
    }
    return numbers;
}

// The first n lanes of x, and `rest` in the others.
INLINE Vec vec_keep(Vec x, long n, float rest) {
    return n == LANES ? x : vec_select(vec_lane_numbers() < (int)n, x, vec_splat(rest));
}

// Elements that lie at most so far apart are picked out of whole vectors.
enum { CLOSE_STRIDE = LANES / 4 + 1 };

INLINE Vec vec_pick(const float *p, long stride, long n) {
    Vec x = {0};
    Bits from = vec_lane_numbers() * (int)stride;
    for (long left = (n - 1) * stride + 1; left > 0; left -= LANES, p += LANES, from -= LANES)
        x = vec_select(from >= 0, vec_permute(vec_load_some(p, smaller(left, LANES)), from), x);
    return x;
}

static __attribute__((noinline, unused)) Vec vec_gather(const float *p, long stride, long n) {
    if (stride >= 0 && stride <= CLOSE_STRIDE)
        return vec_pick(p, stride, n);
    float lanes[LANES] = {0};
    for (long i = 0; i < n; i++)
        lanes[i] = p[i * stride];
    return vec_load(lanes);
}

static __attribute__((noinline, unused)) void vec_scatter(float *p, long stride, Vec x, long n) {
    for (long i = 0; i < n; i++)
        p[i * stride] = x[i];
}

// n elements that are `stride` apart. The other lanes hold anything.
INLINE Vec vec_get(const float *p, long stride, long n) {
    if (stride == 1)
        return vec_load_some(p, n);
    return stride == 0 ? vec_splat(*p) : vec_gather(p, stride, n);
}

INLINE void vec_put(float *p, long stride, Vec x, long n) {
    if (stride == 1)
        vec_store_some(p, x, n);
    else
        vec_scatter(p, stride, x, n);
}

// Runs the statement for each vector of `count` elements, with `j` its first and `n` its length.
// It is compiled twice, so that whole vectors pay nothing for the tail's mask.
#define EACH_VECTOR(j, n, count, ...)              \
    do {                                           \
        long j = 0;                                \
        for (; j + LANES <= (count); j += LANES) { \
            const long n = LANES;                  \
            __VA_ARGS__;                           \
        }                                          \
        if (j < (count)) {                         \
            const long n = (count)-j;              \
            __VA_ARGS__;                           \
        }                                          \
    } while (0)

INLINE float vec_total(Vec x) {
    UNROLL for (int half = LANES / 2; half > 0; half /= 2) {
        x += vec_permute(x, vec_lane_numbers() ^ half);
    }
    return x[0];
}

// NaNs may be passed over.
INLINE float vec_largest(Vec x) {
    UNROLL for (int half = LANES / 2; half > 0; half /= 2) {
        x = vec_max(x, vec_permute(x, vec_lane_numbers() ^ half));
    }
    return x[0];
}
