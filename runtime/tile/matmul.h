// The matrix product. The inner dimension is cut into K-panels. Within one, a block of B stays in
// L2, packed, while all the rows of A sweep across it, a tile at a time.
#pragma once

#include "runtime/tile/pack.h"

// For the K-panels that a primitive chooses itself. With narrower blocks, A is fetched too often.
enum { MAX_DEPTH = 512, USUAL_WIDTH = 128 };

enum { FEW_ROWS = 2 * TILE_ROWS };

INLINE long block_floats(const Worker *w) {
    return smaller(w->cache_floats / 2, RIGHT_FLOATS);
}

INLINE long k_panel_depth(const Product *p) {
    return smaller(p->depth, p->k - p->k_panel);
}

INLINE long block_width(const Product *p) {
    return smaller(p->width, p->n - p->col);
}

INLINE const float *block_start(const Product *p) {
    return p->b + p->k_panel * p->b_row + p->col * p->b_col;
}

INLINE Panels packed_panels(const Worker *w, long k) {
    return (Panels){w->packing, k * TILE_COLUMNS + LINE_FLOATS, TILE_COLUMNS};
}

// As a transposed A lies, every step of a tile would be on another page, or in the same cache set.
INLINE int packs_left(const Product *p) {
    return p->a_row == 1 && p->a_col > LINE_FLOATS;
}

// Packing is also the fastest way to fetch B from afar, so it pays unless few rows will read it.
INLINE int packs_right(const Product *p) {
    return p->b_col != 1 || block_width(p) % LANES || p->m > FEW_ROWS;
}

INLINE float *packed_tiles(const Worker *w) {
    return w->packing + PACKING_FLOATS - LEFT_FLOATS;
}

static void prefetch_matrix(Worker *w, long rows, long cols, IN(float, x)) {
    if (x_col == 1)
        tile_prefetch(w, rows, cols, x, x_row);
    else if (x_row == 1)
        tile_prefetch(w, cols, rows, x, x_col);
}

static void start_k_panel(Worker *w, Product *p, long k_panel) {
    p->k_panel = k_panel;
    const float *a = p->a + k_panel * p->a_col;
    if (packs_left(p) && !(p->held && *p->held == a))
        pack_tiles(packed_tiles(w), p->m, k_panel_depth(p), a, p->a_col);
    if (p->held)
        *p->held = a;
}

// Moves to a block of B, and asks for the one after it.
static void start_block(Worker *w, Product *p, long col) {
    p->col = col;
    Product next = *p;
    next.col += p->width;
    if (next.col >= p->n) {
        next.col = 0;
        next.k_panel += p->depth;
    }
    if (next.k_panel >= p->k && p->beyond) {
        next.k_panel = 0;
        next.col = p->n;
        next.n += p->beyond;
    }
    if (next.k_panel < p->k)
        prefetch_matrix(w, k_panel_depth(&next), block_width(&next), block_start(&next), p->b_row,
                        p->b_col);
}

// Points a tile at its rows of A, and asks for those of the next one.
static void aim_tile(Worker *w, const Product *p, Micro *t, long row, long left) {
    long k = k_panel_depth(p), size = packed_tile_size(k), a_row = packs_left(p) ? 1 : p->a_row;
    const float *a = packs_left(p) ? packed_tiles(w) + row / TILE_ROWS * size
                                   : p->a + row * a_row + p->k_panel * p->a_col;
    t->rows = packs_left(p) ? smaller(left, TILE_ROWS) : next_rows(left);
    t->a_step = packs_left(p) ? TILE_ROWS : p->a_col;
    t->lie = packs_left(p) ? A_PACKED : p->a_col == 1 ? A_ROWS : a_row == 1 ? A_COLUMNS : A_ANY;
    for (long i = 0; i < t->rows; i++)
        t->a[i] = a + i * a_row;
    long coming = smaller(TILE_ROWS, p->m - row - t->rows);
    if (coming && packs_left(p))
        tile_prefetch(w, 1, size, a + size, 0);
    else if (coming && !packs_left(p) && p->a_col == 1)
        tile_prefetch(w, coming, k, a + t->rows * a_row, a_row);
}

// A tile can pack B as it multiplies. It reads down the columns, so that pays only while several
// rows share a page.
INLINE int packs_in_passing(const Product *p, const Micro *t) {
    return t->rows == TILE_ROWS && block_width(p) % TILE_COLUMNS == 0 && p->b_col == 1 &&
           p->b_row <= 512;
}

// A block is packed for its first tile.
static void sweep_block(Worker *w, const Product *p, const Micro *t, int is_first) {
    long k = k_panel_depth(p), n = block_width(p);
    Panels given = {block_start(p), TILE_COLUMNS, p->b_row}, packed = packed_panels(w, k);
    if (!packs_right(p)) {
        sweep(t, &given, n);
    } else if (is_first && packs_in_passing(p, t)) {
        sweep_and_pack(t, &given, n, w->packing, packed.panel_size);
    } else {
        if (is_first)
            pack_panels(w->packing, packed.panel_size, k, n, given.data, p->b_row, p->b_col);
        sweep(t, &packed, n);
    }
}

// Some rows of the current block. `c` is the first of their results.
static void multiply_rows(Worker *w, const Product *p, long first, long rows, float *c, long c_row,
                          int accumulate) {
    OuterRun run = {0, 0, k_panel_depth(p)};
    Micro t = {.runs = &run, .run_count = 1, .accumulate = accumulate, .prefetch = &w->prefetch};
    for (long i = 0; i < rows; i += t.rows) {
        long pending = prefetch_count(w);
        aim_tile(w, p, &t, first + i, rows - i);
        for (long r = 0; r < t.rows; r++)
            t.c[r] = c + (i + r) * c_row;
        sweep_block(w, p, &t, first + i == 0);
        prefetch_forget(w, pending);
    }
    w->flops += 2 * rows * block_width(p) * run.count;
}

static void multiply_k_panel(Worker *w, Product *p, long k_panel, float *c, long c_row,
                             int accumulate) {
    start_k_panel(w, p, k_panel);
    for (long col = 0; col < p->n; col += p->width) {
        long pending = prefetch_count(w);
        start_block(w, p, col);
        multiply_rows(w, p, 0, p->m, c + col, c_row, accumulate);
        prefetch_forget(w, pending);
    }
}

PRIMITIVE void tile_product_start(Worker *w, Product *p, float *sums, long sums_row) {
    long k_panel = 0;
    prefetch_forget(w, 0);
    for (; k_panel + p->depth < p->k; k_panel += p->depth)
        multiply_k_panel(w, p, k_panel, sums, sums_row, k_panel > 0);
    start_k_panel(w, p, k_panel);
}

PRIMITIVE void tile_product_columns(Worker *w, Product *p, long col) {
    prefetch_forget(w, 0);
    start_block(w, p, col);
}

PRIMITIVE void tile_product_rows(Worker *w, const Product *p, long first, long rows, float *c,
                                 long c_row) {
    multiply_rows(w, p, first, rows, c, c_row, p->k_panel > 0);
    prefetch_forget(w, p->col + p->width < p->n || p->beyond); // all but the next block
}

// With few rows the time goes on fetching B, so its K-panels follow the order that it lies in.
static long deepest_k_panel(const Worker *w, const Product *p) {
    if (p->m > FEW_ROWS || packs_left(p) || p->n < USUAL_WIDTH)
        return smaller(block_floats(w) / USUAL_WIDTH, MAX_DEPTH);
    return p->b_col == 1 ? LINE_FLOATS : 2 * MAX_DEPTH;
}

// tile_matmul, which can also add to c.
static void multiply(Worker *w, long m, long n, long k, float *c, long c_row, IN(float, a),
                     IN(float, b), int accumulate) {
    Product p = {m, n, k, a, a_row, a_col, b, b_row, b_col, .depth = 0};
    p.depth = even_part(k, deepest_k_panel(w, &p), LINE_FLOATS);
    p.width = even_part(n, smaller(block_floats(w) / p.depth, 4096), TILE_COLUMNS);
    long most_rows = LEFT_FLOATS / packed_tile_size(p.depth) * TILE_ROWS;
    long height = packs_left(&p) ? even_part(m, most_rows, TILE_ROWS) : m;
    for (long i = 0; i < m; i += height) {
        p.m = smaller(height, m - i);
        p.a = a + i * a_row;
        for (long k_panel = 0; k_panel < k; k_panel += p.depth)
            multiply_k_panel(w, &p, k_panel, c + i * c_row, c_row, accumulate || k_panel > 0);
    }
    prefetch_forget(w, 0);
}

PRIMITIVE void tile_matmul(Worker *w, long m, long n, long k, float *c, long c_row, IN(float, a),
                           IN(float, b)) {
    for (long i = 0; i < m && k == 0; i++)
        memset(c + i * c_row, 0, (size_t)n * sizeof(float));
    if (k > 0)
        multiply(w, m, n, k, c, c_row, a, a_row, a_col, b, b_row, b_col, 0);
}
