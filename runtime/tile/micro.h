// The one microkernel behind every product, and the packing that feeds it.
//
// It keeps a tile of up to TILE_ROWS x TILE_COLUMNS results in registers while it sums any number
// of runs of outer products into it. Elements of A are broadcast, so A may have any strides; rows
// of B are loaded as vectors.
#ifndef STEPC_MICRO_H
#define STEPC_MICRO_H

#include "runtime/tile/prefetch.h"

enum { TILE_COLUMNS = TILE_VECTORS * LANES };

// `count` outer products, starting at these offsets from the rows of A and from B.
typedef struct {
    long a, b, count;
} Run;

typedef struct {
    const float *a[TILE_ROWS];
    float *c[TILE_ROWS];
    const float *b; // readable up to a whole number of vectors in each row
    long a_step, b_step;
    const Run *runs;
    long run_count;
    long rows, cols;
    int accumulate;
    Prefetch *prefetch;
} Micro;

INLINE void add_outer_product(Vec sum[TILE_ROWS][TILE_VECTORS], const int rows, const int vectors,
                              const float *const *a, long at, const float *b) {
    Vec row[TILE_VECTORS];
    UNROLL for (int j = 0; j < vectors; j++) {
        row[j] = vec_load(b + (long)j * LANES);
    }
    UNROLL for (int i = 0; i < rows; i++) {
        Vec x = vec_splat(a[i][at]);
        UNROLL for (int j = 0; j < vectors; j++) {
            sum[i][j] = vec_fma(x, row[j], sum[i][j]);
        }
    }
}

INLINE void micro_sized(const Micro *t, const int rows, const int vectors) {
    Vec sum[TILE_ROWS][TILE_VECTORS];
    const float *a[TILE_ROWS];
    UNROLL for (int i = 0; i < rows; i++) {
        a[i] = t->a[i];
        UNROLL for (int j = 0; j < vectors; j++) {
            sum[i][j] = vec_splat(0);
            __builtin_prefetch(t->c[i] + (long)j * LANES, 1);
        }
    }
    long a_step = t->a_step, b_step = t->b_step;
    for (const Run *run = t->runs; run < t->runs + t->run_count; run++) {
        const float *b = t->b + run->b;
        long at = run->a;
        for (long left = run->count; left > 0;) {
            long k = prefetch_some(t->prefetch, left);
            for (left -= k; k > 0; k--, at += a_step, b += b_step)
                add_outer_product(sum, rows, vectors, a, at, b);
        }
    }
    long last = t->cols - (long)(vectors - 1) * LANES;
    int accumulate = t->accumulate;
    UNROLL for (int i = 0; i < rows; i++) {
        float *c = t->c[i];
        UNROLL for (int j = 0; j < vectors; j++, c += LANES) {
            long n = j == vectors - 1 ? last : LANES;
            vec_store_some(c, accumulate ? sum[i][j] + vec_load_some(c, n) : sum[i][j], n);
        }
    }
}

INLINE void micro_of_width(const Micro *t, const int vectors) {
    switch (t->rows) {
    case 1: micro_sized(t, 1, vectors); break;
    case 2: micro_sized(t, 2, vectors); break;
    case 3: micro_sized(t, 3, vectors); break;
    case 4: micro_sized(t, 4, vectors); break;
    case 5: micro_sized(t, 5, vectors); break;
    default: micro_sized(t, TILE_ROWS, vectors); break;
    }
}

static void micro(const Micro *t) {
    if (t->cols > TILE_COLUMNS - LANES)
        micro_of_width(t, TILE_VECTORS);
    else if (t->cols <= LANES)
        micro_of_width(t, 1);
    else if (TILE_VECTORS > 2 && t->cols <= 2L * LANES)
        micro_of_width(t, 2);
    else if (TILE_VECTORS > 3)
        micro_of_width(t, TILE_VECTORS - 1);
}

// How many of the `left` rows the next tile takes. A tile of one or two rows has too few sums to
// keep the multipliers busy, so the last two tiles share their rows evenly.
INLINE long next_rows(long left) {
    return left <= TILE_ROWS ? left : left < 2L * TILE_ROWS ? divide_up(left, 2) : TILE_ROWS;
}

// to[j, i] = from[i, j] for up to LANES x LANES elements, with whole vectors stored.
INLINE void transpose_square(float *to, long to_row, const float *from, long from_row, long rows,
                             long cols) {
    Vec square[LANES];
    UNROLL for (int i = 0; i < LANES; i++) {
        square[i] = i < rows ? vec_load_some(from + i * from_row, cols) : vec_splat(0);
    }
    vec_transpose(square);
    UNROLL for (int j = 0; j < LANES; j++) {
        if (j < cols)
            vec_store(to + j * to_row, square[j]);
    }
}

// Copies b[k, n] into panels of TILE_COLUMNS columns, which start `panel_size` floats apart.
static void pack_panels(float *panels, long panel_size, long k, long n, IN(float, b)) {
    if (b_row != 1 || b_col == 1) {
        for (long p = 0; p < k; p++, b += b_row, panels += TILE_COLUMNS)
            EACH_VECTOR(j, some, n,
                        vec_store(panels + j / TILE_COLUMNS * panel_size + j % TILE_COLUMNS,
                                  vec_get(b + j * b_col, b_col, some)));
        return;
    }
    for (long j = 0; j < n; j += LANES) {
        float *to = panels + j / TILE_COLUMNS * panel_size + j % TILE_COLUMNS;
        const float *from = b + j * b_col;
        for (long p = 0; p < k; p += LANES, to += (long)LANES * TILE_COLUMNS, from += LANES)
            if (j + LANES <= n && p + LANES <= k)
                transpose_square(to, TILE_COLUMNS, from, b_col, LANES, LANES);
            else
                transpose_square(to, TILE_COLUMNS, from, b_col, least(LANES, n - j),
                                 least(LANES, k - p));
    }
}

#endif
