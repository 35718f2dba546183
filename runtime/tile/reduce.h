// Sums and maxima.
#pragma once

#include "runtime/tile/copy.h"
#include "runtime/tile/functions.h"

// Independent accumulators hide the latency of an addition.
enum { CHAINS = 4 };

// The most elements that are summed in fp32 alone. Each addition to a sum that has grown large
// loses some of what it adds, and with like terms those losses do not cancel.
enum { SUM_BLOCK = 4096 };

INLINE Vec fold(int is_max, Vec a, Vec b) {
    return is_max ? vec_max(a, b) : a + b;
}

INLINE float fold_start(int is_max) {
    return is_max ? -INFINITY : 0;
}

INLINE float fold_row(int is_max, const float *x, long stride, long count, float old) {
    Vec chains[CHAINS];
    UNROLL for (int c = 0; c < CHAINS; c++) {
        chains[c] = vec_splat(fold_start(is_max));
    }
    for (; stride == 1 && count >= (long)CHAINS * LANES; count -= (long)CHAINS * LANES) {
        UNROLL for (int c = 0; c < CHAINS; c++, x += LANES) {
            chains[c] = fold(is_max, chains[c], vec_load(x));
        }
    }
    Vec all = fold(is_max, fold(is_max, chains[0], chains[1]), fold(is_max, chains[2], chains[3]));
    EACH_VECTOR(j, n, count, {
        Vec some = vec_get(x + j * stride, stride, n);
        all = fold(is_max, all, vec_keep(some, n, fold_start(is_max)));
    });
    float folded = is_max ? vec_largest(all) : vec_total(all);
    return !is_max ? old + folded : old > folded ? old : folded;
}

static __attribute__((noinline)) double sum_in_blocks(const float *x, long stride, long count) {
    double sum = 0;
    for (long j = 0; j < count; j += SUM_BLOCK)
        sum += fold_row(0, x + j * stride, stride, smaller(count - j, SUM_BLOCK), 0);
    return sum;
}

INLINE double sum_row(const float *x, long stride, long count) {
    return count > SUM_BLOCK ? sum_in_blocks(x, stride, count) : fold_row(0, x, stride, count, 0);
}

// Folds n columns down their rows.
INLINE Vec fold_columns(int is_max, long rows, long n, IN(float, x)) {
    Vec even = vec_splat(fold_start(is_max)), odd = even;
    for (; rows >= 2; rows -= 2, x += 2 * x_row) {
        even = fold(is_max, even, vec_get(x, x_col, n));
        odd = fold(is_max, odd, vec_get(x + x_row, x_col, n));
    }
    return fold(is_max, rows ? fold(is_max, even, vec_get(x, x_col, n)) : even, odd);
}

// `carry` may be null. Else it lies as y does, and keeps what rounding has left out of y.
INLINE void sum_along_rows(long rows, long cols, float *y, long y_row, float *carry, IN(float, x),
                           int first) {
    long together = y_row ? 1 : rows;
    for (long i = 0; i < rows; i += together) {
        long at = i * y_row;
        double sum = first ? 0 : carry ? (double)y[at] + carry[at] : y[at];
        for (long r = i; r < i + together; r++)
            sum += sum_row(x + r * x_row, x_col, cols);
        y[at] = (float)sum;
        if (carry)
            carry[at] = isfinite(y[at]) ? (float)(sum - y[at]) : 0;
    }
}

// Kahan's summation.
INLINE Vec add_carrying(Vec old, Vec more, float *carry, long stride, long n, int first) {
    if (!first)
        more += vec_get(carry, stride, n);
    Vec sum = old + more, lost = more - (sum - old);
    vec_put(carry, stride, vec_select(lost * 0 == 0, lost, vec_splat(0)), n); // if it is finite
    return sum;
}

INLINE void fold_down_columns(int is_max, long rows, long cols, OUT(float, y), float *carry,
                              IN(float, x), int first) {
    long together = y_row ? 1 : rows;
    for (long i = 0; i < rows; i += together, x += x_row)
        EACH_VECTOR(j, n, cols, {
            long at = i * y_row + j * y_col;
            Vec folded = x_col == 1
                             ? fold_columns(is_max, together, n, x + j, x_row, 1)
                             : fold_columns(is_max, together, n, x + j * x_col, x_row, x_col);
            if (carry)
                folded = add_carrying(first ? vec_splat(0) : vec_get(y + at, y_col, n), folded,
                                      carry + at, y_col, n, first);
            else if (!first)
                folded = fold(is_max, folded, vec_get(y + at, y_col, n));
            vec_put(y + at, y_col, folded, n);
        });
}

// Short rows are folded many at a time, with a lane for each.
INLINE int folds_across_rows(long rows, long cols, long y_row) {
    return y_row && cols <= SHORT_ROW && rows > cols;
}

// Rows of a few vectors would spend their time on folding the last of them, so several rows share a
// transpose. Returns how many rows it took.
INLINE long fold_rows_together(int is_max, long rows, long cols, float *y, long y_row, IN(float, x),
                               int first) {
    if (!y_row || x_col != 1 || cols <= SHORT_ROW || cols > 16L * LANES)
        return 0;
    for (long i = 0; i + LANES <= rows; i += LANES, x += LANES * x_row, y += LANES * y_row) {
        Vec each[LANES];
        UNROLL for (int r = 0; r < LANES; r++) {
            each[r] = vec_splat(fold_start(is_max));
        }
        EACH_VECTOR(
            j, n, cols, UNROLL for (int r = 0; r < LANES; r++) {
                Vec some = vec_keep(vec_load_some(x + r * x_row + j, n), n, fold_start(is_max));
                each[r] = fold(is_max, each[r], some);
            });
        vec_transpose(each);
        UNROLL for (int half = LANES / 2; half > 0; half /= 2) {
            UNROLL for (int r = 0; r < half; r++) {
                each[r] = fold(is_max, each[r], each[r + half]);
            }
        }
        vec_put(y, y_row, first ? each[0] : fold(is_max, vec_get(y, y_row, LANES), each[0]), LANES);
    }
    return rows - rows % LANES;
}

INLINE void sum_tile(long rows, long cols, OUT(float, y), float *carry, IN(float, x), int first) {
    long done =
        y_col || carry ? 0 : fold_rows_together(0, rows, cols, y, y_row, x, x_row, x_col, first);
    rows -= done, y += done * y_row, x += done * x_row;
    if (y_col != 0)
        fold_down_columns(0, rows, cols, y, y_row, y_col, carry, x, x_row, x_col, first);
    else if (folds_across_rows(rows, cols, y_row))
        fold_down_columns(0, cols, rows, y, 0, y_row, carry, x, x_col, x_row, first);
    else if (!y_row && cols <= SHORT_ROW && x_row == cols * x_col)
        sum_along_rows(1, rows * cols, y, 0, carry, x, 0, x_col, first);
    else
        sum_along_rows(rows, cols, y, y_row, carry, x, x_row, x_col, first);
}

PRIMITIVE void tile_sum(long rows, long cols, OUT(float, y), IN(float, x), int first) {
    sum_tile(rows, cols, y, y_row, y_col, NULL, x, x_row, x_col, first);
}

PRIMITIVE void tile_sum_compensated(long rows, long cols, OUT(float, y), float *carry, IN(float, x),
                                    int first) {
    sum_tile(rows, cols, y, y_row, y_col, carry, x, x_row, x_col, first);
}

PRIMITIVE void tile_max(long rows, long cols, OUT(float, y), IN(float, x), int first) {
    if (y_col != 0) {
        fold_down_columns(1, rows, cols, y, y_row, y_col, NULL, x, x_row, x_col, first);
        return;
    }
    if (folds_across_rows(rows, cols, y_row)) {
        fold_down_columns(1, cols, rows, y, 0, y_row, NULL, x, x_col, x_row, first);
        return;
    }
    for (long i = fold_rows_together(1, rows, cols, y, y_row, x, x_row, x_col, first); i < rows;
         i++)
        y[i * y_row] = fold_row(1, x + i * x_row, x_col, cols,
                                first && (y_row || i == 0) ? fold_start(1) : y[i * y_row]);
}

PRIMITIVE void tile_sum_long(long rows, long cols, OUT(long, y), IN(long, x), int first) {
    for (long i = 0; i < rows; i++) {
        for (long j = 0; j < cols; j++) {
            long *sum = y + i * y_row + j * y_col;
            int fresh = first && (y_row || i == 0) && (y_col || j == 0);
            *sum = int_add(fresh ? 0 : *sum, x[i * x_row + j * x_col]);
        }
    }
}
