// All that stepc uses of CUDA 13, declared here so that it builds without the toolkit. The names
// are the versioned ones: the old names still resolve, to functions that mean something else.
// Nothing here clashes with the toolkit's headers, so a test can include both and compare them.
#pragma once

#include <stddef.h>
#include <stdint.h>

typedef unsigned CudaStatus; // of any of the libraries; 0 is success
typedef unsigned long long CudaAddress;
typedef struct CUctx_st *CudaContext;
typedef struct CUstream_st *CudaStream;
typedef struct CUevent_st *CudaEvent;
typedef struct CUmod_st *CudaModule;
typedef struct CUfunc_st *CudaFunction;
typedef struct CUgraph_st *CudaGraph;
typedef struct CUgraphExec_st *CudaReplay;
typedef struct _nvrtcProgram *NvrtcProgram; // NOLINT(bugprone-reserved-identifier)
typedef struct cublasContext *CublasHandle;

// X(the toolkit's name, value). Ours is that name after API_.
#define CUDA_CONSTANTS(X)                               \
    X(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, 38)            \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, 75) \
    X(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, 76) \
    X(CU_STREAM_NON_BLOCKING, 1)                        \
    X(CU_STREAM_CAPTURE_MODE_THREAD_LOCAL, 1)           \
    X(CUDA_R_32F, 0)                                    \
    X(CUDA_R_16F, 2)                                    \
    X(CUDA_R_16BF, 14)                                  \
    X(CUBLAS_OP_N, 0)                                   \
    X(CUBLAS_OP_T, 1)                                   \
    X(CUBLAS_COMPUTE_32F, 68)                           \
    X(CUBLAS_COMPUTE_32F_FAST_TF32, 77)                 \
    X(CUBLAS_GEMM_DEFAULT, -1)                          \
    X(CUPTI_ACTIVITY_KIND_DRIVER, 4)                    \
    X(CUPTI_ACTIVITY_KIND_RUNTIME, 5)                   \
    X(CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, 10)        \
    X(CUPTI_ACTIVITY_KIND_EXTERNAL_CORRELATION, 39)     \
    X(CUPTI_EXTERNAL_CORRELATION_KIND_CUSTOM0, 3)       \
    X(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED, 1)              \
    X(CUPTI_ERROR_MAX_LIMIT_REACHED, 12)

#define CUDA_CONSTANT(name, value) API_##name = (value),
enum { CUDA_CONSTANTS(CUDA_CONSTANT) };

// CUpti_Activity: how every record begins.
typedef struct {
    unsigned kind;
} CuptiRecord;

// The start of CUpti_ActivityKernel10.
typedef struct {
    unsigned kind;
    char before_start[12];
    uint64_t start, end; // in nanoseconds; both 0 if they could not be taken
    char before_correlation[60];
    uint32_t correlationId; // of the call that launched it
} CuptiKernel;

// CUpti_ActivityExternalCorrelation: the id that we had pushed when a call was made.
typedef struct {
    unsigned kind, externalKind;
    uint64_t externalId;
    uint32_t correlationId, reserved;
} CuptiCorrelation;

typedef void CuptiRequest(uint8_t **buffer, size_t *size, size_t *max_records);
typedef void CuptiComplete(CudaContext context, uint32_t stream, uint8_t *buffer, size_t size,
                           size_t valid_size);

// X(result, name, parameters) for each function of each library.
// clang-format off
#define CUDA_DRIVER_LIBRARY "libcuda.so.1"
#define CUDA_DRIVER_FUNCTIONS(X)                                                                   \
    X(CudaStatus, cuGetErrorName, (CudaStatus, const char **))                                     \
    X(CudaStatus, cuInit, (unsigned))                                                              \
    X(CudaStatus, cuDeviceGet, (int *, int))                                                       \
    X(CudaStatus, cuDeviceGetName, (char *, int, int))                                             \
    X(CudaStatus, cuDeviceGetAttribute, (int *, unsigned, int))                                    \
    X(CudaStatus, cuDevicePrimaryCtxRetain, (CudaContext *, int))                                  \
    X(CudaStatus, cuDevicePrimaryCtxRelease_v2, (int))                                             \
    X(CudaStatus, cuCtxSetCurrent, (CudaContext))                                                  \
    X(CudaStatus, cuMemGetInfo_v2, (size_t *, size_t *))                                           \
    X(CudaStatus, cuMemAlloc_v2, (CudaAddress *, size_t))                                          \
    X(CudaStatus, cuMemFree_v2, (CudaAddress))                                                     \
    X(CudaStatus, cuMemsetD8Async, (CudaAddress, unsigned char, size_t, CudaStream))               \
    X(CudaStatus, cuMemcpyHtoDAsync_v2, (CudaAddress, const void *, size_t, CudaStream))           \
    X(CudaStatus, cuMemcpyDtoHAsync_v2, (void *, CudaAddress, size_t, CudaStream))                 \
    X(CudaStatus, cuModuleLoadData, (CudaModule *, const void *))                                  \
    X(CudaStatus, cuModuleGetFunction, (CudaFunction *, CudaModule, const char *))                 \
    X(CudaStatus, cuModuleUnload, (CudaModule))                                                    \
    X(CudaStatus, cuLaunchKernel, (CudaFunction, unsigned, unsigned, unsigned, unsigned, unsigned, \
                                   unsigned, unsigned, CudaStream, void **, void **))              \
    X(CudaStatus, cuStreamCreate, (CudaStream *, unsigned))                                        \
    X(CudaStatus, cuStreamSynchronize, (CudaStream))                                               \
    X(CudaStatus, cuStreamDestroy_v2, (CudaStream))                                                \
    X(CudaStatus, cuStreamBeginCapture_v2, (CudaStream, unsigned))                                 \
    X(CudaStatus, cuStreamEndCapture, (CudaStream, CudaGraph *))                                   \
    X(CudaStatus, cuGraphInstantiateWithFlags, (CudaReplay *, CudaGraph, unsigned long long))      \
    X(CudaStatus, cuGraphLaunch, (CudaReplay, CudaStream))                                         \
    X(CudaStatus, cuGraphExecDestroy, (CudaReplay))                                                \
    X(CudaStatus, cuGraphDestroy, (CudaGraph))                                                     \
    X(CudaStatus, cuEventCreate, (CudaEvent *, unsigned))                                          \
    X(CudaStatus, cuEventRecord, (CudaEvent, CudaStream))                                          \
    X(CudaStatus, cuEventElapsedTime_v2, (float *, CudaEvent, CudaEvent))                          \
    X(CudaStatus, cuEventDestroy_v2, (CudaEvent))

#define NVRTC_LIBRARY "libnvrtc.so.13"
#define NVRTC_FUNCTIONS(X)                                                                         \
    X(const char *, nvrtcGetErrorString, (CudaStatus))                                             \
    X(CudaStatus, nvrtcCreateProgram, (NvrtcProgram *, const char *, const char *, int,            \
                                       const char *const *, const char *const *))                  \
    X(CudaStatus, nvrtcCompileProgram, (NvrtcProgram, int, const char *const *))                   \
    X(CudaStatus, nvrtcGetProgramLogSize, (NvrtcProgram, size_t *))                                \
    X(CudaStatus, nvrtcGetProgramLog, (NvrtcProgram, char *))                                      \
    X(CudaStatus, nvrtcGetCUBINSize, (NvrtcProgram, size_t *))                                     \
    X(CudaStatus, nvrtcGetCUBIN, (NvrtcProgram, char *))                                           \
    X(CudaStatus, nvrtcDestroyProgram, (NvrtcProgram *))

#define CUBLAS_LIBRARY "libcublas.so.13"
#define CUBLAS_FUNCTIONS(X)                                                                        \
    X(const char *, cublasGetStatusName, (CudaStatus))                                             \
    X(CudaStatus, cublasCreate_v2, (CublasHandle *))                                               \
    X(CudaStatus, cublasDestroy_v2, (CublasHandle))                                                \
    X(CudaStatus, cublasSetStream_v2, (CublasHandle, CudaStream))                                  \
    X(CudaStatus, cublasSetWorkspace_v2, (CublasHandle, void *, size_t))                           \
    X(CudaStatus, cublasGemmStridedBatchedEx,                                                      \
      (CublasHandle, unsigned, unsigned, int, int, int, const void *,                              \
       const void *, unsigned, int, long long, const void *, unsigned, int, long long,             \
       const void *, void *, unsigned, int, long long, int, unsigned, int))

#define CUPTI_LIBRARY "libcupti.so.13"
#define CUPTI_FUNCTIONS(X)                                                                         \
    X(CudaStatus, cuptiGetResultString, (CudaStatus, const char **))                               \
    X(CudaStatus, cuptiActivityRegisterCallbacks, (CuptiRequest *, CuptiComplete *))               \
    X(CudaStatus, cuptiActivityEnable, (unsigned))                                                 \
    X(CudaStatus, cuptiActivityDisable, (unsigned))                                                \
    X(CudaStatus, cuptiActivityPushExternalCorrelationId, (unsigned, uint64_t))                    \
    X(CudaStatus, cuptiActivityPopExternalCorrelationId, (unsigned, uint64_t *))                   \
    X(CudaStatus, cuptiActivityFlushAll, (uint32_t))                                               \
    X(CudaStatus, cuptiActivityGetNextRecord, (uint8_t *, size_t, CuptiRecord **))                 \
    X(CudaStatus, cuptiActivityGetNumDroppedRecords, (CudaContext, uint32_t, size_t *))
// clang-format on
