// Compiles a step's kernels for one card with NVRTC, and loads them there.
#pragma once

#include "runtime/cuda/card.h"

// NULL after a failure. The caller unloads it.
CudaModule module_compile(Card *card, const char *source);
