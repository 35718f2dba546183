#include "tests/support/compiled.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "runtime/cpu/blas.h"
#include "tests/support/graphs.h"

enum { SMALL_CACHE = 128 << 10, USUAL_CACHE = 1 << 20 };

const char *variant_text(Arena *arena, const Variant *variant) {
    const CudaTarget *cuda = &variant->cuda;
    const char *target =
        variant->for_cuda
            ? arena_printf(arena, "cuda, %s, chunk_elements %ld", precision_name(cuda->precision),
                           cuda->chunk_elements)
            : arena_printf(arena, "%s, %d threads", variant->isa->name, variant->threads);
    return arena_printf(arena, "%s%s%s%s%s%s%s", target, variant->openblas ? ", openblas" : "",
                        variant->small_cache ? ", small_cache" : "",
                        variant->always_steals ? ", always_steals" : "",
                        variant->plan.no_fuse ? ", no_fuse" : "",
                        variant->plan.adamw_forloop ? ", adamw_forloop" : "",
                        variant->plan.keep_gradients ? ", keep_gradients" : "");
}

IsaList available_isas(void) {
    static const char *const names[] = {"generic", "avx2", "avx512"};
    IsaList isas = {.items = {&isa_generic_wide}, .count = 1};
    for (int i = 0; i < COUNT_OF(names); i++)
        if (isa_find(names[i]))
            isas.items[isas.count++] = isa_find(names[i]);
    return isas;
}

static const char *step_source(const Plan *plan, const Variant *variant, Diag *diag) {
    CpuTarget target = {
        .threads = variant->threads,
        .openblas = variant->openblas,
        .tile_rows = variant->isa->tile_rows,
        .tile_columns = variant->isa->tile_columns,
        .cache_bytes = variant->small_cache ? SMALL_CACHE : USUAL_CACHE,
        .always_steals = variant->always_steals,
    };
    Text source = {.arena = plan->graph->arena};
    require(cpu_write_step(&source, plan, &target, diag), diag);
    return text_string(&source);
}

static void start_runner(Compiled *compiled, void *sgemm, Diag *diag) {
    compiled->runner = runner_create(compiled->program, TEST_SEED, sgemm);
    require(compiled->runner || diag_error(diag, "no memory or threads for a runner"), diag);
    runner_fill_all(compiled->runner);
}

static void start_on_cpu(Compiled *compiled, const Variant *variant, Diag *diag) {
    compiled->jit = jit_create(step_source(&compiled->plan, variant, diag), variant->isa, diag);
    require(compiled->jit != NULL, diag);
    compiled->program = jit_program(compiled->jit);

    Blas blas = {0};
    require(!compiled->program->uses_blas || blas_load(&blas, diag), diag);
    start_runner(compiled, blas.sgemm, diag);
    runner_prepare(compiled->runner);
}

static void require_working(const Card *card) {
    require(!cuda_failed(&card->cuda), card->cuda.diag);
}

static void start_on_gpu(Compiled *compiled, const CudaTarget *target, Diag *diag) {
    Arena *arena = compiled->plan.graph->arena;
    Text device = {.arena = arena}, host = {.arena = arena};
    require(cuda_write_step(&device, &host, &compiled->plan, target, diag), diag);

    Card *card = ARENA_NEW(arena, Card, 1);
    Gpu *gpu = compiled->gpu = ARENA_NEW(arena, Gpu, 1);
    require(card_open(card, arena, diag) &&
                gpu_compile(gpu, card, text_string(&device), text_string(&host)) &&
                gpu_allocate(gpu, TEST_SEED),
            diag);
    compiled->program = gpu->layout;
    start_runner(compiled, NULL, diag);
    gpu_prepare(gpu, compiled->runner);
    require_working(card);
}

Compiled *compiled_create(Graph *graph, const Variant *variant) {
    Diag *diag = ARENA_NEW(graph->arena, Diag, 1);
    diag->message.arena = graph->arena;
    Compiled *compiled = ARENA_NEW(graph->arena, Compiled, 1);
    PlanOptions options = variant->plan;
    options.rules = variant->for_cuda ? &cuda_rules : &cpu_rules;
    options.verify_each = true;
    require(pipeline_plan(graph, &options, &compiled->plan, diag), diag);
    if (variant->for_cuda)
        start_on_gpu(compiled, &variant->cuda, diag);
    else
        start_on_cpu(compiled, variant, diag);
    return compiled;
}

void compiled_destroy(Compiled *compiled) {
    runner_destroy(compiled->runner);
    jit_destroy(compiled->jit);
    if (!compiled->gpu)
        return;
    Card *card = compiled->gpu->card;
    gpu_stop(compiled->gpu);
    card_close(card);
    require_working(card);
}

static void fill_with_nans(const Gpu *gpu, char *memory, long bytes) {
    if (bytes > 0)
        CUDA_CALL(&gpu->card->cuda, cuMemsetD8Async, (CudaAddress)memory, 0xff, (size_t)bytes,
                  gpu->card->stream);
}

// The runtime hands out zeros, which would hide a read of what the step has not written.
static void step_on_gpu(Gpu *gpu) {
    fill_with_nans(gpu, gpu->memory.region[REGION_ARENA], gpu->layout->region_bytes[REGION_ARENA]);
    fill_with_nans(gpu, gpu->memory.work, gpu->program->work_bytes);
    gpu_step(gpu);
    require_working(gpu->card);
}

void compiled_step(const Compiled *compiled) {
    if (compiled->gpu)
        step_on_gpu(compiled->gpu);
    else
        runner_step(compiled->runner);
}

const Fault *compiled_fault(const Compiled *compiled) {
    return compiled->gpu ? gpu_fault(compiled->gpu) : runner_fault(compiled->runner);
}

static const StepTensor *find_tensor(const StepProgram *program, Role role, const char *name) {
    for (int i = 0; i < program->tensor_count; i++) {
        const StepTensor *tensor = &program->tensors[i];
        if (tensor->role == role && (role == ROLE_LOSS || strcmp(tensor->name, name) == 0))
            return tensor;
    }
    fprintf(stderr, "the step has no tensor '%s' with role %d\n", name, (int)role);
    exit(EXIT_FAILURE);
}

static Element *read_tensor(const Compiled *compiled, const StepTensor *tensor) {
    Arena *arena = compiled->plan.graph->arena;
    if (compiled->gpu) {
        gpu_fetch(compiled->gpu, compiled->runner, tensor);
        require_working(compiled->gpu->card);
    }
    long size = tensor_size(tensor);
    Element *elements = ARENA_NEW(arena, Element, size);
    if (tensor->dtype == DTYPE_INT64) {
        runner_read(compiled->runner, tensor, elements);
        return elements;
    }
    float *floats = ARENA_NEW(arena, float, size);
    runner_read(compiled->runner, tensor, floats);
    for (long i = 0; i < size; i++)
        elements[i].real = floats[i];
    return elements;
}

// A stack of experts is put together again from its parts.
Element *compiled_read(const Compiled *compiled, Role role, const char *name) {
    const Graph *graph = compiled->plan.graph;
    for (int i = 0; i < graph->leaves.count; i++) {
        const Node *stack = graph->leaves.items[i];
        if (!stack->attr.leaf->active_parts || strcmp(stack->attr.leaf->name, name) != 0)
            continue;
        int64_t each = shape_size(&stack->shape) / stack->shape.dim[0];
        Element *all = ARENA_NEW(graph->arena, Element, shape_size(&stack->shape));
        for (int64_t e = 0; e < stack->shape.dim[0]; e++) {
            const char *part = leaf_part_name(graph->arena, stack->attr.leaf, e);
            memcpy(all + e * each,
                   read_tensor(compiled, find_tensor(compiled->program, role, part)),
                   (size_t)each * sizeof *all);
        }
        return all;
    }
    return read_tensor(compiled, find_tensor(compiled->program, role, name));
}

void compiled_write_input(const Compiled *compiled, const char *name, const void *data) {
    runner_write(compiled->runner, find_tensor(compiled->program, ROLE_INPUT, name), data);
}
