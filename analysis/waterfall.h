// Where a step's time goes, from what its FLOPs need at the peak to what it takes. docs/timing.md
// gives the rules.
#pragma once

#include "analysis/profile.h"
#include "codegen/plan.h"

typedef enum {
    WATERFALL_AT_PEAK,
    WATERFALL_BELOW_PEAK,
    WATERFALL_MEMORY_BOUND,
    WATERFALL_OPTIMIZER,
    WATERFALL_WAITING,
    WATERFALL_UNEXPLAINED,
    WATERFALL_PARTS
} WaterfallPart;

typedef struct {
    double seconds[WATERFALL_PARTS];
} Waterfall;

// The parts add up to `step_seconds`. Only the unexplained one can be negative.
Waterfall waterfall_create(Arena *arena, const Plan *plan, const Profile *profile,
                           double peak_gflops, double step_seconds);

const char *waterfall_name(WaterfallPart part);
