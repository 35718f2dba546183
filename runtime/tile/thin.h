// Products that would leave most of the microkernel's register tile idle.
#pragma once

#include "base/tile_limits.h"
#include "runtime/tile/copy.h"
#include "runtime/tile/pack_mixed.h"

// Dot products of a few lines with many. The many are read once, as several long streams, which is
// what the processor fetches fastest.
enum { STREAMS = 4, DOTTED = 4, DOT_DEPTH = 1 << 14, STREAM_AHEAD = 1024 };

// As many as there are registers for, beside the sums of DOTTED rows.
enum { STREAMS_OF_SEVERAL = TILE_VECTORS == 2 ? 3 : STREAMS };

typedef struct {
    const float *few; // adjacent elements
    long few_row, k;
    float *c;
    long c_few, c_many; // its strides
    int accumulate;
} Dots;

// The streams' lines are `spacing` apart, from `line` on.
INLINE void dot_block(const Dots *d, Lines many, const int rows, long row, const int streams,
                      long line, long spacing) {
    Vec sum[DOTTED][STREAMS] = {0}, x[STREAMS];
    const float *few = d->few + row * d->few_row;
    many.along = 1;
    EACH_VECTOR(p, n, d->k, {
        UNROLL for (int s = 0; s < streams; s++) {
            const char *at = line_at(&many, line + s * spacing, p);
            __builtin_prefetch(at + STREAM_AHEAD);
            x[s] = fetch(&many, at, 1, n);
        }
        UNROLL for (int i = 0; i < rows; i++) {
            Vec y = vec_load_some(few + i * d->few_row + p, n);
            UNROLL for (int s = 0; s < streams; s++) {
                sum[i][s] = vec_accumulate(sum[i][s], x[s], y);
            }
        }
    });
    UNROLL for (int i = 0; i < rows; i++) {
        UNROLL for (int s = 0; s < streams; s++) {
            float *c = d->c + (row + i) * d->c_few + (line + s * spacing) * d->c_many;
            *c = vec_total(sum[i][s]) + (d->accumulate ? *c : 0);
        }
    }
}

INLINE void dot_rows(const Dots *d, Lines many, long rows, const int streams, long line,
                     long spacing) {
    long row = 0;
    for (; streams == STREAMS_OF_SEVERAL && row + DOTTED <= rows; row += DOTTED)
        dot_block(d, many, DOTTED, row, streams, line, spacing);
    for (; streams > 1 && row + 2 <= rows; row += 2)
        dot_block(d, many, 2, row, streams, line, spacing);
    for (; row < rows; row++)
        dot_block(d, many, 1, row, streams, line, spacing);
}

INLINE void dot_streams(const Dots *d, Lines many, long rows, long lines, const int streams) {
    long spacing = lines / streams;
    for (long line = 0; line < spacing; line++)
        dot_rows(d, many, rows, streams, line, spacing);
    for (long line = spacing * streams; line < lines; line++)
        dot_rows(d, many, rows, 1, line, 0);
}

INLINE void dot_lines(const Dots *d, Lines many, long rows, long lines) {
    if (rows >= DOTTED)
        dot_streams(d, many, rows, lines, STREAMS_OF_SEVERAL);
    else
        dot_streams(d, many, rows, lines, STREAMS);
}

// c[i * c_few + j * c_many] = the dot product of line i of `few` and line j of `many`.
static void multiply_by_dots(Worker *w, long rows, long lines, long k, float *c, long c_few,
                             long c_many, Lines few, Lines many, int accumulate) {
    few.pairs = many.pairs = 0;
    for (long p = 0; p < k; p += DOT_DEPTH) {
        Dots d = {few.at, few.apart, smaller(k - p, DOT_DEPTH), c,
                  c_few,  c_many,    accumulate || p > 0};
        if (few.narrow || few.rounds || few.along != 1) {
            d.few = w->packing;
            d.few_row = round_up(d.k, LINE_FLOATS) + LINE_FLOATS;
            pack_lines(w->packing, d.few_row, rows, d.k, few);
        }
        if (many.narrow)
            dot_lines(&d, (Lines){.at = many.at, .apart = many.apart, .narrow = 1}, rows, lines);
        else if (many.rounds)
            dot_lines(&d, (Lines){.at = many.at, .apart = many.apart, .rounds = 1}, rows, lines);
        else
            dot_lines(&d, (Lines){.at = many.at, .apart = many.apart}, rows, lines);
        few.at = line_at(&few, 0, d.k);
        many.at = line_at(&many, 0, d.k);
    }
    w->flops += 2 * rows * lines * k;
}

// With so few vectors to multiply, a product is over before the microkernel would have started.
INLINE int is_tiny(long m, long n, long k) {
    return m * divide_up(n, LANES) * k <= 128;
}

static void multiply_tiny(Worker *w, long m, long n, long k, float *c, long c_row, IN(float, a),
                          IN(float, b), int accumulate) {
    for (long i = 0; i < m; i++, a += a_row, c += c_row)
        EACH_VECTOR(j, some, n, {
            Vec sum = accumulate ? vec_load_some(c + j, some) : vec_splat(0);
            for (long p = 0; p < k; p++)
                sum = vec_fma(vec_splat(a[p * a_col]),
                              vec_get(b + p * b_row + j * b_col, b_col, some), sum);
            vec_store_some(c + j, sum, some);
        });
    w->flops += 2 * m * n * k;
}

// Up to LANES matrices with a lane for each. Element [i, j] is at[i * row + j * col].
typedef struct {
    Vec at[SMALL_MATRIX];
    long row, col;
} Interleaved;

static void interleave(Interleaved *y, long count, long rows, long cols, MATRICES(x)) {
    long span = (rows - 1) * x_row + (cols - 1) * x_col + 1;
    int whole = span <= smaller(SMALL_MATRIX, 2 * rows * cols);
    y->row = whole ? x_row : cols;
    y->col = whole ? x_col : 1;
    if (whole)
        copy_tile(span, count, (float *)y->at, LANES, 1, x, 1, x_apart);
    for (long i = 0; !whole && i < rows; i++)
        copy_tile(cols, count, (float *)&y->at[i * cols], LANES, 1, x + i * x_row, x_col, x_apart);
}

PRIMITIVE void tile_small_matmuls(Worker *w, long count, long m, long n, long k, float *c,
                                  long c_row, MATRICES(a), MATRICES(b)) {
    Interleaved left = {0}, right = {0};
    Vec results[SMALL_MATRIX];
    for (long done = 0; done < count; done += LANES) {
        long some = smaller(count - done, LANES);
        interleave(&left, some, m, k, a + done * a_apart, a_apart, a_row, a_col);
        interleave(&right, some, k, n, b + done * b_apart, b_apart, b_row, b_col);
        for (long i = 0; i < m; i++) {
            for (long j = 0; j < n; j++) {
                Vec sum = {0};
                for (long p = 0; p < k; p++)
                    sum = vec_fma(left.at[i * left.row + p * left.col],
                                  right.at[p * right.row + j * right.col], sum);
                results[i * n + j] = sum;
            }
        }
        copy_tile(some, m * n, c + done * c_row, c_row, 1, (const float *)results, 1, LANES);
    }
    w->flops += 2 * count * m * n * k;
}
