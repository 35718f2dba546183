// What the host side of a step calls to put its work on the stream (runtime/cuda/program.h).
#include "runtime/cuda/gpu.h"
#include "runtime/cuda/product.h"

enum { MOST_BLOCKS = 1 << 20 };

void gpu_launch(Gpu *gpu, int kernel, long threads, void **parameters) {
    long blocks = (threads + GPU_BLOCK - 1) / GPU_BLOCK;
    unsigned grid = (unsigned)(blocks < MOST_BLOCKS ? blocks : MOST_BLOCKS);
    CUDA_CALL(&gpu->card->cuda, cuLaunchKernel, gpu->kernels[kernel], grid, 1, 1, GPU_BLOCK, 1, 1,
              0, gpu->card->stream, parameters, NULL);
}

void gpu_multiply(Gpu *gpu, const GpuProduct *product) {
    product_issue(gpu->card, gpu->program->precision, product);
    gpu_tally(gpu, product_flops(product));
}

void gpu_end_range(Gpu *gpu) {
    if (gpu->watcher.enter && ++gpu->range < gpu->layout->kernel_count)
        gpu->watcher.enter(gpu->watcher.context, gpu->range);
}

void gpu_tally(Gpu *gpu, long flops) {
    gpu->flops += flops;
}
