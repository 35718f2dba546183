// What a step's CUDA kernels and its host side both know. NVRTC and libtcc compile this file with
// no system header.
#ifndef STEPC_CUDA_STATE_H
#define STEPC_CUDA_STATE_H

// The regions of runtime/step.h, and work space that holds nothing from one range to the next.
enum { GPU_STORED, GPU_INPUT, GPU_ARENA, GPU_WORK, GPU_REGIONS };

// Threads in a block. Any number of blocks is right: kernels stride over their work.
enum { GPU_BLOCK = 256 };

// In device memory. It starts as zeros but for the seed, and the step's first kernel advances it,
// so a captured step can be replayed as it is.
typedef struct {
    unsigned long seed;
    long step;
    float correction[2];
    int fault_place; // 1 + an index into GpuProgram.places; 0 if there was no Fault
    long fault_index, fault_count;
} GpuState;

// Every kernel is `extern "C" __global__ void NAME(GpuArguments s)`.
typedef struct {
    char *region[GPU_REGIONS];
    GpuState *state;
    long first[2]; // where the chunk starts, for work that is done in chunks
} GpuArguments;

#endif
