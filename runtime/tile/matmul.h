// The matrix product. A block of B stays in L2 while a few rows of A, in L1, sweep across it.
#ifndef STEPC_MATMUL_H
#define STEPC_MATMUL_H

#include "runtime/tile/micro.h"

enum {
    MAX_DEPTH = 512,            // of a block: TILE_ROWS rows of A this long fit in any L1
    MAX_BLOCK_FLOATS = 1 << 17, // of B
    BAND_TILES = 8,
    BAND_ROWS = BAND_TILES * TILE_ROWS, // of A at a time: whole cache lines, when A is transposed
    PACKED_STEP = 8,                    // floats that a tile of them takes for each step
    PACKED_A = 2 * MAX_BLOCK_FLOATS,    // where they lie in Worker.packing, after B
};

// A block of B as the microkernel reads it.
typedef struct {
    const float *data;
    long panel_size, step;
} Panels;

// The largest equal parts, in whole units, that are at most about `limit`.
INLINE long even_part(long total, long limit, long unit) {
    return divide_up(divide_up(total, divide_up(total, limit < unit ? unit : limit)), unit) * unit;
}

INLINE long block_floats(const Worker *w) {
    return least(w->cache_floats * 2 / 5, MAX_BLOCK_FLOATS);
}

INLINE Panels packed_panels(const Worker *w, long k) {
    return (Panels){w->packing, k * TILE_COLUMNS + LINE_FLOATS, TILE_COLUMNS};
}

PRIMITIVE void tile_pack(Worker *w, long k, long n, IN(float, b)) {
    pack_panels(w->packing, packed_panels(w, k).panel_size, k, n, b, b_row, b_col);
}

// Packing is also the fastest way to fetch B from afar, so it pays unless few rows will read it.
static Panels prepare_b(Worker *w, long m, long k, long n, IN(float, b)) {
    if (b_col == 1 && n % LANES == 0 && m <= 2L * TILE_ROWS)
        return (Panels){b, TILE_COLUMNS, b_row};
    tile_pack(w, k, n, b, b_row, b_col);
    return packed_panels(w, k);
}

// Runs a tile whose rows are set across the n columns of b.
static void sweep(Micro *t, const Panels *b, long n) {
    t->b = b->data;
    t->b_step = b->step;
    for (long j = 0; j < n; j += TILE_COLUMNS, t->b += b->panel_size) {
        t->cols = least(TILE_COLUMNS, n - j);
        micro(t);
        for (long i = 0; i < t->rows; i++)
            t->c[i] += TILE_COLUMNS;
    }
}

static void multiply_rows(Micro *t, long m, long n, float *c, long c_row, IN(float, a),
                          const Panels *b) {
    t->a_step = a_col;
    for (long i = 0; i < m; i += t->rows) {
        t->rows = next_rows(m - i);
        for (long r = 0; r < t->rows; r++) {
            t->a[r] = a + (i + r) * a_row;
            t->c[r] = c + (i + r) * c_row;
        }
        sweep(t, b, n);
    }
}

// Copies rows of a transposed A so that each tile's elements lie together, `tile_size` apart.
static void pack_rows(float *packed, long tile_size, long rows, long k, const float *a,
                      long a_col) {
    for (long p = 0; p < k && rows == BAND_ROWS; p++, a += a_col, packed += PACKED_STEP) {
        UNROLL for (long r = 0; r < BAND_ROWS; r += LINE_FLOATS) {
            __builtin_prefetch(a + 8 * a_col + r);
        }
        // One wide move serves a tile, as long as there is another after it to read into.
        UNROLL for (long t = 0; t < BAND_TILES; t++) {
            memcpy(packed + t * tile_size, a + t * TILE_ROWS,
                   (t < BAND_TILES - 1 ? PACKED_STEP : TILE_ROWS) * sizeof(float));
        }
    }
    for (long p = 0; p < k && rows < BAND_ROWS; p++, a += a_col, packed += PACKED_STEP) {
        long t = 0;
        for (; t * TILE_ROWS + PACKED_STEP <= rows; t++)
            memcpy(packed + t * tile_size, a + t * TILE_ROWS, PACKED_STEP * sizeof(float));
        for (; t * TILE_ROWS < rows; t++)
            for (long r = 0; r < least(TILE_ROWS, rows - t * TILE_ROWS); r++)
                packed[t * tile_size + r] = a[t * TILE_ROWS + r];
    }
}

static void prefetch_matrix(Worker *w, long rows, long cols, IN(float, x)) {
    if (x_col == 1)
        tile_prefetch(w, rows, cols, x, x_row);
    else if (x_row == 1)
        tile_prefetch(w, cols, rows, x, x_col);
}

// Takes A a band of rows at a time, and fetches the next band meanwhile. A transposed A is packed:
// as it lies, every step of a tile would be on another page, or in the same cache set.
static void multiply_block(Worker *w, long m, long n, long k, float *c, long c_row, IN(float, a),
                           const Panels *b, int accumulate) {
    Run run = {0, 0, k};
    Micro tile = {.runs = &run, .run_count = 1, .accumulate = accumulate, .prefetch = &w->prefetch};
    float *packed = w->packing + PACKED_A;
    long tile_size = k * PACKED_STEP + LINE_FLOATS;
    int transposed = a_row == 1 && a_col > LINE_FLOATS;
    for (long i = 0; i < m; i += BAND_ROWS, a += BAND_ROWS * a_row, c += BAND_ROWS * c_row) {
        long rows = least(BAND_ROWS, m - i);
        if (transposed)
            pack_rows(packed, tile_size, rows, k, a, a_col);
        long wishes = w->prefetch.count;
        if (i + rows < m || transposed)
            prefetch_matrix(w, BAND_ROWS, k, a + rows * a_row, a_row, a_col);
        if (!transposed)
            multiply_rows(&tile, rows, n, c, c_row, a, a_row, a_col, b);
        for (long r = 0; transposed && r < rows; r += TILE_ROWS)
            multiply_rows(&tile, least(TILE_ROWS, rows - r), n, c + r * c_row, c_row,
                          packed + r / TILE_ROWS * tile_size, 1, PACKED_STEP, b);
        prefetch_forget(w, wishes);
    }
    w->flops += 2 * m * n * k;
}

// tile_matmul, which can also add to c.
static void multiply(Worker *w, long m, long n, long k, float *c, long c_row, IN(float, a),
                     IN(float, b), int accumulate) {
    long depth = even_part(k, MAX_DEPTH, LANES);
    long width = even_part(n, least(block_floats(w) / depth, 4096), TILE_COLUMNS);
    for (long j = 0; j < n; j += width) {
        for (long p = 0; p < k; p += depth) {
            long cols = least(width, n - j), inner = least(depth, k - p);
            Panels panels = prepare_b(w, m, inner, cols, b + p * b_row + j * b_col, b_row, b_col);
            long wishes = w->prefetch.count;
            long next_p = p + depth < k ? p + depth : 0, next_j = next_p ? j : j + width;
            if (next_j < n)
                prefetch_matrix(w, least(depth, k - next_p), least(width, n - next_j),
                                b + next_p * b_row + next_j * b_col, b_row, b_col);
            multiply_block(w, m, cols, inner, c + j, c_row, a + p * a_col, a_row, a_col, &panels,
                           accumulate || p > 0);
            prefetch_forget(w, wishes);
        }
    }
    prefetch_forget(w, 0);
}

PRIMITIVE void tile_matmul_packed(Worker *w, long m, long n, long k, float *c, long c_row,
                                  IN(float, a)) {
    Panels panels = packed_panels(w, k);
    multiply_block(w, m, n, k, c, c_row, a, a_row, a_col, &panels, 0);
    prefetch_forget(w, 0);
}

PRIMITIVE void tile_matmul(Worker *w, long m, long n, long k, float *c, long c_row, IN(float, a),
                           IN(float, b)) {
    for (long i = 0; i < m && k == 0; i++)
        memset(c + i * c_row, 0, (size_t)n * sizeof(float));
    if (k > 0)
        multiply(w, m, n, k, c, c_row, a, a_row, a_col, b, b_row, b_col, 0);
}

#endif
