#include "runtime/cuda/library.h"

#include <dlfcn.h>
#include <string.h>

typedef struct {
    const char *name;
    size_t field; // an offset into Cuda
} LibraryFunction;

typedef struct {
    const char *title, *file;
    const LibraryFunction *functions;
    int count;
} Library;

#define FUNCTION(result, name, parameters) {#name, offsetof(Cuda, name)},

static const LibraryFunction driver[] = {CUDA_DRIVER_FUNCTIONS(FUNCTION)};
static const LibraryFunction nvrtc[] = {NVRTC_FUNCTIONS(FUNCTION)};
static const LibraryFunction cublas[] = {CUBLAS_FUNCTIONS(FUNCTION)};
static const LibraryFunction cupti[] = {CUPTI_FUNCTIONS(FUNCTION)};

static bool load(Cuda *cuda, Library library) {
    void *handle = dlopen(library.file, RTLD_NOW | RTLD_LOCAL);
    if (!handle)
        return diag_error(cuda->diag, "cannot load %s: %s", library.title, dlerror());
    for (int i = 0; i < library.count; i++) {
        const LibraryFunction *function = &library.functions[i];
        void *address = dlsym(handle, function->name);
        if (!address)
            return diag_error(cuda->diag, "%s is too old for CUDA 13: %s has no %s", library.title,
                              library.file, function->name);
        memcpy((char *)cuda + function->field, &address, sizeof address);
    }
    return true;
}

bool cuda_load(Cuda *cuda) {
    if (load(cuda, (Library){"the NVIDIA driver", CUDA_DRIVER_LIBRARY, driver, COUNT_OF(driver)}) &&
        load(cuda, (Library){"NVRTC", NVRTC_LIBRARY, nvrtc, COUNT_OF(nvrtc)}) &&
        load(cuda, (Library){"cuBLAS", CUBLAS_LIBRARY, cublas, COUNT_OF(cublas)}))
        return true;
    diag_note(cuda->diag, "--target cuda needs the driver, and CUDA 13's NVRTC and cuBLAS; "
                          "LD_LIBRARY_PATH says where else to look");
    diag_note(cuda->diag, "'stepc emit --target cuda' and 'stepc count' need none of them");
    return false;
}

bool cuda_load_cupti(Cuda *cuda) {
    return load(cuda, (Library){"CUPTI", CUPTI_LIBRARY, cupti, COUNT_OF(cupti)});
}

static bool starts_with(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

// Each library numbers its statuses in its own way.
static const char *status_name(const Cuda *cuda, const char *function, CudaStatus status) {
    if (starts_with(function, "nvrtc"))
        return cuda->nvrtcGetErrorString(status);
    if (starts_with(function, "cublas"))
        return cuda->cublasGetStatusName(status);
    const char *name = NULL;
    CudaStatus unknown = starts_with(function, "cupti") ? cuda->cuptiGetResultString(status, &name)
                                                        : cuda->cuGetErrorName(status, &name);
    return unknown ? "an unknown error" : name;
}

bool cuda_check(const Cuda *cuda, const char *function, CudaStatus status) {
    return status == 0 || diag_error(cuda->diag, "%s failed with %s (%u)", function,
                                     status_name(cuda, function, status), status);
}
