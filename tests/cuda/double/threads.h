// Runs a kernel's threads on the CPU. The kernels see this file through shim.hpp.
#pragma once

typedef struct {
    unsigned x;
} Dimension;

extern Dimension threadIdx, blockIdx, blockDim, gridDim;

// How a kernel is launched, whatever its parameters are.
typedef struct {
    long (*pack)(void **arguments, char *packed); // returns their size
    void (*thread)(const void *packed);
} KernelEntry;

// Calls `thread` once for each thread. A block is a whole number of warps.
void threads_run(unsigned blocks, unsigned block_threads, void (*thread)(const void *context),
                 const void *context);

// What the lane `own ^ mask` of this warp passes to the same call.
unsigned long threads_exchange(unsigned long bits, int mask);
