#include "runtime/cuda/module.h"

static void note_log(Card *card, NvrtcProgram program) {
    size_t size = 0;
    if (!CUDA_ALWAYS(&card->cuda, nvrtcGetProgramLogSize, program, &size) || size <= 1)
        return;
    char *log = arena_alloc(card->arena, size);
    if (CUDA_ALWAYS(&card->cuda, nvrtcGetProgramLog, program, log))
        diag_note(card->cuda.diag, "%s", log);
}

// Machine code rather than PTX, which a driver that is older than the toolkit would refuse.
static const void *compile_cubin(Card *card, NvrtcProgram program) {
    const char *options[] = {arena_printf(card->arena, "--gpu-architecture=%s", card->arch)};
    if (!CUDA_CALL(&card->cuda, nvrtcCompileProgram, program, COUNT_OF(options), options)) {
        note_log(card, program);
        return NULL;
    }
    size_t size = 0;
    CUDA_CALL(&card->cuda, nvrtcGetCUBINSize, program, &size);
    char *cubin = arena_alloc(card->arena, size);
    CUDA_CALL(&card->cuda, nvrtcGetCUBIN, program, cubin);
    return cubin;
}

CudaModule module_compile(Card *card, const char *source) {
    NvrtcProgram program = NULL;
    if (!CUDA_CALL(&card->cuda, nvrtcCreateProgram, &program, source, "step.cu", 0, NULL, NULL))
        return NULL;
    const void *cubin = compile_cubin(card, program);
    CUDA_ALWAYS(&card->cuda, nvrtcDestroyProgram, &program);
    CudaModule module = NULL;
    CUDA_CALL(&card->cuda, cuModuleLoadData, &module, cubin);
    return module;
}
