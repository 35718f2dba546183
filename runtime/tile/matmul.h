// The matrix product. A block of B stays in L2 while a few rows of A, in L1, sweep across it.
#ifndef STEPC_MATMUL_H
#define STEPC_MATMUL_H

#include "runtime/tile/micro.h"

enum {
    MAX_DEPTH = 512,               // of a block: TILE_ROWS rows of A this long fit in any L1
    MAX_BLOCK_FLOATS = 1 << 17,    // of B
    PACKED_ROWS = 8 * TILE_ROWS,   // of A at a time: whole cache lines, when A is transposed
    PACKED_A = PACKING_FLOATS / 2, // where they lie in Worker.packing, after B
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

// Packing is also the fastest way to fetch B from afar, so it pays unless few rows will read it.
static Panels prepare_b(Worker *w, long m, long k, long n, IN(float, b)) {
    if (b_col == 1 && n % LANES == 0 && m <= 2L * TILE_ROWS)
        return (Panels){b, TILE_COLUMNS, b_row};
    long panel_size = k * TILE_COLUMNS + LINE_FLOATS;
    pack_panels(w->packing, panel_size, k, n, b, b_row, b_col);
    return (Panels){w->packing, panel_size, TILE_COLUMNS};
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

// A transposed A would put every step of a tile on another page, or in the same cache set.
static void multiply_block(Worker *w, Micro *t, long m, long n, long k, float *c, long c_row,
                           IN(float, a), const Panels *b) {
    if (a_row != 1 || a_col <= PACKED_ROWS) {
        multiply_rows(t, m, n, c, c_row, a, a_row, a_col, b);
        return;
    }
    float *packed = w->packing + PACKED_A;
    for (long i = 0; i < m; i += PACKED_ROWS) {
        long rows = least(PACKED_ROWS, m - i);
        for (long p = 0; p < k; p++)
            EACH_VECTOR(r, some, rows,
                        vec_store(packed + p * PACKED_ROWS + r,
                                  vec_load_some(a + p * a_col + i + r, some)));
        multiply_rows(t, rows, n, c + i * c_row, c_row, packed, 1, PACKED_ROWS, b);
    }
}

static void prefetch_matrix(Worker *w, long rows, long cols, IN(float, x)) {
    if (x_col == 1)
        tile_prefetch(w, rows, cols, x, x_row);
    else if (x_row == 1)
        tile_prefetch(w, cols, rows, x, x_col);
}

// tile_matmul, which can also add to c.
static void multiply(Worker *w, long m, long n, long k, float *c, long c_row, IN(float, a),
                     IN(float, b), int accumulate) {
    long depth = even_part(k, MAX_DEPTH, LANES);
    long width = even_part(n, least(block_floats(w) / depth, 4096), TILE_COLUMNS);
    for (long j = 0; j < n; j += width) {
        for (long p = 0; p < k; p += depth) {
            long cols = least(width, n - j);
            Run run = {0, 0, least(depth, k - p)};
            Panels panels =
                prepare_b(w, m, run.count, cols, b + p * b_row + j * b_col, b_row, b_col);

            long wishes = w->prefetch.count;
            long next_p = p + depth < k ? p + depth : 0, next_j = next_p ? j : j + width;
            if (next_j < n)
                prefetch_matrix(w, least(depth, k - next_p), least(width, n - next_j),
                                b + next_p * b_row + next_j * b_col, b_row, b_col);
            prefetch_pace(&w->prefetch,
                          divide_up(m, TILE_ROWS) * divide_up(cols, TILE_COLUMNS) * run.count);

            Micro t = {.runs = &run, .run_count = 1, .prefetch = &w->prefetch};
            t.accumulate = accumulate || p > 0;
            multiply_block(w, &t, m, cols, run.count, c + j, c_row, a + p * a_col, a_row, a_col,
                           &panels);
            w->prefetch.count = least(w->prefetch.count, wishes);
        }
    }
    w->prefetch.count = 0;
    w->flops += 2 * m * n * k;
}

PRIMITIVE void tile_matmul(Worker *w, long m, long n, long k, float *c, long c_row, IN(float, a),
                           IN(float, b)) {
    for (long i = 0; i < m && k == 0; i++)
        memset(c + i * c_row, 0, (size_t)n * sizeof(float));
    if (k > 0)
        multiply(w, m, n, k, c, c_row, a, a_row, a_col, b, b_row, b_col, 0);
}

#endif
