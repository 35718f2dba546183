// A step on an NVIDIA GPU. The engine's Runner only mirrors its tensors.
#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "cli/target.h"
#include "runtime/measure/gpu_bench.h"

static bool check_dtype(Job *job) {
    return strcmp(job->options->dtype, "fp8") != 0 ||
           compile_refuse_dtype(job, "the CUDA target runs fp32, tf32, bf16 and fp16");
}

static bool write_step(Job *job, const Plan *plan, Text *device, Text *host) {
    CudaTarget cuda = {.precision = compile_precision(job->options)};
    return cuda_write_step(device, host, plan, &cuda, job->diag);
}

static bool write_cuda(Job *job, Compilation *compilation, Text *out) {
    const Plan *plan = &compilation->plan;
    if (!check_dtype(job) || !compile_plan(job, compilation))
        return false;
    CudaTarget cuda = {.precision = compile_precision(job->options)};
    if (!job->options->step_only)
        return cuda_write_program(out, plan, &cuda, job->options->seed, job->diag);
    Text host = {.arena = job->arena};
    if (!write_step(job, plan, out, &host))
        return false;
    text_printf(out, "\n// The host side, which libtcc compiles.\n\n%s", text_string(&host));
    return true;
}

static bool open_card(Job *job, Engine *engine) {
    Card *card = engine->card = ARENA_NEW(job->arena, Card, 1);
    diag_progress(job->diag, "starting the GPU", 0, 0);
    if (!card_open(card, job->arena, job->diag))
        return false;
    engine->device = card->name;
    engine->arch = card->arch;
    engine->simulated = card_is_simulated(card);
    if (engine->simulated)
        diag_warn(job->diag, "the GPU is a test double: its times are simulated, not measurements");
    diag_warn(job->diag, "the CUDA target has not yet run on a real GPU, so check what it reports");
    return true;
}

static bool fits_card(Job *job, Card *card, double bytes) {
    double free_bytes = (double)card_free_bytes(card);
    if (job->diag->failed || bytes <= free_bytes)
        return !job->diag->failed;
    diag_error(job->diag, "this step needs %s of the GPU's memory, and %s has %s free",
               units_scaled(job->arena, bytes, "B"), card->name,
               units_scaled(job->arena, free_bytes, "B"));
    diag_note(job->diag, "'stepc count' gives its FLOPs and memory without running it");
    return false;
}

// The plan's memory is checked first, so that no code is written for a model that cannot run.
static bool compile(Job *job, Engine *engine) {
    long start = clock_nanoseconds();
    const Plan *plan = &engine->compilation.plan;
    Text device = {.arena = job->arena}, host = {.arena = job->arena};
    diag_progress(job->diag, "compiling", 0, 0);
    if (!compile_plan(job, &engine->compilation) ||
        !fits_card(job, engine->card, (double)compile_total_memory(&plan->memory)) ||
        !write_step(job, plan, &device, &host))
        return false;
    engine->gpu = ARENA_NEW(job->arena, Gpu, 1);
    if (!gpu_compile(engine->gpu, engine->card, text_string(&device), text_string(&host)))
        return false;
    engine->program = engine->gpu->layout;
    engine->compile_seconds = (double)(clock_nanoseconds() - start) / 1e9;
    return true;
}

// It gets every core, to fill the tensors. Of the arena it touches only the results that are read.
static bool start_mirror(Job *job, Engine *engine) {
    StepProgram *mirrored = arena_copy(job->arena, engine->program, sizeof *mirrored);
    const long *bytes = mirrored->region_bytes;
    mirrored->threads = job->machine.cores;
    if (!engine_fits_host(job, (Count)bytes[REGION_STORED] + (Count)bytes[REGION_INPUT] +
                                   engine_copied_bytes(job, mirrored)))
        return false;
    engine->runner = runner_create(mirrored, job->options->seed, NULL);
    return engine->runner ||
           diag_error(job->diag, "cannot get the memory for the host's copy of the tensors: %s",
                      strerror(errno));
}

static bool start(Job *job, Engine *engine) {
    return check_dtype(job) && open_card(job, engine) && compile(job, engine) &&
           fits_card(job, engine->card, (double)gpu_bytes(engine->gpu)) &&
           start_mirror(job, engine) && gpu_allocate(engine->gpu, job->options->seed);
}

static void stop(Engine *engine) {
    runner_destroy(engine->runner);
    if (engine->gpu)
        gpu_stop(engine->gpu);
    if (engine->card)
        card_close(engine->card);
}

static void prepare(const Engine *engine) {
    gpu_prepare(engine->gpu, engine->runner);
}

static void step(const Engine *engine) {
    gpu_step(engine->gpu);
}

static void read_tensor(const Engine *engine, const StepTensor *tensor, void *data) {
    gpu_fetch(engine->gpu, engine->runner, tensor);
    runner_read(engine->runner, tensor, data);
}

static const Fault *fault(const Engine *engine) {
    return gpu_fault(engine->gpu);
}

static long executed_flops(const Engine *engine) {
    return engine->gpu->flops;
}

static Bench *bench(Job *job, const Engine *engine, const MeasureOptions *options) {
    (void)job;
    return gpu_bench_create(engine->gpu, engine->runner, options);
}

static void report_code(const Job *job, cJSON *report, const Engine *engine) {
    (void)job;
    json_add_number(report, "threads", NAN);
    json_add_string(report, "gemm", "cublas");
    json_add_string(report, "gpu", engine->device);
}

static void report_limits(const Job *job, cJSON *report, const Engine *engine,
                          const Measurement *measurement) {
    const Card *card = engine->card;
    double cublas = stats_greatest(measurement->ceilings.cublas);
    json_add_string(report, "kernel_time_source",
                    measurement->kernel_clock == KERNEL_CLOCK_CUPTI ? "cupti" : "events");
    json_add_number(report, "matmul_peak_gflops", cublas);
    json_add_number(cJSON_AddObjectToObject(report, "matmul_gflops"), "cublas", cublas);
    cJSON *machine = cJSON_AddObjectToObject(report, "machine");
    json_add_string(machine, "cpu", job->machine.cpu);
    json_add_string(machine, "gpu", card->name);
    json_add_string(machine, "isa", card->arch);
    json_add_number(machine, "l2_bytes", card->l2_bytes ? (double)card->l2_bytes : NAN);
    json_add_number(machine, "memory_bytes", (double)card->memory_bytes);
    json_add_string(machine, "system", job->machine.system);
    json_add_string(machine, "stepc", STEPC_VERSION);
}

const Target target_cuda = {
    .write = write_cuda,
    .start = start,
    .stop = stop,
    .prepare = prepare,
    .step = step,
    .read = read_tensor,
    .fault = fault,
    .executed_flops = executed_flops,
    .bench = bench,
    .report_code = report_code,
    .report_limits = report_limits,
};
