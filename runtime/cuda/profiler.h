// Times each range of a step on a GPU. CUPTI gives the kernels' own durations. Once it has failed,
// events between the ranges stand in, and their times include the gaps between launches.
#pragma once

#include "runtime/cuda/gpu.h"

typedef struct {
    Gpu *gpu;
    Cuda cupti;
    Diag no_cupti;     // why events are used, if it has failed
    CudaEvent *events; // before each range, and after the last
    long *nanoseconds; // of each range
    long now;          // where the last step's marks ended
} GpuProfiler;

void gpu_profiler_start(GpuProfiler *profiler, Gpu *gpu);

// Runs a step, and fills a mark for each range. The marks are laid end to end, so that they add up
// to the kernels' time. Those of the step in which CUPTI fails mean nothing.
void gpu_profiler_step(GpuProfiler *profiler, Mark *marks);
