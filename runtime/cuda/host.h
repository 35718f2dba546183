#include "runtime/cuda/program.h"

// ---- The host's side of the step ----

#undef INF
#ifdef __TINYC__
#define INF 1e999
#else
#define INF __builtin_inf()
#endif

// The fields of a GpuProduct.
#define MULTIPLY(...)                             \
    do {                                          \
        const GpuProduct product = {__VA_ARGS__}; \
        gpu_multiply(gpu, &product);              \
    } while (0)
