// The measurements behind `run`: a profile, the step's time, and this machine's ceilings. The step
// and the ceilings are sampled in turns, so that a machine whose speed drifts moves both.
#ifndef STEPC_MEASURE_H
#define STEPC_MEASURE_H

#include "cli/engine.h"
#include "runtime/profile.h"
#include "runtime/stats.h"
#include "runtime/timer.h"

// A ceiling is the greatest of its samples, which are in GFLOP/s.
typedef struct {
    const Isa *isa; // the widest, whichever the step uses: a slow ceiling would flatter it
    Blas blas;      // all zeros if OpenBLAS could not be loaded
    Spread native, openblas, fma;
} Ceilings;

typedef struct {
    Profile profile;
    long executed_flops;
    Timer timer;
    Spread step; // seconds
    Ceilings ceilings;
    double bandwidth; // of the memory, in bytes a second
} Measurement;

bool measure(Job *job, const Engine *engine, Measurement *measurement);

typedef struct {
    Ceilings ceilings;
    double bandwidth; // of the memory, in bytes a second
} Limits;

// This machine's own limits, with no step to compare.
bool measure_limits(Job *job, int threads, Limits *limits);

const Spread *measure_fastest_matmul(const Ceilings *ceilings);

#endif
