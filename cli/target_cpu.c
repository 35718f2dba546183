// A step on this machine's cores, which a Runner executes.
#include <errno.h>
#include <string.h>

#include "cli/report.h"
#include "cli/target.h"
#include "runtime/measure/cpu_bench.h"

static bool write_c(Job *job, Compilation *compilation, Text *out) {
    CpuTarget cpu;
    if (!compile_target(job, &cpu) || !compile_plan(job, compilation))
        return false;
    if (job->options->step_only)
        return cpu_write_step(out, &compilation->plan, &cpu, job->diag);
    return cpu_write_program(out, &compilation->plan, &cpu, job->options->seed, job->diag);
}

static Count program_bytes(const StepProgram *program) {
    Count bytes = (Count)program->scratch_bytes * (Count)program->threads;
    for (int region = 0; region < REGION_COUNT; region++)
        bytes += (Count)program->region_bytes[region];
    return bytes;
}

// The plan's memory is checked first, so that no code is written for a model that cannot run.
static bool compile(Job *job, Engine *engine) {
    long start = clock_nanoseconds();
    const Plan *plan = &engine->compilation.plan;
    Text source = {.arena = job->arena};
    diag_progress(job->diag, "compiling", 0, 0);
    if (!compile_plan(job, &engine->compilation) ||
        !engine_fits_host(job, compile_total_memory(&plan->memory)) ||
        !cpu_write_step(&source, plan, &engine->cpu, job->diag))
        return false;
    engine->jit = jit_create(text_string(&source), engine->isa, job->diag);
    if (!engine->jit)
        return false;
    engine->program = jit_program(engine->jit);
    engine->compile_seconds = (double)(clock_nanoseconds() - start) / 1e9;
    return true;
}

static bool start_runner(Job *job, Engine *engine) {
    int threads = engine->cpu.threads;
    if (!engine_fits_host(job, program_bytes(engine->program) +
                                   engine_copied_bytes(job, engine->program)))
        return false;
    if (engine->cpu.openblas && !blas_load(&engine->blas, job->diag))
        return false;
    if (threads > job->machine.cores)
        diag_warn(job->diag,
                  "%d threads will take turns, since this process may run only %d at once", threads,
                  job->machine.cores);
    engine->runner = runner_create(engine->program, job->options->seed, engine->blas.sgemm);
    if (!engine->runner)
        return diag_error(job->diag, "cannot get the step's memory and threads: %s",
                          strerror(errno));
    return true;
}

static bool start(Job *job, Engine *engine) {
    engine->isa = compile_target(job, &engine->cpu);
    if (!engine->isa)
        return false;
    engine->device = job->machine.cpu;
    engine->arch = engine->isa->name;
    return compile(job, engine) && start_runner(job, engine);
}

static void stop(Engine *engine) {
    runner_destroy(engine->runner);
    jit_destroy(engine->jit);
}

static void prepare(const Engine *engine) {
    runner_prepare(engine->runner);
}

static void step(const Engine *engine) {
    runner_step(engine->runner);
}

static void read_tensor(const Engine *engine, const StepTensor *tensor, void *data) {
    runner_read(engine->runner, tensor, data);
}

static const Fault *fault(const Engine *engine) {
    return runner_fault(engine->runner);
}

static long executed_flops(const Engine *engine) {
    return runner_executed_flops(engine->runner);
}

static Bench *bench(Job *job, const Engine *engine, const MeasureOptions *options) {
    RunnableStep runnable = {engine->program, engine->runner, engine->isa, &job->machine,
                             compile_total_memory(&engine->compilation.plan.memory)};
    return cpu_bench_create(job->arena, runnable, options, job->diag);
}

static void report_code(const Job *job, cJSON *report, const Engine *engine) {
    json_add_number(report, "threads", engine->cpu.threads);
    json_add_string(report, "gemm", job->options->gemm);
}

static void report_limits(const Job *job, cJSON *report, const Engine *engine,
                          const Measurement *measurement) {
    (void)engine;
    report_machine(job, report, &measurement->ceilings);
    json_add_number(report, "isa_matmul_gflops", stats_greatest(measurement->ceilings.isa_native));
    json_add_number(report, "isa_fma_gflops", stats_greatest(measurement->ceilings.isa_fma));
    json_add_number(report, "bandwidth_bytes_per_s", measurement->ceilings.bandwidth);
}

const Target target_cpu = {
    .write = write_c,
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
