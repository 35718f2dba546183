// Samples this machine's ceilings a round at a time, so that a step can take turns with them.
#ifndef STEPC_SAMPLER_H
#define STEPC_SAMPLER_H

#include "base/measurement.h"
#include "runtime/measure/ceiling.h"

// Set the first five fields, and then start it. One that is all zeros can be stopped too.
typedef struct {
    Arena *arena;
    Team *team;
    const Isa *step_isa;
    Spare spare;
    Ceilings *ceilings; // gets the samples, and has their side already

    CeilingMatrices *matrices;
    const Isa *widest_isa;
    Blas blas; // all zeros if OpenBLAS could not be loaded
} CeilingSampler;

bool sampler_start(CeilingSampler *sampler, const Machine *machine, Diag *diag);
void sampler_round(CeilingSampler *sampler);
void sampler_stop(CeilingSampler *sampler);

// The ceilings of this machine alone, with no step to take turns with. They come with their side.
bool sampler_measure_machine(Arena *arena, const Machine *machine, int threads, Ceilings *ceilings,
                             Diag *diag);

#endif
