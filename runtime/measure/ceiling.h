// What this machine can do on a team's threads: the ceilings for MFU. Each call takes one short
// sample, so that the caller can alternate them with what it compares.
#ifndef STEPC_CEILING_H
#define STEPC_CEILING_H

#include "runtime/cpu/blas.h"
#include "runtime/cpu/isa.h"
#include "runtime/cpu/team.h"

typedef struct CeilingMatrices CeilingMatrices;

// Memory whose owner needs nothing that it held before the ceiling's turn.
typedef struct {
    void *memory;
    size_t bytes;
} Spare;

// Holds three n x n matrices, in the spare memory if they fit. NULL if there is no memory for them.
CeilingMatrices *ceiling_create(Team *team, long n, Spare spare);
void ceiling_destroy(CeilingMatrices *matrices);

// Comes before the samples, whenever the spare memory's owner has run.
void ceiling_take_turn(CeilingMatrices *matrices);

// GFLOP/s of the square matmul, repeated for at least `seconds`.
double ceiling_native(CeilingMatrices *matrices, const Isa *isa, double seconds);
double ceiling_openblas(CeilingMatrices *matrices, const Blas *blas, double seconds);

// GFLOP/s of multiply-adds that never leave the registers.
double ceiling_fma(Team *team, const Isa *isa, double seconds);

// Bytes a second read from main memory: the best sweep in `seconds` over lines that were evicted
// from every cache, so that no buffer larger than the caches is needed. NaN if there is no memory.
double ceiling_bandwidth(Team *team, double seconds);

#endif
