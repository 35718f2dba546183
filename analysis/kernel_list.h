// A step's kernels one by one. Those that one line repeats with the same shapes, as in the layers
// of a deep model, share a row, so that the list stays short.
#pragma once

#include "analysis/breakdown.h"
#include "analysis/peak.h"

typedef struct {
    const Range *first;
    const char *source;
    Tally sum; // over the calls, each with the update that is fused into it
} KernelRow;

typedef LIST(KernelRow) KernelRows;

// In the order of their first calls. Without a profile they have no times.
KernelRows kernel_list_create(Arena *arena, const Plan *plan, const Profile *profile);

typedef struct {
    const KernelRow *kernel;
    double seconds;           // beyond what its FLOPs need at the peak
    bool waits_for_bandwidth; // its bytes take longer than its FLOPs
} Loser;

typedef LIST(Loser) Losers;

// The few that lose most, in that order. The kernels must have times.
Losers kernel_list_losers(Arena *arena, KernelRows kernels, const Peak *peak);
