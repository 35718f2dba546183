// The double's cuBLAS: a plain column-major product that is strict about its arguments.
#include <cublas_v2.h>
#include <math.h>
#include <stdint.h>
#include <string.h>

#include "tests/cuda/double/device.h"

struct cublasContext {
    bool exists;
    Stream *stream;
};

static struct cublasContext only_handle;

#define ENTER(handle)                       \
    MAY_FAIL(CUBLAS_STATUS_INTERNAL_ERROR); \
    REQUIRE((handle) == &only_handle && only_handle.exists, CUBLAS_STATUS_NOT_INITIALIZED)

const char *cublasGetStatusName(cublasStatus_t status) {
    return status == CUBLAS_STATUS_INTERNAL_ERROR ? "CUBLAS_STATUS_INTERNAL_ERROR"
                                                  : "a refusal by the test double";
}

cublasStatus_t cublasCreate(cublasHandle_t *handle) {
    MAY_FAIL(CUBLAS_STATUS_INTERNAL_ERROR);
    REQUIRE(stream_outside_capture() && !only_handle.exists, CUBLAS_STATUS_NOT_INITIALIZED);
    only_handle = (struct cublasContext){.exists = true};
    *handle = &only_handle;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasDestroy(cublasHandle_t handle) {
    ENTER(handle);
    handle->exists = false;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
    ENTER(handle);
    handle->stream = streamId;
    return CUBLAS_STATUS_SUCCESS;
}

cublasStatus_t cublasSetWorkspace(cublasHandle_t handle, void *workspace,
                                  size_t workspaceSizeInBytes) {
    ENTER(handle);
    REQUIRE(handle->stream, CUBLAS_STATUS_NOT_SUPPORTED); // setting a stream drops the workspace
    REQUIRE((uintptr_t)workspace % 256 == 0, CUBLAS_STATUS_INVALID_VALUE);
    REQUIRE(device_holds(workspace, workspaceSizeInBytes), CUBLAS_STATUS_INVALID_VALUE);
    return CUBLAS_STATUS_SUCCESS;
}

// `rows` and `columns` are those that it has in the product, after `operation`.
typedef struct {
    const void *data;
    cudaDataType type;
    cublasOperation_t operation;
    long rows, columns, leading, batch_stride;
} Matrix;

typedef struct {
    Matrix a, b, c;
    int batch;
    float alpha, beta;
    bool tf32;
} Product;

static long index_of(const Matrix *matrix, long batch, long row, long column) {
    bool plain = matrix->operation == CUBLAS_OP_N;
    return batch * matrix->batch_stride +
           (plain ? row + column * matrix->leading : column + row * matrix->leading);
}

static size_t element_bytes(const Matrix *matrix) {
    return matrix->type == CUDA_R_32F ? 4 : 2;
}

static size_t span_bytes(const Matrix *matrix, int batch) {
    long last = index_of(matrix, batch - 1, matrix->rows - 1, matrix->columns - 1);
    return (size_t)(last + 1) * element_bytes(matrix);
}

static bool is_sound(const Matrix *matrix, int batch) {
    long least_leading = matrix->operation == CUBLAS_OP_N ? matrix->rows : matrix->columns;
    REQUIRE(matrix->operation <= CUBLAS_OP_T, false);
    REQUIRE(matrix->leading >= least_leading && matrix->batch_stride >= 0, false);
    REQUIRE((uintptr_t)matrix->data % element_bytes(matrix) == 0, false);
    REQUIRE(device_holds(matrix->data, span_bytes(matrix, batch)), false);
    return true;
}

static float from_bits(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float from_half(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float special = fraction ? NAN : INFINITY;
    float finite =
        exponent ? ldexpf((float)(1024 + fraction), exponent - 25) : ldexpf((float)fraction, -24);
    return (bits >> 15 ? -1.0f : 1.0f) * (exponent == 31 ? special : finite);
}

static float operand(const Product *product, const Matrix *matrix, long index) {
    const uint16_t *narrow = matrix->data;
    const uint32_t *wide = matrix->data;
    switch (matrix->type) {
    case CUDA_R_16F: return from_half(narrow[index]);
    case CUDA_R_16BF: return from_bits((uint32_t)narrow[index] << 16);
    default: return from_bits(product->tf32 ? wide[index] & 0xffffe000 : wide[index]);
    }
}

static float dot(const Product *product, long batch, long row, long column) {
    const Matrix *a = &product->a, *b = &product->b;
    double sum = 0;
    for (long i = 0; i < a->columns; i++)
        sum += (double)operand(product, a, index_of(a, batch, row, i)) *
               operand(product, b, index_of(b, batch, i, column));
    return (float)sum;
}

// With a beta of 0, what c held is not read, and may be NaN.
static void run_product(const void *arguments) {
    const Product *product = arguments;
    const Matrix *c = &product->c;
    device_log("product %ld %ld %ld", c->rows, c->columns, product->a.columns);
    for (long batch = 0; batch < product->batch && !device_is_idle(); batch++)
        for (long column = 0; column < c->columns; column++)
            for (long row = 0; row < c->rows; row++) {
                float *result = (float *)c->data + index_of(c, batch, row, column);
                float old = product->beta == 0 ? 0 : product->beta * *result;
                *result = product->alpha * dot(product, batch, row, column) + old;
            }
}

cublasStatus_t cublasGemmStridedBatchedEx(cublasHandle_t handle, cublasOperation_t transa,
                                          cublasOperation_t transb, int m, int n, int k,
                                          const void *alpha, const void *A, cudaDataType Atype,
                                          int lda, long long strideA, const void *B,
                                          cudaDataType Btype, int ldb, long long strideB,
                                          const void *beta, void *C, cudaDataType Ctype, int ldc,
                                          long long strideC, int batchCount,
                                          cublasComputeType_t computeType, cublasGemmAlgo_t algo) {
    ENTER(handle);
    Product product = {
        .a = {A, Atype, transa, m, k, lda, strideA},
        .b = {B, Btype, transb, k, n, ldb, strideB},
        .c = {C, Ctype, CUBLAS_OP_N, m, n, ldc, strideC},
        .batch = batchCount,
        .alpha = *(const float *)alpha,
        .beta = *(const float *)beta,
        .tf32 = computeType == CUBLAS_COMPUTE_32F_FAST_TF32,
    };
    bool is_narrow = Atype == CUDA_R_16F || Atype == CUDA_R_16BF;
    REQUIRE(stream_exists(handle->stream), CUBLAS_STATUS_EXECUTION_FAILED);
    REQUIRE(Atype == Btype && (is_narrow || Atype == CUDA_R_32F), CUBLAS_STATUS_NOT_SUPPORTED);
    REQUIRE(Ctype == CUDA_R_32F && algo == CUBLAS_GEMM_DEFAULT, CUBLAS_STATUS_NOT_SUPPORTED);
    REQUIRE(computeType == CUBLAS_COMPUTE_32F || (product.tf32 && !is_narrow),
            CUBLAS_STATUS_NOT_SUPPORTED);
    REQUIRE(m > 0 && n > 0 && k > 0 && batchCount > 0, CUBLAS_STATUS_INVALID_VALUE);
    REQUIRE(batchCount == 1 || strideC != 0, CUBLAS_STATUS_INVALID_VALUE);
    REQUIRE(is_sound(&product.a, batchCount), CUBLAS_STATUS_INVALID_VALUE);
    REQUIRE(is_sound(&product.b, batchCount), CUBLAS_STATUS_INVALID_VALUE);
    REQUIRE(is_sound(&product.c, batchCount), CUBLAS_STATUS_INVALID_VALUE);
    stream_submit(work_create(WORK_KERNEL, run_product, &product, sizeof product));
    return CUBLAS_STATUS_SUCCESS;
}
