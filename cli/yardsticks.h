// Samples this machine's ceilings a round at a time, so that a step can take turns with them.
#ifndef STEPC_YARDSTICKS_H
#define STEPC_YARDSTICKS_H

#include "cli/job.h"
#include "runtime/measure/ceiling.h"
#include "runtime/measure/timer.h"

// In GFLOP/s. One that was not measured is all zeros.
typedef struct {
    Samples samples; // one from each round
    double best;
} Yardstick;

typedef struct {
    const Isa *isa; // the widest, whichever the step uses: a slow ceiling would flatter it
    Blas blas;      // all zeros if OpenBLAS could not be loaded
    Yardstick native, openblas, fma;
    Yardstick isa_native, isa_fma; // with the step's own instruction set
    Yardstick cublas;              // on a GPU, where there is no other
} Ceilings;

// What the ceilings run on.
typedef struct {
    Arena *arena;
    Team *team;
    Ceiling *matrices;
    const Isa *step_isa;
    Ceilings ceilings;
} Bench;

void yardstick_add(Arena *arena, Yardstick *yardstick, double gflops);

bool yardsticks_start(Job *job, Team *team, const Isa *step_isa, Spare spare, Bench *bench);
void yardsticks_round(Bench *bench);
Ceilings yardsticks_finish(Bench *bench);

const Yardstick *yardsticks_fastest_matmul(const Ceilings *ceilings);

#endif
