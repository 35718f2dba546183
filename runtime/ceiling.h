// What this machine can do on a team's threads: the yardsticks for MFU. Each call takes one short
// sample, so that the caller can alternate them with what it compares.
#ifndef STEPC_CEILING_H
#define STEPC_CEILING_H

#include "runtime/blas.h"
#include "runtime/isa.h"
#include "runtime/team.h"

typedef struct Ceiling Ceiling;

// Holds three n x n matrices. NULL if there is no memory for them.
Ceiling *ceiling_create(Team *team, long n);
void ceiling_destroy(Ceiling *ceiling);

// GFLOP/s of the square matmul, repeated for at least `seconds`.
double ceiling_native(Ceiling *ceiling, const Isa *isa, double seconds);
double ceiling_openblas(Ceiling *ceiling, const Blas *blas, double seconds);

// GFLOP/s of multiply-adds that never leave the registers.
double ceiling_fma(Team *team, const Isa *isa, double seconds);

// Bytes read and written a second, as one half of `bytes` of memory is copied to the other: the
// best copy in `seconds`. NaN if there is no such memory.
double ceiling_bandwidth(Team *team, size_t bytes, double seconds);

#endif
