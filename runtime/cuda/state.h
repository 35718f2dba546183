// What a step's CUDA kernels and its host side both know. NVRTC and libtcc compile this file with
// no system header.
#pragma once

#include "runtime/state.h"

// Threads in a block. Any number of blocks is right: kernels stride over their work.
enum { GPU_BLOCK = 256 };

// In device memory. It starts as zeros but for the seed, and the step's first kernel advances it,
// so a captured step can be replayed as it is.
typedef struct {
    unsigned long seed;
    long step;
    float correction[2];
    int has_fault;
    int fault_place; // an index into GpuProgram.places
    long fault_index, fault_count;
} GpuState;

// The host's pointers into device memory. Every CUDA kernel takes `state`, and then its buffers.
typedef struct {
    char *region[REGION_COUNT];
    char *work; // holds nothing from one profiling range to the next
    GpuState *state;
} GpuMemory;

// Of a token, in a lookup's gradient.
typedef struct {
    long next;    // the next token with the same id, or the number of tokens
    long repeats; // whether an earlier token has it
} GpuLink;
