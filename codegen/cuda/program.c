// The two translation units of a CUDA step, and the one file that nvcc builds.
#include <string.h>

#include "codegen/cuda/writer.h"

enum { USUAL_CHUNK = 1 << 26 };

const TargetRules cuda_rules = {.for_cuda = true};

static void write_anchor(CudaWriter *cuda, const Node *node) {
    if (node->op == OP_MATMUL)
        cuda_write_matmul(cuda, node);
    else if (node_slides(node))
        cuda_write_conv(cuda, node);
    else if (node_attends(node))
        cuda_write_attention(cuda, node);
    else if (node->op == OP_TAKE_GRAD)
        cuda_write_take_grad(cuda, node);
    else
        cuda_write_rows(cuda, node);
}

static void write_kernel(CudaWriter *cuda, const Kernel *kernel) {
    cuda->kernel = kernel;
    cuda->work_used = 0;
    c_write_heading(&cuda->host, kernel);
    code_open(&cuda->host, "static void %s(Gpu *gpu)", c_kernel_name(cuda->arena, kernel));
    if (kernel->anchor && cuda_anchor_is_apart(kernel->anchor))
        write_anchor(cuda, kernel->anchor);
    cuda_write_steps(cuda);
    code_close(&cuda->host);
    text_put(cuda->host.out, "\n");
}

// Kernel 0 advances the state.
static void write_sequence(CudaWriter *cuda, bool prepared) {
    const Lowering *low = cuda->low;
    int first = prepared ? 0 : low->prepared_count;
    int end = prepared ? low->prepared_count : low->kernels.count;
    code_open(&cuda->host, "static void %s(Gpu *gpu)", prepared ? "prepare" : "step");
    if (first == end)
        code_line(&cuda->host, "(void)gpu;");
    for (int k = first; k < end; k++) {
        if (!prepared)
            code_line(&cuda->host, "gpu_range(gpu, %d);", k - first);
        if (!prepared && k == first)
            cuda_launch(cuda, 0, 1, NULL);
        code_line(&cuda->host, "%s(gpu);", c_kernel_name(cuda->arena, low->kernels.items[k]));
    }
    code_close(&cuda->host);
    text_put(cuda->host.out, "\n");
}

static void write_list(Code *code, const char *declaration, const char *const *items, int count,
                       const char *quote) {
    code_open(code, "%s =", declaration);
    for (int i = 0; i < count; i++)
        code_line(code, "%s%s%s,", quote, items[i], quote);
    code_line(code, "0,");
    code->depth--;
    code_line(code, "};\n");
}

static void write_summary(CudaWriter *cuda, const Plan *plan, const CudaTarget *target,
                          const Placement *placement) {
    const char *p = precision_name(target->precision);
    Code *host = &cuda->host;
    c_write_tensors(host, cuda->low);
    c_open_step_program(host, plan, placement, 1, false, 0);
    host->depth--;
    code_line(host, "};\n");
    write_list(host, "static const char *const kernel_names[]", cuda->kernels.items,
               cuda->kernels.count, "\"");
    write_list(host, "static const char *const places[]", cuda->places.items, cuda->places.count,
               "");
    code_line(host,
              "const GpuProgram gpu_program = {GPU_%s, %" PRId64
              ", kernel_names, %d, places, prepare, step};\n",
              !strcmp(p, "tf32")   ? "TF32"
              : !strcmp(p, "bf16") ? "BF16"
              : !strcmp(p, "fp16") ? "FP16"
                                   : "FP32",
              cuda->work_bytes, cuda->kernels.count);
}

static void write_device_settings(Code *code, const Graph *graph, const CudaTarget *target) {
    const Optimizer *o = &graph->optimizer;
    const char *const names[] = {"LR", "WEIGHT_DECAY", "BETA1", "BETA2", "EPS", "MOMENTUM"};
    const double values[] = {o->lr, o->weight_decay, o->beta[0], o->beta[1], o->eps, o->momentum};
    for (int i = 0; i < COUNT_OF(names); i++)
        code_line(code, "#define RULE_%s %s", names[i], c_double(graph->arena, values[i]));
    code_line(code, "#define OPERANDS_ARE_%s\n", precision_name(target->precision));
}

// An anchor that runs apart hands its result to the steps through memory.
static void give_anchors_memory(Lowering *low) {
    for (int k = 0; k < low->kernels.count; k++) {
        Kernel *kernel = low->kernels.items[k];
        if (!kernel->anchor || !cuda_anchor_is_apart(kernel->anchor))
            continue;
        Buffer *buffer = buffer_of(low, kernel->anchor);
        if (buffer->storage == STORAGE_NONE) {
            buffer->storage = STORAGE_ARENA;
            LIST_PUSH(low->graph->arena, &kernel->accesses, (Access){buffer, true});
        }
    }
}

// The two may be one Paster, and then the host's code follows the device's.
static bool write_both(Paster *device, Paster *host, const Plan *plan, const CudaTarget *target,
                       Diag *diag) {
    Lowering *low = plan->lowering;
    Arena *arena = low->graph->arena;
    Placement placement;
    if (!place_check_size(low, diag))
        return false;
    give_anchors_memory(low);
    place_buffers(low, &placement);
    Text host_code = {.arena = arena};
    CudaWriter cuda = {.arena = arena,
                       .low = low,
                       .chunk_elements =
                           target->chunk_elements ? target->chunk_elements : USUAL_CHUNK,
                       .narrow = precision_dtype(target->precision) != DTYPE_FP32,
                       .device.out = device->out,
                       .host.out = &host_code};
    write_device_settings(&cuda.device, low->graph, target);
    c_paste(device, "runtime/cuda/kernels.cuh");
    LIST_PUSH(arena, &cuda.kernels, "advance");
    code_line(&cuda.device, "// ---- The model's kernels ----\n");
    for (int k = 0; k < low->kernels.count; k++)
        write_kernel(&cuda, low->kernels.items[k]);
    write_sequence(&cuda, true);
    write_sequence(&cuda, false);
    write_summary(&cuda, plan, target, &placement);
    if (device == host)
        write_list(&cuda.device, "static void (*const kernel_functions[])(GpuArguments)",
                   cuda.kernels.items, cuda.kernels.count, "");
    c_paste(host, "runtime/cuda/host.h");
    text_append(host->out, host_code.data, host_code.length);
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
    text_printf(out,
                "// One step of a neural network, written by stepc. To build and run it:\n//\n"
                "//     nvcc -O2 -arch=native step.cu -lcublas && ./a.out [STEPS]\n\n"
                "#define SEED %" PRIu64 "UL\n",
                seed);
    if (!write_both(&paster, &paster, plan, target, diag))
        return false;
    c_paste(&paster, "runtime/cuda/main.cu");
    return true;
}
