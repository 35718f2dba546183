// A step's kernels, grouped by name into the rows of a report.
#ifndef STEPC_BREAKDOWN_H
#define STEPC_BREAKDOWN_H

#include "codegen/codegen.h"
#include "runtime/profile.h"

typedef struct {
    const char *name;
    long calls;
    Count flops;          // the model's: over all rows they add up to the step's
    Count hardware_flops; // with recomputation
    Count bytes;
    double seconds; // in one step; NaN without a profile
} BreakdownRow;

typedef LIST(BreakdownRow) Breakdown;

// An update that is fused into another kernel counts as a call of the optimizer, which gets its
// time. The rows are sorted by time if there is a profile, and by FLOPs if it is NULL.
Breakdown breakdown_by_op(Arena *arena, const Plan *plan, const Profile *profile);

// The median seconds of each Phase, and of all kernels together.
const double *breakdown_phase_seconds(const Plan *plan, const Profile *profile);
double breakdown_kernel_seconds(const Profile *profile);

#endif
