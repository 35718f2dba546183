// The primitives that follow integer indices: lookups and cross-entropy.
#include "runtime/tile/functions.h"

enum { NO_TARGET = -100 };

static int in_range(Worker *w, const char *place, long index, long count) {
    if (index >= 0 && index < count)
        return 1;
    if (!w->fault.place)
        w->fault = (Fault){place, index, count};
    return 0;
}

PRIMITIVE void tile_take(Worker *w, const char *place, long rows, long cols, OUT(float, y),
                         IN(float, table), long count, const long *ids, long ids_row) {
    for (long i = 0; i < rows; i++, y += y_row, ids += ids_row) {
        const float *from = table + (in_range(w, place, *ids, count) ? *ids * table_row : 0);
        EACH_VECTOR(j, n, cols,
                    vec_put(y + j * y_col, y_col, vec_get(from + j * table_col, table_col, n), n));
    }
}

PRIMITIVE void tile_take_long(Worker *w, const char *place, long rows, long cols, OUT(long, y),
                              IN(long, table), long count, const long *ids, long ids_row) {
    for (long i = 0; i < rows; i++, y += y_row, ids += ids_row) {
        const long *from = table + (in_range(w, place, *ids, count) ? *ids * table_row : 0);
        for (long j = 0; j < cols; j++)
            y[j * y_col] = from[j * table_col];
    }
}

PRIMITIVE void tile_take_grad(long rows, long cols, OUT(float, y), long first, IN(float, g),
                              long count, const long *ids, long ids_row, long skipped) {
    const float zero = 0;
    tile_copy(rows, cols, y, y_row, y_col, &zero, 0, 0);
    for (long t = 0; t < count; t++, ids += ids_row) {
        if (*ids < first || *ids >= first + rows || *ids == skipped)
            continue;
        float *sum = y + (*ids - first) * y_row;
        tile_add(1, cols, sum, 0, y_col, sum, 0, y_col, g + t * g_row, 0, g_col);
    }
}

PRIMITIVE void tile_cross_entropy(Worker *w, const char *place, long rows, long classes,
                                  float *loss, long loss_row, IN(float, logits),
                                  const long *targets, long targets_row) {
    for (long i = 0; i < rows;
         i++, loss += loss_row, logits += logits_row, targets += targets_row) {
        *loss = 0;
        if (*targets == NO_TARGET || !in_range(w, place, *targets, classes))
            continue;
        float largest = 0;
        tile_max(1, classes, &largest, 0, 0, logits, 0, logits_col, 1);
        Vec sum = {0};
        EACH_VECTOR(j, n, classes, {
            Vec x = vec_get(logits + j * logits_col, logits_col, n);
            sum += vec_keep(vec_exp_finite(x - largest), n, 0);
        });
        *loss = (largest - logits[*targets * logits_col]) + logf(vec_total(sum));
    }
}

// The loss already holds the softmax's denominator: softmax(x) = exp(x - x[target] - loss).
PRIMITIVE void tile_cross_entropy_grad(long rows, long cols, OUT(float, y), long first,
                                       long classes, IN(float, logits), const long *targets,
                                       long targets_row, const float *loss, long loss_row,
                                       const float *g, long g_row) {
    const float zero = 0;
    for (long i = 0; i < rows; i++, y += y_row, logits += logits_row) {
        long target = targets[i * targets_row];
        if (target < 0 || target >= classes) {
            tile_copy(1, cols, y, 0, y_col, &zero, 0, 0);
            continue;
        }
        float chosen = logits[target * logits_col], own = loss[i * loss_row], scale = g[i * g_row];
        EACH_VECTOR(j, n, cols, {
            Vec x = vec_get(logits + (first + j) * logits_col, logits_col, n);
            vec_put(y + j * y_col, y_col, scale * vec_exp_finite((x - chosen) - own), n);
        });
        if (target >= first && target < first + cols)
            y[(target - first) * y_col] -= scale;
    }
}
