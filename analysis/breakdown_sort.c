// The orders of --sort-by. Ties fall to what else is known of the rows, and last to their names.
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

void breakdown_sort(Breakdown *rows, const char *key) {
    static const struct {
        const char *key;
        int (*compare)(const void *, const void *);
    } orders[] = {{"self", by_self}, {"total", by_total}, {"flops", by_flops}, {"calls", by_calls}};
    for (int i = 0; i < COUNT_OF(orders); i++)
        if (rows->count > 0 && strcmp(orders[i].key, key) == 0)
            qsort(rows->items, (size_t)rows->count, sizeof *rows->items, orders[i].compare);
}
