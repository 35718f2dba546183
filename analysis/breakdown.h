// A step's kernels, grouped into the rows of a report. Every kernel is in the `self` of exactly one
// row, so those add up to the step in any grouping. The optimizer always has rows of its own.
#ifndef STEPC_BREAKDOWN_H
#define STEPC_BREAKDOWN_H

#include "analysis/modules.h"
#include "analysis/profile.h"

typedef enum { GROUP_BY_OP, GROUP_BY_SHAPE, GROUP_BY_MODULE, GROUP_BY_LINE } GroupBy;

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

typedef LIST(BreakdownRow) Breakdown;

// The rows come in the model's order. Without a profile, repeated modules are folded; with one they
// stay apart, since their times differ.
Breakdown breakdown_create(Arena *arena, const Plan *plan, const Profile *profile, GroupBy by);

// Greatest first. `key` is a word of --sort-by. Where there are no times, FLOPs stand in for them.
void breakdown_sort(Breakdown *rows, const char *key);

// "net.model:12", or "" for a kernel that no line caused.
const char *breakdown_source(Arena *arena, const Range *range);

// The median seconds of each Phase.
const double *breakdown_phase_seconds(Arena *arena, const Plan *plan, const Profile *profile);

#endif
