// A profile as a Chrome trace, with the names that PyTorch's profiler uses. Each thread's spans
// nest, as Perfetto requires: ProfilerStep#N holds phases, and a phase holds kernels.
#ifndef STEPC_TRACE_H
#define STEPC_TRACE_H

#include <stdio.h>

#include "analysis/breakdown.h"

// A failed write is left in the file's error flag.
void trace_write(Arena *arena, FILE *file, const Plan *plan, const Profile *profile);

#endif
