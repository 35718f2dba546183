// cuBLAS in fp32, for the runtime beside it.
#include <cuda_runtime.h>

enum cublasStatus_t { CUBLAS_STATUS_SUCCESS };
enum cudaDataType { CUDA_R_32F, CUDA_R_16F, CUDA_R_16BF };
enum { CUBLAS_OP_N, CUBLAS_OP_T };
enum { CUBLAS_COMPUTE_32F, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_GEMM_DEFAULT };
typedef int cublasHandle_t;

#define cublasGetStatusName(status) "an error"
SUCCEEDS(cublasCreate, (int *))
SUCCEEDS(cublasDestroy, (int))
SUCCEEDS(cublasSetStream, (int, int))
SUCCEEDS(cublasSetWorkspace, (int, void *, size_t))

// Column-major.
static cudaError_t cublasGemmStridedBatchedEx(int, int turn_a, int turn_b, int m, int n, int k,
                                              const float *alpha, void *a, int, int lda,
                                              long a_apart, void *b, int, int ldb, long b_apart,
                                              const float *beta, void *c, int, int ldc,
                                              long c_apart, int batch, int, int) {
    return submit([=, scale = *alpha, kept = *beta] {
        for (long i = 0; i < (long)batch * m * n; i++) {
            long row = i % m, col = i / m % n, at = i / m / n;
            float *x = (float *)a + at * a_apart, *y = (float *)b + at * b_apart, sum = 0;
            for (long p = 0; p < k; p++)
                sum += x[turn_a ? row * lda + p : p * lda + row] *
                       y[turn_b ? p * ldb + col : col * ldb + p];
            float *result = (float *)c + at * c_apart + col * ldc + row;
            *result = scale * sum + (kept ? kept * *result : 0);
        }
    });
}
