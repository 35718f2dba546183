// The tile primitives: all the arithmetic that a generated step does. Each works on one thread, on
// a tile of any size, and touches nothing outside it.
#ifndef STEPC_TILE_H
#define STEPC_TILE_H

#include "runtime/step.h"

typedef void TileMatmul(Worker *w, long m, long n, long k, float *c, long c_row, const float *a,
                        long a_row, long a_col, const float *b, long b_row, long b_col);

#endif
