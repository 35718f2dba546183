// Copies a product's operands into the order in which the microkernel reads them.
#pragma once

#include "runtime/tile/micro.h"

// Rows of a source that are read side by side. Each is a stream of its own, so their misses
// overlap.
enum { PACKED_TOGETHER = 4 };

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

static void pack_transposed(float *panels, long panel_size, long k, long n, const float *b,
                            long b_col) {
    for (long j = 0; j < n; j += LANES) {
        float *to = panels + j / TILE_COLUMNS * panel_size + j % TILE_COLUMNS;
        const float *from = b + j * b_col;
        for (long p = 0; p < k; p += LANES, to += (long)LANES * TILE_COLUMNS, from += LANES)
            if (j + LANES <= n && p + LANES <= k)
                transpose_square(to, TILE_COLUMNS, from, b_col, LANES, LANES);
            else
                transpose_square(to, TILE_COLUMNS, from, b_col, smaller(LANES, n - j),
                                 smaller(LANES, k - p));
    }
}

INLINE void pack_some_rows(const int rows, float *panel, long panel_size, long n, IN(float, b)) {
    for (; n >= TILE_COLUMNS && b_col == 1; n -= TILE_COLUMNS) {
        UNROLL for (long p = 0; p < rows; p++) {
            __builtin_prefetch(b + (p + PACKED_TOGETHER) * b_row);
            UNROLL for (long j = 0; j < TILE_COLUMNS; j += LANES) {
                vec_store(panel + p * TILE_COLUMNS + j, vec_load(b + p * b_row + j));
            }
        }
        panel += panel_size;
        b += TILE_COLUMNS;
    }
    for (long p = 0; p < rows && n > 0; p++, b += b_row, panel += TILE_COLUMNS)
        EACH_VECTOR(j, some, n,
                    vec_store(panel + j / TILE_COLUMNS * panel_size + j % TILE_COLUMNS,
                              vec_get(b + j * b_col, b_col, some)));
}

// Copies b[k, n] into panels of TILE_COLUMNS columns, which start `panel_size` floats apart.
static void pack_panels(float *panels, long panel_size, long k, long n, IN(float, b)) {
    if (b_row == 1 && b_col != 1) {
        pack_transposed(panels, panel_size, k, n, b, b_col);
        return;
    }
    long p = 0;
    for (; p + PACKED_TOGETHER <= k; p += PACKED_TOGETHER)
        pack_some_rows(PACKED_TOGETHER, panels + p * TILE_COLUMNS, panel_size, n, b + p * b_row,
                       b_row, b_col);
    for (; p < k; p++)
        pack_some_rows(1, panels + p * TILE_COLUMNS, panel_size, n, b + p * b_row, b_row, b_col);
}

// Floats from one tile of a packed A to the next.
INLINE long packed_tile_size(long k) {
    return k * TILE_ROWS + LINE_FLOATS;
}

// One wide move serves a step of a tile, as long as there are more rows to read into. What it
// writes beyond the step, the next one overwrites.
INLINE void pack_some_steps(const int steps, float *tile, long tile_size, long m, const float *a,
                            long a_col) {
    enum { MOVE = 8 };
    for (; m >= MOVE; m -= TILE_ROWS, a += TILE_ROWS, tile += tile_size) {
        UNROLL for (long p = 0; p < steps; p++) {
            memcpy(tile + p * TILE_ROWS, a + p * a_col, MOVE * sizeof(float));
        }
    }
    for (long p = 0; p < steps; p++)
        for (long i = 0; i < m; i++)
            tile[i / TILE_ROWS * tile_size + p * TILE_ROWS + i % TILE_ROWS] = a[p * a_col + i];
}

// Copies a transposed a[m, k] so that the elements of each TILE_ROWS rows lie together.
static void pack_tiles(float *tiles, long m, long k, const float *a, long a_col) {
    enum { STEPS = 8 };
    long p = 0, tile_size = packed_tile_size(k);
    for (; p + STEPS <= k; p += STEPS)
        pack_some_steps(STEPS, tiles + p * TILE_ROWS, tile_size, m, a + p * a_col, a_col);
    for (; p < k; p++)
        pack_some_steps(1, tiles + p * TILE_ROWS, tile_size, m, a + p * a_col, a_col);
}
