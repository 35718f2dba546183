// The contract between a generated CUDA step and the runtime. The step's host side defines
// `gpu_program`, and also `step_program` for its sizes and tensors, with no functions in it.
// It is plain C that is also C++.
#pragma once

#include "base/precision.h"
#include "runtime/cuda/state.h"
#include "runtime/step.h"

typedef struct Gpu Gpu;

// Element [batch, i, j] is at batch * batch_stride + i * stride + j, or if `transposed`, at
// batch * batch_stride + j * stride + i.
typedef struct {
    void *data;
    long stride, batch_stride;
    int transposed;
} GpuMatrix;

// c[m, n] = a[m, k] b[k, n], for each of a batch. In bf16 and fp16, a and b have that
// type; c is always fp32 and never transposed. Sizes and strides but batch strides fit an int.
typedef struct {
    long batch, m, n, k;
    GpuMatrix c, a, b;
    int accumulate;
} GpuProduct;

// These only put work on the stream, so a step can be captured. After a failure they do nothing.
void gpu_launch(Gpu *gpu, int kernel, long threads, void **parameters);
void gpu_multiply(Gpu *gpu, const GpuProduct *product);

// What follows belongs to the next profiling range, of StepProgram.kernel_count.
void gpu_end_range(Gpu *gpu);

// Adds the FLOPs of a product that a generated kernel computes. gpu_multiply tallies its own.
void gpu_tally(Gpu *gpu, long flops);

typedef struct {
    Precision precision; // of products. Tensors and sums are fp32 in any.
    long work_bytes;
    const char *const *kernels; // their names
    int kernel_count;
    const char *const *places; // "file:line"
    void (*prepare)(Gpu *gpu, const GpuMemory *s);
    void (*step)(Gpu *gpu, const GpuMemory *s);
} GpuProgram;
