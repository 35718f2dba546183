// A step on a GPU, set up to be measured. Its clock is the stream's, and its profiler is CUPTI,
// which slows launches from the moment that it is loaded.
#pragma once

#include "runtime/cuda/gpu.h"
#include "runtime/measure/bench.h"

// NULL after an error, which is in the card's Diag. Its memory is the card's.
Bench *gpu_bench_create(Gpu *step, const Runner *mirror, const MeasureOptions *options);
