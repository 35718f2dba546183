#include "runtime/cuda/product.h"

static unsigned operand_type(Precision precision) {
    switch (precision) {
    case PRECISION_BF16: return API_CUDA_R_16BF;
    case PRECISION_FP16: return API_CUDA_R_16F;
    default: return API_CUDA_R_32F;
    }
}

// A handle's default math mode never rounds fp32 to tf32 unless this asks for it.
static unsigned compute_type(Precision precision) {
    return precision == PRECISION_TF32 ? API_CUBLAS_COMPUTE_32F_FAST_TF32 : API_CUBLAS_COMPUTE_32F;
}

static unsigned operation(const GpuMatrix *matrix) {
    return matrix->transposed ? API_CUBLAS_OP_T : API_CUBLAS_OP_N;
}

// cuBLAS is column-major and so sees every matrix transposed: it is asked for c' = b' a'.
void product_issue(Card *card, Precision precision, const GpuProduct *product) {
    const GpuMatrix *a = &product->a, *b = &product->b, *c = &product->c;
    float one = 1, kept = product->accumulate ? 1 : 0;
    unsigned type = operand_type(precision);
    // clang-format off
    CUDA_CALL(&card->cuda, cublasGemmStridedBatchedEx, card->cublas, operation(b), operation(a),
              (int)product->n, (int)product->m, (int)product->k, &one,
              b->data, type, (int)b->stride, b->batch_stride,
              a->data, type, (int)a->stride, a->batch_stride, &kept,
              c->data, API_CUDA_R_32F, (int)c->stride, c->batch_stride,
              (int)product->batch, compute_type(precision), API_CUBLAS_GEMM_DEFAULT);
    // clang-format on
}

long product_flops(const GpuProduct *product) {
    return 2 * product->batch * product->m * product->n * product->k;
}
