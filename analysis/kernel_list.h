// A step's kernels one by one. Those that one line repeats with the same shapes, as in the layers
// of a deep model, share a row, so that the list stays short.
#ifndef STEPC_KERNEL_LIST_H
#define STEPC_KERNEL_LIST_H

#include "analysis/breakdown.h"

typedef struct {
    const Range *first;
    const char *source;
    Tally sum; // over the calls, each with the update that is fused into it
} KernelRow;

typedef LIST(KernelRow) KernelList;

// In the order of their first calls. Without a profile they have no times.
KernelList kernel_list_create(Arena *arena, const Plan *plan, const Profile *profile);

#endif
