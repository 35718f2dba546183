// The orders of the rows. Ties fall to what else is known of the rows, and last to their names.
#include "analysis/breakdown.h"

#include <stdlib.h>
#include <string.h>

// Equal if either is NaN.
#define GREATEST_FIRST(a, b) (((a) < (b)) - ((a) > (b)))

static int heaviest_first(const Tally *a, const Tally *b) {
    int order = GREATEST_FIRST(a->seconds, b->seconds);
    order = order ? order : GREATEST_FIRST(a->flops, b->flops);
    return order ? order : GREATEST_FIRST(a->bytes, b->bytes);
}

static int by_self(const void *left, const void *right) {
    const BreakdownRow *a = left, *b = right;
    int order = heaviest_first(&a->self, &b->self);
    return order ? order : strcmp(a->name, b->name);
}

static int by_total(const void *left, const void *right) {
    const BreakdownRow *a = left, *b = right;
    int order = heaviest_first(&a->total, &b->total);
    return order ? order : by_self(a, b);
}

static int by_flops(const void *left, const void *right) {
    const BreakdownRow *a = left, *b = right;
    int order = GREATEST_FIRST(a->self.flops, b->self.flops);
    return order ? order : by_self(a, b);
}

static int by_calls(const void *left, const void *right) {
    const BreakdownRow *a = left, *b = right;
    int order = GREATEST_FIRST(a->self.calls, b->self.calls);
    return order ? order : by_self(a, b);
}

void breakdown_sort(Breakdown *breakdown, SortBy by) {
    static int (*const orders[])(const void *, const void *) = {[SORT_BY_SELF] = by_self,
                                                                [SORT_BY_TOTAL] = by_total,
                                                                [SORT_BY_FLOPS] = by_flops,
                                                                [SORT_BY_CALLS] = by_calls};
    BreakdownRows *rows = &breakdown->rows;
    breakdown->options.sort_by = by;
    if (by != SORT_BY_TREE && rows->count > 0)
        qsort(rows->items, (size_t)rows->count, sizeof *rows->items, orders[by]);
}
