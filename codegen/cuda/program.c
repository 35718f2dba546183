// The two translation units of a CUDA step, and the one file that nvcc builds.
#include <assert.h>

#include "codegen/c/names.h"
#include "codegen/cuda/writer.h"

enum { USUAL_CHUNK = 1 << 26 };

static void draft_kernel(CudaWriter *cuda, const Kernel *kernel) {
    cuda->kernel = kernel;
    cuda->work_used = 0;
    c_start_kernel(&cuda->program, &cuda->host, kernel);
    if (kernel->anchor && cuda_op(kernel->anchor->op).launches)
        cuda_op(kernel->anchor->op).launches(cuda, kernel->anchor);
    cuda_write_epilogue(cuda);
    cuda->program.calls[kernel->number] =
        (KernelCall){"RUN", function_finish(&cuda->host, &cuda->program.functions, kernel, NULL)};
}

static void write_host(Paster *paster, const CudaWriter *cuda, const CudaTarget *target) {
    static const char *const precisions[] = {"FP32", "TF32", "BF16", "FP16"};
    Code code = {.out = paster->out};
    c_paste(paster, "runtime/emitted/cuda_step.h");
    c_write_model(code.out, &cuda->program, "advance(gpu, s);");

    code_line(&code, "#define DEVICE_KERNELS(X) \\");
    for (int i = 0; i < cuda->kernels.definitions.count; i++)
        code_line(&code, "    X(%s) \\", cuda->kernels.definitions.items[i]->name);
    code_line(&code, "    X(advance)\n");
    code_line(&code, "#define OPERAND_BITS %d\n", dtype_traits(cuda->operands)->bits);
    c_paste(paster, "runtime/emitted/cuda_host.h");
    function_set_write(code.out, &cuda->program.functions, "KERNEL");

    c_write_step_program(code.out, &cuda->program, 1, NULL);
    code_open(&code, "static const char *const places[] =");
    for (int i = 0; i < cuda->places.count; i++)
        code_line(&code, "%s,", cuda->places.items[i]);
    code_line(&code, "0,");
    code_close_list(&code);
    code_line(&code,
              "const GpuProgram gpu_program = {PRECISION_%s, %" PRId64
              ", kernel_names, LAUNCH_COUNT, places, prepare, step};\n",
              precisions[target->precision], cuda->work_bytes);
}

static void write_device(Paster *paster, const CudaWriter *cuda, const CudaTarget *target) {
    text_put(paster->out, "// ---- The device's side of the step ----\n\n");
    c_write_optimizer(paster->out, cuda->low->graph);
    text_printf(paster->out, "#define OPERANDS_ARE_%s\n\n", precision_names[target->precision]);
    c_paste(paster, "runtime/cuda/kernels.cuh");
    c_paste(paster, "runtime/cuda/rows.cuh");
    text_put(paster->out, "// ---- The model's CUDA kernels ----\n\n");
    function_set_write(paster->out, &cuda->kernels, "DEVICE_KERNEL");
}

// The two may be one Paster, and then the device's code follows the host's.
static bool write_both(Paster *device, Paster *host, const Plan *plan, const CudaTarget *target,
                       Diag *diag) {
    const Lowering *low = plan->lowering;
    Arena *arena = low->graph->arena;
    assert(target->precision != PRECISION_FP8);
    Placement placement;
    if (!placement_start(&placement, low, diag))
        return false;
    placement_finish(&placement, low);
    CudaWriter cuda = {.arena = arena,
                       .low = low,
                       .program = c_program(plan, &placement),
                       .chunk_elements =
                           target->chunk_elements ? target->chunk_elements : USUAL_CHUNK,
                       .operands = precision_dtype(target->precision),
                       .kernels = function_set(arena),
                       .host.body.arena = arena,
                       .device.body.arena = arena};
    names_take(&cuda.kernels.names, "advance");
    for (int k = 0; k < low->kernels.count; k++)
        draft_kernel(&cuda, low->kernels.items[k]);
    write_host(host, &cuda, target);
    write_device(device, &cuda, target);
    return !cuda.too_large ||
           diag_error(diag, "a product has a side of 2^31 or more, which cuBLAS cannot take");
}

bool cuda_write_step(Text *device, Text *host, const Plan *plan, const CudaTarget *target,
                     Diag *diag) {
    return write_both(&(Paster){.out = device}, &(Paster){.out = host}, plan, target, diag);
}

bool cuda_write_program(Text *out, const Plan *plan, const CudaTarget *target, uint64_t seed,
                        Diag *diag) {
    Paster paster = {.out = out};
    c_open_whole(&paster, "nvcc -O2 -arch=native step.cu -lcublas", seed);
    if (!write_both(&paster, &paster, plan, target, diag))
        return false;
    c_close_whole(&paster, "runtime/emitted/cuda_api.cu");
    return true;
}
