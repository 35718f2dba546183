// The kernels that changed most between two reports. Those of one name are summed, since their
// order and their lines change with any edit.
#include "analysis/compare_runs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

enum { MOST_KERNELS = 5 };

static void add_rows(KernelChanges *sums, Map *names, StoredKernels rows, Metric metric,
                     bool is_new) {
    for (int i = 0; i < rows.count; i++) {
        double amount = metric == METRIC_FLOPS ? rows.items[i].flops : rows.items[i].seconds;
        if (!isfinite(amount))
            continue;
        size_t at = map_number(names, rows.items[i].name);
        if (at >= (size_t)sums->count)
            LIST_PUSH(names->arena, sums, (KernelChange){.name = rows.items[i].name});
        *(is_new ? &sums->items[at].new : &sums->items[at].old) += amount;
    }
}

// Reports without kernels still have the rows of their table, which match if grouped alike.
static KernelChanges sum_kernels(Arena *arena, RunPair pair, Metric metric) {
    KernelChanges sums = {0};
    Map names = {.arena = arena};
    bool listed = pair.old->has_kernels && pair.new->has_kernels;
    if (metric == METRIC_MEMORY ||
        (!listed && compare_differs(pair.old->group_by, pair.new->group_by)))
        return sums;
    add_rows(&sums, &names, listed ? pair.old->kernels : pair.old->table_rows, metric, false);
    add_rows(&sums, &names, listed ? pair.new->kernels : pair.new->table_rows, metric, true);
    return sums;
}

static int largest_first(const void *left, const void *right) {
    const KernelChange *a = left, *b = right;
    return a->size != b->size ? (a->size > b->size ? -1 : 1) : strcmp(a->name, b->name);
}

KernelChanges compare_kernels(Arena *arena, RunPair pair, Metric metric, double scale) {
    KernelChanges all = sum_kernels(arena, pair, metric), most = {0};
    for (int i = 0; i < all.count; i++)
        all.items[i].size = fabs(all.items[i].new - scale *all.items[i].old);
    if (all.count > 0)
        qsort(all.items, (size_t)all.count, sizeof *all.items, largest_first);
    for (int i = 0; i < all.count && i < MOST_KERNELS && all.items[i].size > 0; i++)
        LIST_PUSH(arena, &most, all.items[i]);
    return most;
}
