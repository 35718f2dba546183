// The measurements behind `run`: a profile, the step's time, and this machine's limits. The step
// and the ceilings are sampled in turns, so that a machine whose speed drifts moves both.
#ifndef STEPC_MEASURE_H
#define STEPC_MEASURE_H

#include "base/stats.h"
#include "cli/peak.h"
#include "cli/stepper.h"
#include "cli/yardsticks.h"

enum { USUAL_WARMUP = 10, USUAL_ITERATIONS = 50, USUAL_TRIALS = 3 };

typedef struct {
    Conditions conditions;
    Profile profile;          // of the steps that the schedule records
    Profile interleaved;      // of those between the timed steps; on a GPU, `profile` again
    const char *kernel_clock; // on a GPU: "cupti" or "events"
    long executed_flops;
    Timer timer;
    Spread step; // seconds
    Ceilings ceilings;
    Peak peak;             // the target's own, for what the options do not give
    const char *peak_note; // why that is only a ceiling, or NULL
    CpuUse cpu_use;        // during the timing
    bool diverged;         // the last step's loss was not finite
} Measurement;

bool measure_cpu(Job *job, const Engine *engine, Measurement *measurement);
bool measure_cuda(Job *job, const Engine *engine, Measurement *measurement);

// The loss of the step that has just run is not finite.
bool measure_diverged(const Engine *engine);

// The usual numbers, where the options give none.
Protocol measure_fixed_protocol(const Options *options);

typedef struct {
    Ceilings ceilings;
    double bandwidth; // of the memory, in bytes a second
} Limits;

// This machine's own limits, with no step to compare.
bool measure_limits(Job *job, int threads, Limits *limits);

#endif
