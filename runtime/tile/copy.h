// Copies a tile between any two layouts, a vector at a time wherever one allows it. Primitives use
// it to bring operands whose rows are short, or whose elements lie apart, into a form that they
// like.
#pragma once

#include "runtime/tile/simd.h"

// A row of so few elements leaves most of a vector idle.
enum { SHORT_ROW = LANES / 2 };

// Into adjacent rows, as many at a time as a vector holds. What they read spans no more than that.
static void copy_short_rows(long rows, long cols, float *y, IN(float, a)) {
    int inverse = 256 / (int)cols + 1, together = LANES * inverse >> 8;
    Bits lanes = vec_lane_numbers(), row = lanes * inverse >> 8; // lanes / cols
    Bits from = row * (int)a_row + (lanes - row * (int)cols) * (int)a_col;
    long last = (cols - 1) * a_col + 1, span = (together - 1) * a_row + last;
    for (; rows * cols >= LANES; rows -= together, y += together * cols, a += together * a_row)
        vec_store(y, vec_permute(vec_load_some(a, span), from));
    if (rows > 0)
        vec_store_some(y, vec_permute(vec_load_some(a, (rows - 1) * a_row + last), from),
                       rows * cols);
}

// y[i, j] = a[j, i], for up to LANES x LANES elements.
INLINE void copy_square(long rows, long cols, float *y, long y_row, const float *a, long a_row) {
    Vec square[LANES];
    UNROLL for (int j = 0; j < LANES; j++) {
        square[j] = j < cols ? vec_load_some(a + j * a_row, rows) : vec_splat(0);
    }
    vec_transpose(square);
    UNROLL for (int i = 0; i < LANES; i++) {
        if (i < rows)
            vec_store_some(y + i * y_row, square[i], cols);
    }
}

static void copy_transposed(long rows, long cols, float *y, long y_row, const float *a,
                            long a_row) {
    for (long i = 0; i < rows; i += LANES)
        for (long j = 0; j < cols; j += LANES)
            if (i + LANES <= rows && j + LANES <= cols)
                copy_square(LANES, LANES, y + i * y_row + j, y_row, a + j * a_row + i, a_row);
            else
                copy_square(smaller(LANES, rows - i), smaller(LANES, cols - j), y + i * y_row + j,
                            y_row, a + j * a_row + i, a_row);
}

static void copy_rows(long rows, long cols, OUT(float, y), IN(float, a)) {
    for (long i = 0; i < rows; i++, y += y_row, a += a_row) {
        if (y_col == 1 && a_col == 2)
            EACH_VECTOR(j, n, cols, vec_store_some(y + j, vec_pick(a + j * 2, 2, n), n));
        else if (y_col == 1 && a_col == 3)
            EACH_VECTOR(j, n, cols, vec_store_some(y + j, vec_pick(a + j * 3, 3, n), n));
        else if (y_col == 1 && a_col <= CLOSE_STRIDE)
            EACH_VECTOR(j, n, cols, vec_store_some(y + j, vec_get(a + j * a_col, a_col, n), n));
        else
            for (long j = 0; j < cols; j++)
                y[j * y_col] = a[j * a_col];
    }
}

static void copy_tile(long rows, long cols, OUT(float, y), IN(float, a)) {
    int is_large = rows >= SHORT_ROW && cols >= SHORT_ROW;
    if (y_col == 1 && y_row == cols && cols <= SHORT_ROW && a_row <= cols && a_col <= 1)
        copy_short_rows(rows, cols, y, a, a_row, a_col);
    else if (is_large && y_col == 1 && a_col > 1 && a_row == 1)
        copy_transposed(rows, cols, y, y_row, a, a_col);
    else if (is_large && a_col == 1 && y_col > 1 && y_row == 1)
        copy_transposed(cols, rows, y, y_col, a, a_row);
    else if (y_col == 1 ? cols < 4 && rows > cols : y_row == 1 && rows >= 4)
        copy_rows(cols, rows, y, y_col, y_row, a, a_col, a_row);
    else
        copy_rows(rows, cols, y, y_row, y_col, a, a_row, a_col);
}
