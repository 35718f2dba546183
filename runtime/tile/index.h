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

// Most ids belong to other tiles, so this loop does nothing else. Returns `count` if none is left.
static __attribute__((noinline)) long next_within(const long *ids, long ids_row, long t, long count,
                                                  long first, long rows) {
    for (ids += t * ids_row; t < count; t++, ids += ids_row)
        if ((unsigned long)*ids - (unsigned long)first < (unsigned long)rows)
            break;
    return t;
}

PRIMITIVE void tile_take_grad(long rows, long cols, OUT(float, y), long first, IN(float, g),
                              long count, const long *ids, long ids_row, long skipped) {
    const float zero = 0;
    if (y_col == 1 && y_row == cols)
        memset(y, 0, (size_t)(rows * cols) * sizeof(float));
    else
        tile_copy(rows, cols, y, y_row, y_col, &zero, 0, 0);
    for (long t = 0; (t = next_within(ids, ids_row, t, count, first, rows)) < count; t++) {
        float *sum = y + (ids[t * ids_row] - first) * y_row;
        if (ids[t * ids_row] != skipped)
            tile_add(1, cols, sum, 0, y_col, sum, 0, y_col, g + t * g_row, 0, g_col);
    }
}

// log softmax(x) = x - shift - rest
typedef struct {
    float shift, rest;
} LogSum;

static LogSum log_sum_exp(const float *x, long stride, long count) {
    float largest = 0;
    tile_max(1, count, &largest, 0, 0, x, 0, stride, 1);
    Vec sum = {0};
    EACH_VECTOR(j, n, count,
                sum +=
                vec_keep(vec_exp_finite(vec_get(x + j * stride, stride, n) - largest), n, 0));
    return (LogSum){largest, logf(vec_total(sum))};
}

PRIMITIVE void tile_cross_entropy(Worker *w, const char *place, long rows, long classes,
                                  float *loss, long loss_row, IN(float, logits),
                                  const long *targets, long targets_row) {
    for (long i = 0; i < rows;
         i++, loss += loss_row, logits += logits_row, targets += targets_row) {
        *loss = 0;
        if (*targets == NO_TARGET || !in_range(w, place, *targets, classes))
            continue;
        LogSum sum = log_sum_exp(logits, logits_col, classes);
        *loss = (sum.shift - logits[*targets * logits_col]) + sum.rest;
    }
}

// The loss already holds the softmax's denominator, unless it is so large that rounding lost it.
PRIMITIVE void tile_cross_entropy_grad(long rows, long classes, OUT(float, y), IN(float, logits),
                                       const long *targets, long targets_row, const float *loss,
                                       long loss_row, const float *g, long g_row) {
    const float zero = 0;
    for (long i = 0; i < rows; i++, y += y_row, logits += logits_row) {
        long target = targets[i * targets_row];
        if (target < 0 || target >= classes) {
            tile_copy(1, classes, y, 0, y_col, &zero, 0, 0);
            continue;
        }
        LogSum sum = {logits[target * logits_col], loss[i * loss_row]};
        if (!(sum.rest < 16))
            sum = log_sum_exp(logits, logits_col, classes);
        float scale = g[i * g_row];
        EACH_VECTOR(j, n, classes, {
            Vec x = vec_get(logits + j * logits_col, logits_col, n);
            vec_put(y + j * y_col, y_col, scale * vec_exp_finite((x - sum.shift) - sum.rest), n);
        });
        y[target * y_col] -= scale;
    }
}

PRIMITIVE void tile_check_divisor(Worker *w, const char *place, long rows, long cols, IN(long, x)) {
    for (long i = 0; i < rows; i++)
        for (long j = 0; j < cols; j++)
            if (!x[i * x_row + j * x_col])
                in_range(w, place, 0, 0);
}

PRIMITIVE void tile_route_long(long n, long experts, long *routing, const long *choices) {
    route(n, experts, routing, choices);
}
