// Sums and maxima.
#include "runtime/tile/functions.h"

// Independent accumulators hide the latency of an addition.
enum { CHAINS = 4 };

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

// Folds n columns down their rows.
INLINE Vec fold_columns(int is_max, long rows, long n, IN(float, x)) {
    Vec even = vec_splat(fold_start(is_max)), odd = even;
    for (; rows >= 2; rows -= 2, x += 2 * x_row) {
        even = fold(is_max, even, vec_get(x, x_col, n));
        odd = fold(is_max, odd, vec_get(x + x_row, x_col, n));
    }
    return fold(is_max, rows ? fold(is_max, even, vec_get(x, x_col, n)) : even, odd);
}

INLINE void reduce(int is_max, long rows, long cols, OUT(float, y), IN(float, x), int first) {
    if (y_col == 0) {
        for (long i = 0; i < rows; i++, y += y_row, x += x_row)
            *y = fold_row(is_max, x, x_col, cols,
                          first && (y_row || i == 0) ? fold_start(is_max) : *y);
        return;
    }
    long together = y_row ? 1 : rows;
    for (long i = 0; i < rows; i += together, y += y_row, x += x_row)
        EACH_VECTOR(j, n, cols, {
            Vec folded = x_col == 1
                             ? fold_columns(is_max, together, n, x + j, x_row, 1)
                             : fold_columns(is_max, together, n, x + j * x_col, x_row, x_col);
            if (!first)
                folded = fold(is_max, folded, vec_get(y + j * y_col, y_col, n));
            vec_put(y + j * y_col, y_col, folded, n);
        });
}

PRIMITIVE void tile_sum(long rows, long cols, OUT(float, y), IN(float, x), int first) {
    reduce(0, rows, cols, y, y_row, y_col, x, x_row, x_col, first);
}

PRIMITIVE void tile_max(long rows, long cols, OUT(float, y), IN(float, x), int first) {
    reduce(1, rows, cols, y, y_row, y_col, x, x_row, x_col, first);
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
