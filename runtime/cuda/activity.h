// Kernel durations from CUPTI. Each call into the driver is tagged with the range that made it, and
// a kernel belongs to the range of the call that launched it. So names decide nothing, and what is
// launched outside every range, such as a cache flush, is left out.
#pragma once

#include "runtime/cuda/gpu.h"

// `cupti` has a Diag of its own, since a step can do without CUPTI.
bool activity_load(Cuda *cupti);

// Runs a step, and adds the durations of each range's kernels to `nanoseconds[range]`. Fails unless
// every record arrived. Use it from one thread only.
bool activity_step(const Cuda *cupti, Gpu *gpu, long *nanoseconds);
