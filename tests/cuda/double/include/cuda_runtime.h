// Enough of CUDA's runtime for an emitted .cu file to run on the CPU, after shim.hpp. Work is done
// at once, or kept if the stream is being captured.
#pragma once
#include <functional>
#include <map>
#include <stdlib.h>
#include <string.h>
#include <vector>

enum cudaError_t { cudaSuccess };
enum { cudaMemcpyDefault, cudaStreamNonBlocking, cudaStreamCaptureModeThreadLocal };

typedef std::vector<std::function<void()>> *cudaGraph_t, *cudaGraphExec_t;
typedef int cudaStream_t, cudaEvent_t;
typedef unsigned dim3;

static cudaGraph_t captured;

static cudaError_t submit(const std::function<void()> &work) {
    captured ? captured->push_back(work) : work();
    return cudaSuccess;
}

#define ENTRY_OF(name) ENTRY(kernel_##name)
#define ENTRY_ROW(name) {(const void *)kernel_##name, &entry_kernel_##name},
DEVICE_KERNELS(ENTRY_OF)

static cudaError_t cudaLaunchKernel(const void *kernel, dim3, dim3 threads, void **arguments, int,
                                    cudaStream_t) {
    static const std::map<const void *, const KernelEntry *> entries = {DEVICE_KERNELS(ENTRY_ROW)};
    const KernelEntry *entry = entries.at(kernel);
    std::vector<char> packed(4096);
    entry->pack(arguments, packed.data());
    return submit([=] { threads_run(1, threads, entry->thread, packed.data()); });
}

#define cudaGetErrorName(status) "an error"
#define SUCCEEDS(name, parameters, ...)  \
    static cudaError_t name parameters { \
        __VA_ARGS__;                     \
        return cudaSuccess;              \
    }

// clang-format off
SUCCEEDS(cudaMalloc, (char **memory, size_t bytes), *memory = (char *)malloc(bytes))
SUCCEEDS(cudaFree, (void *memory), free(memory))
SUCCEEDS(cudaMemsetAsync, (void *memory, int byte, size_t bytes, int), memset(memory, byte, bytes))
SUCCEEDS(cudaMemcpyAsync, (void *to, const void *from, size_t n, int, int), memcpy(to, from, n))
SUCCEEDS(cudaStreamBeginCapture, (int, int), captured = new std::vector<std::function<void()>>)
SUCCEEDS(cudaStreamEndCapture, (int, cudaGraph_t *graph), *graph = captured, captured = nullptr)
SUCCEEDS(cudaGraphInstantiateWithFlags, (cudaGraphExec_t *replay, cudaGraph_t graph, int),
         *replay = new auto(*graph))
SUCCEEDS(cudaGraphLaunch, (cudaGraphExec_t replay, int), for (auto &work : *replay) work())
SUCCEEDS(cudaGraphDestroy, (cudaGraph_t graph), delete graph)
SUCCEEDS(cudaGraphExecDestroy, (cudaGraphExec_t replay), delete replay)
SUCCEEDS(cudaEventElapsedTime, (float *milliseconds, int, int), *milliseconds = 100)
SUCCEEDS(cudaStreamCreateWithFlags, (int *, int))
SUCCEEDS(cudaStreamSynchronize, (int))
SUCCEEDS(cudaStreamDestroy, (int))
SUCCEEDS(cudaEventCreate, (int *))
SUCCEEDS(cudaEventRecord, (int, int))
SUCCEEDS(cudaEventDestroy, (int))
// clang-format on
