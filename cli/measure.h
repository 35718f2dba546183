// The measurements behind `run`: a profile, the step's time, and this machine's limits. The step
// and the ceilings are sampled in turns, so that a machine whose speed drifts moves both.
#ifndef STEPC_MEASURE_H
#define STEPC_MEASURE_H

#include "cli/stepper.h"
#include "cli/yardsticks.h"
#include "runtime/stats.h"

typedef struct {
    Conditions conditions;
    Profile profile;     // of the steps that the schedule records
    Profile interleaved; // of the steps that were profiled between the timed ones
    long executed_flops;
    Timer timer;
    Spread step; // seconds
    Ceilings ceilings;
    double bandwidth; // of the memory, in bytes a second
    CpuUse cpu_use;   // during the timing
} Measurement;

bool measure(Job *job, const Engine *engine, Measurement *measurement);

typedef struct {
    Ceilings ceilings;
    double bandwidth; // of the memory, in bytes a second
} Limits;

// This machine's own limits, with no step to compare.
bool measure_limits(Job *job, int threads, Limits *limits);

#endif
