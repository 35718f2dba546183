#include "cli/breakdown.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "ir/map.h"

typedef struct {
    Arena *arena;
    Breakdown rows;
    Map index_of; // a row's name, to an int
} Grouping;

// Counts one call, and returns the index of its row.
static int add_call(Grouping *grouping, const char *name) {
    int *index = map_get(&grouping->index_of, name);
    if (!index) {
        index = arena_copy(grouping->arena, &grouping->rows.count, sizeof *index);
        map_put(&grouping->index_of, name, index);
        LIST_PUSH(grouping->arena, &grouping->rows, (BreakdownRow){.name = name, .seconds = NAN});
    }
    assert(grouping->rows.items);
    grouping->rows.items[*index].calls++;
    return *index;
}

static Charge add_kernel(Grouping *grouping, const Range *range, const char *optimizer) {
    int own = add_call(grouping, range->name);
    BreakdownRow *row = &grouping->rows.items[own];
    row->flops += range->recomputed ? 0 : range->cost.flops;
    row->hardware_flops += range->cost.flops;
    row->bytes += range->cost.bytes;
    bool apart = range->updates && strcmp(range->name, optimizer) != 0;
    return (Charge){own, apart ? add_call(grouping, optimizer) : own};
}

static int heaviest_first(const void *left, const void *right) {
    const BreakdownRow *a = left, *b = right;
    if (!isnan(a->seconds) && a->seconds != b->seconds)
        return a->seconds > b->seconds ? -1 : 1;
    if (a->flops != b->flops)
        return a->flops > b->flops ? -1 : 1;
    if (a->bytes != b->bytes)
        return a->bytes > b->bytes ? -1 : 1;
    return strcmp(a->name, b->name);
}

Breakdown breakdown_by_op(Arena *arena, const Plan *plan, const Profile *profile) {
    const char *optimizer = plan->graph->optimizer.kind == OPTIMIZER_SGD ? "sgd" : "adamw";
    Grouping grouping = {.arena = arena, .index_of.arena = arena};
    Charge *charges = ARENA_NEW(arena, Charge, plan->ranges.count);
    for (int i = 0; i < plan->ranges.count; i++)
        charges[i] = add_kernel(&grouping, &plan->ranges.items[i], optimizer);

    Breakdown rows = grouping.rows;
    if (profile) {
        const double *seconds = profile_medians(profile, charges, rows.count);
        for (int i = 0; i < rows.count; i++)
            rows.items[i].seconds = seconds[i];
    }
    if (rows.count > 0)
        qsort(rows.items, (size_t)rows.count, sizeof *rows.items, heaviest_first);
    return rows;
}

const double *breakdown_phase_seconds(const Plan *plan, const Profile *profile) {
    Charge *charges = ARENA_NEW(profile->arena, Charge, plan->ranges.count);
    for (int i = 0; i < plan->ranges.count; i++)
        charges[i] = (Charge){(int)plan->ranges.items[i].phase, PHASE_OPTIMIZER};
    return profile_medians(profile, charges, PHASE_COUNT);
}

double breakdown_kernel_seconds(const Profile *profile) {
    const Charge *all_to_first = ARENA_NEW(profile->arena, Charge, profile->kernel_count);
    return profile_medians(profile, all_to_first, 1)[0];
}
