// ---- The runtime: a Step on a GPU. A CUDA call that fails ends the program. ----
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <stdio.h>
#include <stdlib.h>
#include <vector>

#include "runtime/emitted/target.h"

enum { MOST_BLOCKS = 1 << 20, CUBLAS_WORKSPACE_BYTES = 32 << 20 };

#define FUNCTION_OF(name) (const void *)kernel_##name,
static const void *const kernel_functions[] = {DEVICE_KERNELS(FUNCTION_OF)};

struct Gpu {
    Step step;
    GpuMemory memory;
    std::vector<char *> allocations;
    cudaStream_t stream;
    cublasHandle_t cublas;
    cudaGraphExec_t replay; // null until the first step has run
    cudaEvent_t before, after;
};

[[noreturn]] static void fail(const char *function, const char *status) {
    fprintf(stderr, "%s failed with %s\n", function, status);
    exit(1);
}

static void check(const char *function, cudaError_t status) {
    if (status != cudaSuccess)
        fail(function, cudaGetErrorName(status));
}

static void check(const char *function, cublasStatus_t status) {
    if (status != CUBLAS_STATUS_SUCCESS)
        fail(function, cublasGetStatusName(status));
}

#define CALL(function, ...) check(#function, function(__VA_ARGS__))

void gpu_launch(Gpu *gpu, int kernel, long threads, void **parameters) {
    long blocks = (threads + GPU_BLOCK - 1) / GPU_BLOCK;
    dim3 grid(blocks < MOST_BLOCKS ? blocks : MOST_BLOCKS);
    CALL(cudaLaunchKernel, kernel_functions[kernel], grid, dim3(GPU_BLOCK), parameters, 0,
         gpu->stream);
}

static cudaDataType operand_type() {
    switch (gpu_program.precision) {
    case PRECISION_BF16: return CUDA_R_16BF;
    case PRECISION_FP16: return CUDA_R_16F;
    default: return CUDA_R_32F;
    }
}

// cuBLAS is column-major and so sees every matrix transposed: it is asked for c' = b' a'.
void gpu_multiply(Gpu *gpu, const GpuProduct *product) {
    const GpuMatrix &a = product->a, &b = product->b, &c = product->c;
    auto operation = [](const GpuMatrix &m) { return m.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
    float one = 1, kept = product->accumulate ? 1 : 0;
    bool tf32 = gpu_program.precision == PRECISION_TF32;
    CALL(cublasGemmStridedBatchedEx, gpu->cublas, operation(b), operation(a), product->n,
         product->m, product->k, &one, b.data, operand_type(), b.stride, b.batch_stride, a.data,
         operand_type(), a.stride, a.batch_stride, &kept, c.data, CUDA_R_32F, c.stride,
         c.batch_stride, product->batch, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
         CUBLAS_GEMM_DEFAULT);
}

void gpu_end_range(Gpu *) {
}

void gpu_tally(Gpu *, long) {
}

static char *allocate_zeros(Gpu *gpu, size_t bytes) {
    char *memory = nullptr;
    if (bytes > 0) {
        CALL(cudaMalloc, &memory, bytes);
        gpu->allocations.push_back(memory);
        CALL(cudaMemsetAsync, memory, 0, bytes, gpu->stream);
    }
    return memory;
}

static void copy_and_wait(Gpu *gpu, void *to, const void *from, size_t bytes) {
    CALL(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, gpu->stream);
    CALL(cudaStreamSynchronize, gpu->stream);
}

// With a workspace of its own, cuBLAS allocates nothing while the step is captured.
static void start(Gpu *gpu, unsigned long seed) {
    CALL(cudaStreamCreateWithFlags, &gpu->stream, cudaStreamNonBlocking);
    CALL(cudaEventCreate, &gpu->before);
    CALL(cudaEventCreate, &gpu->after);
    CALL(cublasCreate, &gpu->cublas);
    CALL(cublasSetStream, gpu->cublas, gpu->stream);
    CALL(cublasSetWorkspace, gpu->cublas, allocate_zeros(gpu, CUBLAS_WORKSPACE_BYTES),
         CUBLAS_WORKSPACE_BYTES);
    for (int region = 0; region < REGION_COUNT; region++)
        gpu->memory.region[region] = allocate_zeros(gpu, step_program.region_bytes[region]);
    gpu->memory.work = allocate_zeros(gpu, gpu_program.work_bytes);
    GpuState state = {seed};
    gpu->memory.state = (GpuState *)allocate_zeros(gpu, sizeof state);
    copy_and_wait(gpu, gpu->memory.state, &state, sizeof state);
}

// Calls visit(element, its place in row-major order) on a copy of the tensor. That starts from what
// is there even if it `changes`, since another tensor's elements may lie between these.
template <typename Visit>
static void visit_tensor(Step *step, const StepTensor *tensor, bool changes, Visit visit) {
    Gpu *gpu = (Gpu *)step->target;
    char *address = gpu->memory.region[tensor->region] + tensor->offset;
    std::vector<char> bytes(tensor_span_bytes(tensor));
    copy_and_wait(gpu, bytes.data(), address, bytes.size());
    for (long i = 0, size = tensor_size(tensor); i < size; i++)
        visit(&bytes[tensor_element_offset(tensor, i)], i);
    if (changes)
        copy_and_wait(gpu, address, bytes.data(), bytes.size());
}

Step *step_create(unsigned long seed) {
    Gpu *gpu = new Gpu();
    gpu->step.target = gpu;
    start(gpu, seed);
    for (int t = 0; t < step_program.tensor_count; t++) {
        const StepTensor *tensor = &step_program.tensors[t];
        unsigned long key = tensor_key(tensor, seed);
        if (tensor->fill != FILL_NONE)
            visit_tensor(&gpu->step, tensor, true, [&](char *element, long i) {
                tensor_fill_element(tensor, key, element, i);
            });
    }
    return &gpu->step;
}

void step_destroy(Step *step) {
    if (!step)
        return;
    Gpu *gpu = (Gpu *)step->target;
    if (gpu->replay)
        CALL(cudaGraphExecDestroy, gpu->replay);
    CALL(cublasDestroy, gpu->cublas);
    for (char *memory : gpu->allocations)
        CALL(cudaFree, memory);
    CALL(cudaEventDestroy, gpu->before);
    CALL(cudaEventDestroy, gpu->after);
    CALL(cudaStreamDestroy, gpu->stream);
    delete gpu;
}

void target_copy(Step *step, const StepTensor *tensor, void *data, int inwards) {
    long size = tensor_element_bytes(tensor);
    visit_tensor(step, tensor, inwards, [&](char *element, long i) {
        char *outside = (char *)data + i * size;
        memcpy(inwards ? element : outside, inwards ? outside : element, size);
    });
}

void target_prepare(Step *step) {
    Gpu *gpu = (Gpu *)step->target;
    gpu_program.prepare(gpu, &gpu->memory);
}

// cuBLAS sets itself up for a product when it first meets it, which is best not done in a capture.
static void issue_step(Gpu *gpu) {
    if (gpu->replay) {
        CALL(cudaGraphLaunch, gpu->replay, gpu->stream);
        return;
    }
    cudaGraph_t graph;
    gpu_program.step(gpu, &gpu->memory);
    CALL(cudaStreamBeginCapture, gpu->stream, cudaStreamCaptureModeThreadLocal);
    gpu_program.step(gpu, &gpu->memory);
    CALL(cudaStreamEndCapture, gpu->stream, &graph);
    CALL(cudaGraphInstantiateWithFlags, &gpu->replay, graph, 0);
    CALL(cudaGraphDestroy, graph);
}

Fault target_step(Step *step) {
    Gpu *gpu = (Gpu *)step->target;
    GpuState state;
    CALL(cudaMemsetAsync, &gpu->memory.state->has_fault, 0, sizeof state.has_fault, gpu->stream);
    issue_step(gpu);
    copy_and_wait(gpu, &state, gpu->memory.state, sizeof state);
    return {state.has_fault ? gpu_program.places[state.fault_place] : nullptr, state.fault_index,
            state.fault_count};
}

double target_milliseconds(Step *step) {
    Gpu *gpu = (Gpu *)step->target;
    float time;
    CALL(cudaEventRecord, gpu->before, gpu->stream);
    issue_step(gpu);
    CALL(cudaEventRecord, gpu->after, gpu->stream);
    CALL(cudaStreamSynchronize, gpu->stream);
    CALL(cudaEventElapsedTime, &time, gpu->before, gpu->after);
    return time;
}
