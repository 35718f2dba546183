// A profile as a Chrome trace, with the names that PyTorch's profiler uses. Each thread's spans
// nest, as Perfetto requires: ProfilerStep#N holds phases, and a phase holds kernels.
#ifndef STEPC_TRACE_H
#define STEPC_TRACE_H

#include <stdio.h>

#include "analysis/profile.h"

typedef struct {
    const char *name;
    const char *phase;
    const char *ops;    // what is fused in it
    const char *shapes; // "[64, 256], [256]"
    const char *source; // "mlp.model:12"
} TraceLabel;

// `labels` has one for each kernel. A failed write is left in the file's error flag.
void trace_write(FILE *file, const Profile *profile, const TraceLabel *labels);

#endif
