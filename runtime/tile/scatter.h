// The gradient of a lookup, which adds rows where their ids say.
#pragma once

#include "runtime/tile/prefetch.h"
#include "runtime/tile/reduce.h"

// A tile of a table, and the gradients that may be added to it.
typedef struct {
    long rows, cols;
    float *y;
    long y_row, y_col, first;
    const float *g;
    long g_row, g_col, count;
    const long *ids;
    long ids_row, skipped;
} Scatter;

enum { SIFTED = 64, TALLIES = 1 << 14, CARRIES = 1 << 14 };

INLINE unsigned long ids_within(const Scatter *s, const long *ids, long ids_row, long count) {
    unsigned long first = (unsigned long)s->first, rows = (unsigned long)s->rows, found = 0;
    for (long t = 0; t < count; t++) {
        long id = ids[t * ids_row];
        found |= (unsigned long)(((unsigned long)id - first < rows) & (id != s->skipped)) << t;
    }
    return found;
}

// A bit for each of the next SIFTED ids that belongs to the tile. No branch could predict those.
INLINE unsigned long sift_ids(const Scatter *s, long from) {
    if (s->ids_row == 1 && from + SIFTED <= s->count)
        return ids_within(s, s->ids + from, 1, SIFTED);
    return from < s->count ? ids_within(s, s->ids + from * s->ids_row, s->ids_row,
                                        smaller(s->count - from, SIFTED))
                           : 0;
}

static void prefetch_gradients(const Scatter *s, long from, unsigned long found) {
    for (; found; found &= found - 1)
        for (long j = 0; j < smaller(s->cols, 8L * LINE_FLOATS); j += LINE_FLOATS)
            __builtin_prefetch(s->g + (from + __builtin_ctzl(found)) * s->g_row + j * s->g_col);
}

// For single elements whose ids mostly belong to the tile, where sifting would cost the most.
INLINE void scatter_unsifted(const Scatter s, unsigned *tallies) {
    for (long t = 0; t < s.count; t++) {
        long id = s.ids[t * s.ids_row];
        unsigned long row = (unsigned long)id - (unsigned long)s.first;
        if (row >= (unsigned long)s.rows || id == s.skipped)
            continue;
        if (tallies)
            tallies[row & (TALLIES - 1)]++;
        s.y[(long)row * s.y_row] += s.g[t * s.g_row];
    }
}

// Rows that are TALLIES apart share a tally of the gradients that they get, if there are `tallies`.
INLINE void scatter_plainly(const Scatter s, unsigned *tallies) {
    unsigned long next = sift_ids(&s, 0);
    if (s.cols == 1 && next == ~0UL) {
        scatter_unsifted(s, tallies);
        return;
    }
    for (long from = 0; from < s.count; from += SIFTED) {
        unsigned long found = next;
        next = sift_ids(&s, from + SIFTED);
        if (s.cols >= LINE_FLOATS)
            prefetch_gradients(&s, from + SIFTED, next);
        for (; found; found &= found - 1) {
            long t = from + __builtin_ctzl(found), row = s.ids[t * s.ids_row] - s.first;
            float *y = s.y + row * s.y_row;
            const float *g = s.g + t * s.g_row;
            if (tallies)
                tallies[row & (TALLIES - 1)]++;
            if (s.cols == 1)
                *y += *g;
            else
                EACH_VECTOR(j, n, s.cols,
                            vec_put(y + j * s.y_col, s.y_col,
                                    vec_get(y + j * s.y_col, s.y_col, n) +
                                        vec_get(g + j * s.g_col, s.g_col, n),
                                    n));
        }
    }
}

static void clear_tile(const Scatter *s) {
    const float zero = 0;
    if (s->y_row == s->cols && (s->y_col == 1 || s->cols == 1))
        memset(s->y, 0, (size_t)(s->rows * s->cols) * sizeof(float));
    else
        copy_tile(s->rows, s->cols, s->y, s->y_row, s->y_col, &zero, 0, 0);
}

// For a tile that spans at most CARRIES elements, if its rows are `span` apart.
static void scatter_compensated(const Scatter *s, long span) {
    float carries[CARRIES];
    memset(carries, 0, (size_t)(s->rows * span) * sizeof(float));
    clear_tile(s);
    for (long from = 0; from < s->count; from += SIFTED) {
        for (unsigned long found = sift_ids(s, from); found; found &= found - 1) {
            long t = from + __builtin_ctzl(found), row = s->ids[t * s->ids_row] - s->first;
            tile_sum_compensated(1, s->cols, s->y + row * s->y_row, 0, s->y_col,
                                 carries + row * span, s->g + t * s->g_row, 0, s->g_col, 0);
        }
    }
}

// Makes the pieces again in which a row got too long a sum for fp32 alone.
static void mend_long_sums(const Scatter *s, const unsigned *tallies) {
    long width = smaller(s->cols, divide_up(CARRIES, s->y_col + 1));
    long span = (width - 1) * s->y_col + 1;
    for (long row = 0; row < s->rows; row++) {
        if (tallies[row & (TALLIES - 1)] <= SUM_BLOCK)
            continue;
        Scatter piece = *s;
        piece.first += row;
        piece.rows = smaller(s->rows - row, CARRIES / span);
        for (long j = 0; j < s->cols; j += width) {
            piece.cols = smaller(width, s->cols - j);
            piece.y = s->y + row * s->y_row + j * s->y_col;
            piece.g = s->g + j * s->g_col;
            scatter_compensated(&piece, span);
        }
        row += piece.rows - 1;
    }
}

PRIMITIVE void tile_take_grad(long rows, long cols, OUT(float, y), long first, IN(float, g),
                              long count, const long *ids, long ids_row, long skipped) {
    Scatter s = {rows, cols, y, y_row, y_col, first, g, g_row, g_col, count, ids, ids_row, skipped};
    clear_tile(&s);
    if (count <= SUM_BLOCK) {
        scatter_plainly(s, NULL);
        return;
    }
    unsigned tallies[TALLIES];
    memset(tallies, 0, (size_t)smaller(rows, TALLIES) * sizeof *tallies);
    scatter_plainly(s, tallies);
    mend_long_sums(&s, tallies);
}
