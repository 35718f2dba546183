// The kernels that changed most between two reports. Those of one name are summed, since their
// order and their lines change with any edit.
#include "analysis/compare_runs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/map.h"

enum { MOST_KERNELS = 5 };

typedef struct {
    KernelChange sums;
    double size; // of the change, without the drift
} RankedKernel;

typedef struct {
    Map by_name;
    LIST(RankedKernel *) list;
} Ranking;

static KernelChange *sums_of(Ranking *ranking, const char *name) {
    Arena *arena = ranking->by_name.arena;
    RankedKernel *kernel = map_get(&ranking->by_name, name);
    if (!kernel) {
        kernel = arena_copy(arena, &(RankedKernel){.sums.name = name}, sizeof *kernel);
        map_put(&ranking->by_name, name, kernel);
        LIST_PUSH(arena, &ranking->list, kernel);
    }
    return &kernel->sums;
}

static void add_rows(Ranking *ranking, StoredKernels rows, Metric metric, bool is_new) {
    for (int i = 0; i < rows.count; i++) {
        double amount = metric == METRIC_FLOPS ? rows.items[i].flops : rows.items[i].seconds;
        if (!isfinite(amount))
            continue;
        KernelChange *sums = sums_of(ranking, rows.items[i].name);
        *(is_new ? &sums->new : &sums->old) += amount;
    }
}

// Reports without kernels still have the rows of their table, which match if grouped alike.
static Ranking sum_kernels(Arena *arena, RunPair pair, Metric metric) {
    Ranking ranking = {.by_name.arena = arena};
    bool has_kernels = pair.old->has_kernels && pair.new->has_kernels;
    if (metric == METRIC_MEMORY ||
        (!has_kernels && compare_differs(pair.old->group_by, pair.new->group_by)))
        return ranking;
    add_rows(&ranking, has_kernels ? pair.old->kernels : pair.old->table_rows, metric, false);
    add_rows(&ranking, has_kernels ? pair.new->kernels : pair.new->table_rows, metric, true);
    return ranking;
}

static int largest_first(const void *left, const void *right) {
    const RankedKernel *a = *(RankedKernel *const *)left, *b = *(RankedKernel *const *)right;
    return a->size != b->size ? (a->size > b->size ? -1 : 1) : strcmp(a->sums.name, b->sums.name);
}

KernelChanges compare_kernels(Arena *arena, RunPair pair, Metric metric, double scale) {
    Ranking ranking = sum_kernels(arena, pair, metric);
    RankedKernel **ranked = ranking.list.items;
    for (int i = 0; i < ranking.list.count; i++)
        ranked[i]->size = fabs(ranked[i]->sums.new - scale *ranked[i]->sums.old);
    if (ranked)
        qsort(ranked, (size_t)ranking.list.count, sizeof *ranked, largest_first);

    KernelChanges kernels = {0};
    for (int i = 0; i < ranking.list.count && i < MOST_KERNELS && ranked[i]->size > 0; i++)
        LIST_PUSH(arena, &kernels, ranked[i]->sums);
    return kernels;
}
