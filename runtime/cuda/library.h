// NVIDIA's libraries, loaded at run time, and the checking of every call into them.
#pragma once

#include "base/diag.h"
#include "runtime/cuda/api.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define CUDA_POINTER(result, name, parameters) result(*name) parameters;

// Start one with its `diag`, which gets the first failure.
typedef struct {
    Diag *diag;
    CUDA_DRIVER_FUNCTIONS(CUDA_POINTER)
    NVRTC_FUNCTIONS(CUDA_POINTER)
    CUBLAS_FUNCTIONS(CUDA_POINTER)
    CUPTI_FUNCTIONS(CUDA_POINTER)
} Cuda;

// The driver, NVRTC and cuBLAS. They stay loaded, since they start threads of their own.
bool cuda_load(Cuda *cuda);
bool cuda_load_cupti(Cuda *cuda);

bool cuda_check(const Cuda *cuda, const char *function, CudaStatus status);

// Calls a function even after a failure, as what gives something back must. True if it succeeds.
#define CUDA_ALWAYS(cuda, function, ...) cuda_check(cuda, #function, (cuda)->function(__VA_ARGS__))

// Does nothing after a failure, so a run of calls needs only one test, at its end.
#define CUDA_CALL(cuda, function, ...) \
    (cuda_failed(cuda) ? cuda_skip() : CUDA_ALWAYS(cuda, function, __VA_ARGS__))

static inline bool cuda_failed(const Cuda *cuda) {
    return cuda->diag->failed;
}

// A call, unlike a plain `false`, lets CUDA_CALL stand as a statement.
static inline bool cuda_skip(void) {
    return false;
}
