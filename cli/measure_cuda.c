// Measures a step on a GPU. It is timed first and profiled afterwards, since CUPTI slows launches
// from the moment that it is loaded.
#include "cli/measure.h"

#include <math.h>

#include "base/units.h"
#include "runtime/cuda/gpu_ceiling.h"
#include "runtime/cuda/profiler.h"

enum { FEWEST_ITERATIONS = 3 };

// In seconds. A step that would take longer gets fewer than the usual warm-up steps and iterations.
static const double longest_trial = 5;

typedef struct {
    Job *job;
    Card *card;
    Gpu *gpu;
    CudaAddress flush_buffer;
    GpuCeiling ceiling;
    Measurement *measurement;
} GpuBench;

static bool has_room(const GpuBench *bench, size_t bytes, const char *option) {
    Job *job = bench->job;
    return bytes <= card_free_bytes(bench->card) ||
           diag_error(job->diag, "beside the step, the GPU has no memory for the %s of %s",
                      units_scaled(job->arena, (double)bytes, "B"), option);
}

static bool fill_pool(GpuBench *bench, const Runner *mirror) {
    size_t bytes = (size_t)bench->gpu->layout->region_bytes[REGION_INPUT];
    long copies = bench->measurement->conditions.input_copies =
        stepper_input_copies(bench->job, bytes);
    if (!has_room(bench, (size_t)(copies - 1) * bytes, "--input-pool"))
        return false;
    for (long i = 1; i < copies; i++)
        gpu_add_inputs(bench->gpu, mirror);
    return true;
}

static bool make_flush_buffer(GpuBench *bench) {
    if (bench->job->options->no_flush_cache)
        return true;
    size_t bytes = bench->card->l2_bytes ? bench->card->l2_bytes : BLIND_FLUSH_BYTES;
    if (!has_room(bench, bytes, "--flush-cache"))
        return false;
    bench->flush_buffer = card_allocate(bench->card, bytes);
    bench->measurement->conditions.flush_bytes = bytes;
    return true;
}

static bool make_ceiling(GpuBench *bench) {
    long n = bench->job->options->peak_n;
    if (!has_room(bench, gpu_ceiling_bytes(n), arena_printf(bench->job->arena, "--peak-n %ld", n)))
        return false;
    bench->ceiling = gpu_ceiling_create(bench->card, bench->gpu->program->precision, n);
    return true;
}

static void step(void *context) {
    const GpuBench *bench = context;
    gpu_step(bench->gpu);
}

static void flush(void *context) {
    const GpuBench *bench = context;
    CUDA_CALL(&bench->card->cuda, cuMemsetD8Async, bench->flush_buffer, 0,
              bench->measurement->conditions.flush_bytes, bench->card->stream);
}

static long read_clock(void *context) {
    const GpuBench *bench = context;
    return card_nanoseconds(bench->card);
}

// The first step also captures the graphs, so it is the second that shows how long a step takes.
static double probe_seconds(GpuBench *bench) {
    step(bench);
    long start = read_clock(bench);
    step(bench);
    return (double)(read_clock(bench) - start) / 1e9;
}

static Protocol protocol_for(const Options *options, double step_seconds) {
    Protocol protocol = measure_fixed_protocol(options);
    double share = fmin(1, longest_trial / (USUAL_ITERATIONS * step_seconds));
    if (options->warmup < 0)
        protocol.warmup = (long)ceil(share * USUAL_WARMUP);
    if (!options->iterations)
        protocol.iterations = (long)fmax(FEWEST_ITERATIONS, share * USUAL_ITERATIONS);
    return protocol;
}

static void time_against_ceiling(GpuBench *bench) {
    Job *job = bench->job;
    Measurement *measurement = bench->measurement;
    Workload workload = {.call = step,
                         .nanoseconds = read_clock,
                         .context = bench,
                         .flush = bench->flush_buffer ? flush : NULL};
    diag_progress(job->diag, "warming up", 0, 0);
    Protocol protocol = protocol_for(job->options, probe_seconds(bench));
    Timer timer = timer_start(job->arena, workload, protocol);
    for (int round = 0, rounds = timer_rounds(&protocol); round < rounds; round++) {
        diag_progress(job->diag, "timing round", round, rounds);
        timer_round(&timer);
        yardstick_add(job->arena, &measurement->ceilings.cublas,
                      gpu_ceiling_sample(&bench->ceiling));
    }
    measurement->timer = timer;
    measurement->step = stats_spread(job->arena, timer.samples.items, timer.samples.count);
}

static Profile follow_schedule(GpuBench *bench, GpuProfiler *profiler) {
    const Options *options = bench->job->options;
    Profile profile = {
        .arena = bench->job->arena, .threads = 1, .kernel_count = bench->gpu->layout->kernel_count};
    Mark *marks = profile_new_marks(&profile);
    for (long number = 0; number < options->steps; number++) {
        diag_progress(bench->job->diag, "profiling step", number, options->steps);
        ScheduleAction action = schedule_action(&options->schedule, number);
        if (bench->flush_buffer)
            flush(bench);
        if (action == SCHEDULE_WAIT)
            step(bench);
        else
            gpu_profiler_step(profiler, marks);
        if (action == SCHEDULE_RECORD)
            profile_record(&profile, number, marks);
    }
    return profile;
}

// If CUPTI fails at any step, all of them are taken again, so that one clock times the profile.
static void take_profile(GpuBench *bench) {
    Measurement *measurement = bench->measurement;
    GpuProfiler profiler;
    gpu_profiler_start(&profiler, bench->gpu);
    if (!profiler.no_cupti.failed)
        measurement->profile = follow_schedule(bench, &profiler);
    if (profiler.no_cupti.failed && !bench->job->diag->failed) {
        diag_warn_because(bench->job->diag,
                          "kernels are timed by events, which include launch gaps",
                          &profiler.no_cupti);
        measurement->profile = follow_schedule(bench, &profiler);
    }
    measurement->kernel_clock = profiler.no_cupti.failed ? "events" : "cupti";
    measurement->interleaved = measurement->profile;
}

static Peak peak_of_card(const GpuBench *bench) {
    Job *job = bench->job;
    const Options *options = job->options;
    Peak peak = peak_in_table(job, bench->card->name);
    if (peak.source)
        return peak;
    bench->measurement->peak_note = arena_printf(
        job->arena, "the device table has no %s peak for '%s', so the MFU is of cuBLAS's ceiling",
        options->dtype, bench->card->name);
    peak.gflops = bench->measurement->ceilings.cublas.best;
    peak.source = arena_printf(job->arena, "matmul ceiling (cuBLAS %s, n = %ld)", options->dtype,
                               options->peak_n);
    peak.measured = true;
    return peak;
}

bool measure_cuda(Job *job, const Engine *engine, Measurement *measurement) {
    GpuBench bench = {
        .job = job, .card = engine->card, .gpu = engine->gpu, .measurement = measurement};
    if (!fill_pool(&bench, engine->runner) || !make_flush_buffer(&bench) || !make_ceiling(&bench))
        return false;
    time_against_ceiling(&bench);
    if (!engine_check(job, engine))
        return false;
    measurement->diverged = measure_diverged(engine);
    take_profile(&bench);
    if (!engine_check(job, engine))
        return false;
    measurement->executed_flops = engine->gpu->flops;
    measurement->peak = peak_of_card(&bench);
    return true;
}
