// The vector operations that need AVX2's own instructions. simd_avx512.h describes them.
#include <immintrin.h>

enum { LANES = 8, TILE_ROWS = 6, TILE_VECTORS = 2 };

typedef float Vec __attribute__((vector_size(32)));
typedef int Bits __attribute__((vector_size(sizeof(Vec))));

INLINE Vec vec_splat(float x) {
    return _mm256_set1_ps(x);
}

INLINE __m256i first_lanes(long n) {
    return _mm256_cmpgt_epi32(_mm256_set1_epi32((int)n), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE Vec vec_load_some(const float *p, long n) {
    return n == LANES ? _mm256_loadu_ps(p) : _mm256_maskload_ps(p, first_lanes(n));
}

// In halves, quarters and eighths, since a masked store takes some 20 cycles on AMD's cores.
INLINE void vec_store_some(float *p, Vec x, long n) {
    if (n == LANES) {
        _mm256_storeu_ps(p, x);
        return;
    }
    __m128 rest = _mm256_castps256_ps128(x);
    if (n & 4) {
        _mm_storeu_ps(p, rest);
        rest = _mm256_extractf128_ps(x, 1);
    }
    if (n & 2) {
        _mm_storeu_si64(p + (n & 4), _mm_castps_si128(rest));
        rest = _mm_movehl_ps(rest, rest);
    }
    if (n & 1)
        _mm_store_ss(p + (n & 6), rest);
}

INLINE Vec vec_fma(Vec a, Vec b, Vec c) {
    return _mm256_fmadd_ps(a, b, c);
}

INLINE Vec vec_accumulate(Vec sum, Vec a, Vec b) {
    __asm__ volatile("vfmadd231ps %2, %1, %0" : "+x"(sum) : "x"(a), "x"(b));
    return sum;
}

INLINE Vec vec_max(Vec a, Vec b) {
    return _mm256_max_ps(a, b);
}

INLINE Vec vec_min(Vec a, Vec b) {
    return _mm256_min_ps(a, b);
}

INLINE Vec vec_sqrt(Vec x) {
    return _mm256_sqrt_ps(x);
}

INLINE Vec vec_reciprocal(Vec x) {
    return 1.0F / x;
}

INLINE Vec vec_rough_rsqrt(Vec x) {
    return _mm256_rsqrt_ps(x);
}

INLINE Vec vec_permute(Vec x, Bits from) {
    return _mm256_permutevar8x32_ps(x, (__m256i)from);
}

INLINE int vec_any_above(Vec a, Vec b) {
    return _mm256_movemask_ps(_mm256_cmp_ps(a, b, _CMP_NLE_UQ));
}

INLINE Vec vec_load_bf16(const Bf16 *p, long n) {
    __m128i narrow = {0};
    memcpy(&narrow, p, (size_t)n * sizeof *p);
    return (Vec)_mm256_slli_epi32(_mm256_cvtepu16_epi32(narrow), 16);
}

INLINE void vec_store_bf16(Bf16 *p, Vec x, long n) {
    __m256i wide = _mm256_srli_epi32((__m256i)x, 16);
    __m128i narrow =
        _mm_packus_epi32(_mm256_castsi256_si128(wide), _mm256_extracti128_si256(wide, 1));
    memcpy(p, &narrow, (size_t)n * sizeof *p);
}

INLINE void vec_transpose(Vec rows[LANES]) {
    Vec pairs[LANES], quads[LANES];
    UNROLL for (int i = 0; i < LANES; i += 2) {
        pairs[i] = _mm256_unpacklo_ps(rows[i], rows[i + 1]);
        pairs[i + 1] = _mm256_unpackhi_ps(rows[i], rows[i + 1]);
    }
    UNROLL for (int i = 0; i < LANES; i += 2) {
        int from = (i & 4) + (i >> 1 & 1);
        quads[i] = _mm256_shuffle_ps(pairs[from], pairs[from + 2], 0x44);
        quads[i + 1] = _mm256_shuffle_ps(pairs[from], pairs[from + 2], 0xee);
    }
    UNROLL for (int i = 0; i < 4; i++) {
        rows[i] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x20);
        rows[i + 4] = _mm256_permute2f128_ps(quads[i], quads[i + 4], 0x31);
    }
}
