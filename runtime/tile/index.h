// The primitives that follow integer indices, and check them.
#pragma once

#include "runtime/tile/bf16.h"
#include "runtime/tile/prefetch.h"

enum { ROWS_AHEAD = 6 };

INLINE int in_range(Worker *w, const char *place, long index, long count) {
    if (__builtin_expect((unsigned long)index < (unsigned long)count, 1))
        return 1;
    if (!w->fault.place)
        w->fault = (Fault){place, index, count};
    return 0;
}

// The row that an id takes.
INLINE long taken_row(Worker *w, const char *place, long id, long count) {
    return in_range(w, place, id, count) ? id : 0;
}

// They come in any order, which the processor cannot foresee, so a small table is fetched first.
static void take_elements(Worker *w, const char *place, long rows, float *y, long y_row,
                          const float *table, long table_row, long count, const long *ids,
                          long ids_row) {
    if (table_row == 1 && count <= 4 * rows)
        for (long i = 0; i < count; i += LINE_FLOATS)
            __builtin_prefetch(table + i);
    for (long i = 0; i < rows; i++)
        y[i * y_row] = table[taken_row(w, place, ids[i * ids_row], count) * table_row];
}

// The start of a row that will be taken soon. The processor follows on from there.
INLINE void prefetch_row(const float *table, long table_row, long count, long id, long cols) {
    for (long j = 0; id >= 0 && id < count && j < smaller(cols, 4L * LINE_FLOATS); j += LINE_FLOATS)
        __builtin_prefetch(table + id * table_row + j);
}

PRIMITIVE void tile_take(Worker *w, const char *place, long rows, long cols, OUT(float, y),
                         IN(float, table), long count, const long *ids, long ids_row) {
    if (cols == 1) {
        take_elements(w, place, rows, y, y_row, table, table_row, count, ids, ids_row);
        return;
    }
    for (long i = 0; i < rows; i++, y += y_row, ids += ids_row) {
        const float *from = table + taken_row(w, place, *ids, count) * table_row;
        if (i + ROWS_AHEAD < rows && table_col == 1)
            prefetch_row(table, table_row, count, ids[ROWS_AHEAD * ids_row], cols);
        EACH_VECTOR(j, n, cols,
                    vec_put(y + j * y_col, y_col, vec_get(from + j * table_col, table_col, n), n));
    }
}

PRIMITIVE void tile_take_narrow(Worker *w, const char *place, long rows, long cols, OUT(float, y),
                                IN(Bf16, table), long count, const long *ids, long ids_row) {
    for (long i = 0; i < rows; i++)
        tile_widen(1, cols, y + i * y_row, 0, y_col,
                   table + taken_row(w, place, ids[i * ids_row], count) * table_row, 0, table_col);
}

PRIMITIVE void tile_take_long(Worker *w, const char *place, long rows, long cols, OUT(long, y),
                              IN(long, table), long count, const long *ids, long ids_row) {
    for (long j = 0; j < cols; j++, y += y_col, table += table_col)
        for (long i = 0; i < rows; i++)
            y[i * y_row] = table[taken_row(w, place, ids[i * ids_row], count) * table_row];
}

PRIMITIVE void tile_check_divisor(Worker *w, const char *place, long rows, long cols, IN(long, x)) {
    for (long i = 0; i < rows; i++)
        for (long j = 0; j < cols; j++)
            if (!x[i * x_row + j * x_col])
                in_range(w, place, 0, 0);
}
