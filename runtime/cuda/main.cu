// ---- The runtime: runs the steps that were asked for, prints their results, and times more ----
#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cublas_v2.h>
#include <cuda_runtime.h>
#include <vector>

#include "runtime/tensors/tensor.h"

enum { MOST_BLOCKS = 1 << 20, CUBLAS_WORKSPACE_BYTES = 32 << 20 };
enum { MAX_TIMED_STEPS = 10000, MIN_TIMED_STEPS = 3, TIMED_MILLISECONDS = 300 };

struct Gpu {
    GpuArguments arguments;
    cudaStream_t stream;
    cublasHandle_t cublas;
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

void gpu_launch(Gpu *gpu, int kernel, long threads, long first0, long first1) {
    unsigned blocks = std::min<long>((threads + GPU_BLOCK - 1) / GPU_BLOCK, MOST_BLOCKS);
    gpu->arguments.first[0] = first0;
    gpu->arguments.first[1] = first1;
    void *parameters[] = {&gpu->arguments};
    CALL(cudaLaunchKernel, (const void *)kernel_functions[kernel], dim3(blocks), dim3(GPU_BLOCK),
         parameters, 0, gpu->stream);
}

static cudaDataType operand_type() {
    switch (gpu_program.precision) {
    case GPU_BF16: return CUDA_R_16BF;
    case GPU_FP16: return CUDA_R_16F;
    default: return CUDA_R_32F;
    }
}

// cuBLAS is column-major and so sees every matrix transposed: it is asked for c' = b' a'.
void gpu_multiply(Gpu *gpu, const GpuProduct *product) {
    const GpuMatrix &a = product->a, &b = product->b, &c = product->c;
    auto operation = [](const GpuMatrix &m) { return m.transposed ? CUBLAS_OP_T : CUBLAS_OP_N; };
    auto data = [gpu](const GpuMatrix &m) { return gpu->arguments.region[m.region] + m.offset; };
    float one = 1, kept = product->accumulate ? 1 : 0;
    bool tf32 = gpu_program.precision == GPU_TF32;
    CALL(cublasGemmStridedBatchedEx, gpu->cublas, operation(b), operation(a), product->n,
         product->m, product->k, &one, data(b), operand_type(), b.stride, b.batch_stride, data(a),
         operand_type(), a.stride, a.batch_stride, &kept, data(c), CUDA_R_32F, c.stride,
         c.batch_stride, product->batch, tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F,
         CUBLAS_GEMM_DEFAULT);
}

void gpu_range(Gpu *, int) {
}

void gpu_tally(Gpu *, long) {
}

static char *allocate_zeros(Gpu *gpu, size_t bytes) {
    char *memory = nullptr;
    if (bytes > 0) {
        CALL(cudaMalloc, &memory, bytes);
        CALL(cudaMemsetAsync, memory, 0, bytes, gpu->stream);
    }
    return memory;
}

static void copy_and_wait(Gpu *gpu, void *to, const void *from, size_t bytes) {
    CALL(cudaMemcpyAsync, to, from, bytes, cudaMemcpyDefault, gpu->stream);
    CALL(cudaStreamSynchronize, gpu->stream);
}

// With a workspace of its own, cuBLAS allocates nothing while the step is captured.
static void start(Gpu *gpu) {
    CALL(cudaStreamCreateWithFlags, &gpu->stream, cudaStreamNonBlocking);
    CALL(cublasCreate, &gpu->cublas);
    CALL(cublasSetStream, gpu->cublas, gpu->stream);
    CALL(cublasSetWorkspace, gpu->cublas, allocate_zeros(gpu, CUBLAS_WORKSPACE_BYTES),
         CUBLAS_WORKSPACE_BYTES);
    for (int region = 0; region < REGION_COUNT; region++)
        gpu->arguments.region[region] = allocate_zeros(gpu, step_program.region_bytes[region]);
    gpu->arguments.region[GPU_WORK] = allocate_zeros(gpu, gpu_program.work_bytes);
    GpuState state = {SEED};
    gpu->arguments.state = (GpuState *)allocate_zeros(gpu, sizeof state);
    copy_and_wait(gpu, gpu->arguments.state, &state, sizeof state);
}

static char *address_of(Gpu *gpu, const StepTensor *tensor) {
    return gpu->arguments.region[tensor->region] + tensor->offset;
}

static std::vector<char> download(Gpu *gpu, const StepTensor *tensor) {
    std::vector<char> bytes(tensor_span_bytes(tensor));
    copy_and_wait(gpu, bytes.data(), address_of(gpu, tensor), bytes.size());
    return bytes;
}

// It starts from what is there, since another tensor's elements may lie between these.
static void fill_tensor(Gpu *gpu, const StepTensor *tensor) {
    std::vector<char> bytes = download(gpu, tensor);
    unsigned long key = tensor_key(tensor, SEED);
    for (long i = 0, size = tensor_size(tensor); i < size; i++)
        tensor_fill_element(tensor, key, &bytes[tensor_element_offset(tensor, i)], i);
    copy_and_wait(gpu, address_of(gpu, tensor), bytes.data(), bytes.size());
}

// The sum of the sizes of the elements; for a scalar, its value.
static double summary(Gpu *gpu, const StepTensor *tensor) {
    std::vector<char> bytes = download(gpu, tensor);
    double sum = 0;
    for (long i = 0, size = tensor_size(tensor); i < size; i++) {
        const char *element = &bytes[tensor_element_offset(tensor, i)];
        double value = tensor->dtype == DTYPE_INT64 ? (double)*(long *)element : *(float *)element;
        sum += tensor->role == ROLE_LOSS ? value : fabs(value);
    }
    return sum;
}

static void print_results(Gpu *gpu, long number) {
    for (int i = step_program.tensor_count - 1; i >= 0; i--) {
        const StepTensor *tensor = &step_program.tensors[i];
        if (tensor->role == ROLE_LOSS)
            printf("step %ld loss %.9g\n", number, summary(gpu, tensor));
        else if (tensor->role == ROLE_OUTPUT && number == 1)
            printf("output %s sum %.9g\n", tensor->name, summary(gpu, tensor));
    }
}

static void exit_on_fault(Gpu *gpu) {
    GpuState state;
    copy_and_wait(gpu, &state, gpu->arguments.state, sizeof state);
    if (!state.fault_place)
        return;
    const char *place = gpu_program.places[state.fault_place - 1];
    if (!state.fault_count)
        fprintf(stderr, "%s: integer division by zero\n", place);
    else
        fprintf(stderr, "%s: index %ld is outside 0..%ld\n", place, state.fault_index,
                state.fault_count);
    exit(1);
}

static cudaGraphExec_t capture_step(Gpu *gpu) {
    cudaGraph_t graph;
    cudaGraphExec_t replay;
    CALL(cudaStreamBeginCapture, gpu->stream, cudaStreamCaptureModeThreadLocal);
    gpu_program.step(gpu);
    CALL(cudaStreamEndCapture, gpu->stream, &graph);
    CALL(cudaGraphInstantiateWithFlags, &replay, graph, 0);
    CALL(cudaGraphDestroy, graph);
    return replay;
}

static double median_milliseconds(Gpu *gpu) {
    cudaGraphExec_t replay = capture_step(gpu);
    cudaEvent_t before, after;
    CALL(cudaEventCreate, &before);
    CALL(cudaEventCreate, &after);
    std::vector<float> times;
    for (float total = 0, time; times.size() < MAX_TIMED_STEPS &&
                                (times.size() < MIN_TIMED_STEPS || total < TIMED_MILLISECONDS);) {
        CALL(cudaEventRecord, before, gpu->stream);
        CALL(cudaGraphLaunch, replay, gpu->stream);
        CALL(cudaEventRecord, after, gpu->stream);
        CALL(cudaStreamSynchronize, gpu->stream);
        CALL(cudaEventElapsedTime, &time, before, after);
        times.push_back(time);
        total += time;
    }
    std::sort(times.begin(), times.end());
    return (times[(times.size() - 1) / 2] + times[times.size() / 2]) / 2;
}

int main(int argc, char **argv) {
    char *rest = nullptr;
    long steps = argc > 1 ? strtol(argv[1], &rest, 10) : 10;
    if (argc > 2 || (rest && *rest) || steps < 1) {
        fprintf(stderr, "usage: %s [STEPS]\n", argv[0]);
        return 2;
    }
    Gpu gpu = {};
    start(&gpu);
    for (int i = 0; i < step_program.tensor_count; i++)
        if (step_program.tensors[i].fill != FILL_NONE)
            fill_tensor(&gpu, &step_program.tensors[i]);
    gpu_program.prepare(&gpu);
    for (long number = 1; number <= steps; number++) {
        gpu_program.step(&gpu);
        print_results(&gpu, number);
        exit_on_fault(&gpu);
    }
    printf("median step %.6g ms\n", median_milliseconds(&gpu));
    return 0;
}
