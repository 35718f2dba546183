// Compiles a step's kernels for one card with NVRTC, and loads them there.
#ifndef STEPC_CUDA_MODULE_H
#define STEPC_CUDA_MODULE_H

#include "runtime/cuda/card.h"

// NULL after a failure. The caller unloads it.
CudaModule module_compile(Card *card, const char *source);

#endif
