// A step's kernels, grouped into the rows of a report. Every kernel is in the `self` of exactly one
// row, so those add up to the step in any grouping. The optimizer always has rows of its own.
#pragma once

#include "analysis/modules.h"
#include "analysis/profile.h"

typedef enum { GROUP_BY_OP, GROUP_BY_SHAPE, GROUP_BY_MODULE, GROUP_BY_LINE } GroupBy;
static const char *const breakdown_group_names[] = {"op", "shape", "module", "line"};

// Greatest first. Where there are no times, FLOPs stand in for them. Unless an order is chosen,
// modules keep that of their tree, and other rows go by their FLOPs.
typedef enum { SORT_BY_TREE, SORT_BY_SELF, SORT_BY_TOTAL, SORT_BY_FLOPS, SORT_BY_CALLS } SortBy;
static const char *const breakdown_sort_names[] = {NULL, "self", "total", "flops", "calls"};

typedef struct {
    GroupBy group_by;
    SortBy sort_by;
    long row_limit; // of those that are printed; -1 for all
} TableOptions;

typedef struct {
    long calls;
    Count flops;          // the model's
    Count hardware_flops; // with recomputation
    Count bytes;
    double seconds; // in one step; NaN without a profile
} Tally;

Tally tally_of_kernel(const Range *range, double seconds);
void tally_add(Tally *sum, Tally part);

typedef struct {
    const char *name;
    const ModuleNode *module; // NULL unless the row is one
    Tally self;
    Tally total; // with all that it causes or holds: gradients, updates, inner modules
    Strings layers, shapes, sources; // of its kernels, each once
} BreakdownRow;

typedef LIST(BreakdownRow) BreakdownRows;

typedef struct {
    TableOptions options; // with the order that was used
    BreakdownRows rows;
    Tally sum; // of the rows' own figures
} Breakdown;

// Without a profile, repeated modules are folded; with one they stay apart, since their times
// differ.
Breakdown breakdown_create(Arena *arena, const Plan *plan, const Profile *profile,
                           TableOptions options);

void breakdown_sort(Breakdown *breakdown, SortBy by);
