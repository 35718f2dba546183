// stepc run: compiles a step, measures it, and reports its MFU.
#include <math.h>

#include "cli/commands.h"
#include "cli/measure.h"
#include "cli/output.h"
#include "cli/report.h"
#include "runtime/trace.h"

enum { TOP_OPS = 5 };

typedef struct {
    Job *job;
    Engine *engine;
    Measurement measurement;
    const char *trace_path;
} Run;

static bool prepare_trace(Run *run) {
    Job *job = run->job;
    const char *folder = job->options->trace_dir;
    if (!folder)
        return true;
    run->trace_path = arena_printf(job->arena, "%s/profile_step_trace.json", folder);
    return output_make_folder(job->arena, folder, job->diag) &&
           output_check(job->arena, run->trace_path, job->diag);
}

static TraceLabel trace_label(Arena *arena, const Range *range) {
    return (TraceLabel){
        .name = range->name,
        .phase = phase_name(range->phase),
        .ops = range->ops,
        .shapes = range->shapes,
        .source = breakdown_source(arena, range),
    };
}

static bool write_trace(const Run *run) {
    Arena *arena = run->job->arena;
    const Plan *plan = &run->engine->compilation.plan;
    TraceLabel *labels = ARENA_NEW(arena, TraceLabel, plan->ranges.count);
    for (int i = 0; i < plan->ranges.count; i++)
        labels[i] = trace_label(arena, &plan->ranges.items[i]);
    OutputFile output;
    if (!output_open(arena, run->trace_path, &output, run->job->diag))
        return false;
    trace_write(output.file, &run->measurement.profile, labels);
    return output_close(&output, run->job->diag);
}

static void add_top_ops(cJSON *report, const Plan *plan, const Profile *profile) {
    Breakdown ops = breakdown_create(profile->arena, plan, profile, GROUP_BY_OP);
    breakdown_sort(&ops, "self");
    cJSON *top = cJSON_AddArrayToObject(report, "top_ops");
    for (int i = 0; i < ops.count && i < TOP_OPS; i++) {
        const BreakdownRow *row = &ops.items[i];
        cJSON *op = cJSON_CreateArray();
        cJSON_AddItemToArray(op, cJSON_CreateString(row->name));
        cJSON_AddItemToArray(op, cJSON_CreateNumber(row->self.seconds * 1e6));
        cJSON_AddItemToArray(op, cJSON_CreateNumber((double)row->self.calls));
        cJSON_AddItemToArray(top, op);
    }
}

static void add_phases(cJSON *report, const Plan *plan, const Profile *profile) {
    const double *seconds = breakdown_phase_seconds(plan, profile);
    cJSON *phases = cJSON_AddObjectToObject(report, "phase_ms");
    for (Phase phase = 0; phase < PHASE_COUNT; phase++) {
        bool applies = phase == PHASE_FORWARD || plan->graph->training;
        json_add_number(phases, phase_name(phase), applies ? seconds[phase] * 1e3 : NAN);
    }
}

static void add_profile(cJSON *report, const Run *run) {
    const Plan *plan = &run->engine->compilation.plan;
    const Profile *profile = &run->measurement.profile;
    report_breakdown(run->job, report, plan, profile);
    add_top_ops(report, plan, profile);
    add_phases(report, plan, profile);
    json_add_number(report, "kernel_time_s", breakdown_kernel_seconds(profile));
    json_add_number(report, "active_steps", profile->steps.count);
    json_add_string(report, "trace_path", run->trace_path);
}

static void add_timing(cJSON *report, const Measurement *measurement) {
    const Timer *timer = &measurement->timer;
    json_add_string(report, "timing_method", "blocked_autorange");
    json_add_number(report, "steps_per_sample", (double)timer->block);
    json_add_number(report, "median_step_s", measurement->step.median);
    json_add_number(report, "iqr_step_s", stats_iqr(&measurement->step));
    cJSON_AddItemToObject(report, "samples_s",
                          cJSON_CreateDoubleArray(timer->samples.items, timer->samples.count));
}

static const Spread *fastest_matmul(const Ceilings *ceilings) {
    bool native = ceilings->native.greatest >= ceilings->openblas.greatest;
    return native ? &ceilings->native : &ceilings->openblas;
}

static void add_ceilings(cJSON *report, const Ceilings *ceilings) {
    json_add_number(report, "matmul_peak_gflops", fastest_matmul(ceilings)->greatest);
    cJSON *paths = cJSON_AddObjectToObject(report, "matmul_gflops");
    json_add_number(paths, "native", ceilings->native.greatest);
    json_add_number(paths, "openblas", ceilings->blas.sgemm ? ceilings->openblas.greatest : NAN);
    json_add_number(report, "fma_peak_gflops", ceilings->fma.greatest);
}

static Peak measured_peak(const Job *job, const Ceilings *ceilings) {
    const Spread *fastest = fastest_matmul(ceilings);
    bool native = fastest == &ceilings->native;
    const char *source =
        arena_printf(job->arena, "matmul ceiling (%s %s, n = %ld)", native ? "native" : "OpenBLAS",
                     native ? ceilings->isa->name : ceilings->blas.kernel, job->options->peak_n);
    return (Peak){fastest->greatest, source};
}

// From a slow step against the peak, to a fast step against the peak's worst sample.
static void add_mfu_interval(cJSON *report, const Spread *step, double peak, double worst_peak) {
    double gflop = json_number(report, "flops_per_step") / 1e9;
    double ends[] = {gflop / step->upper_quartile / peak,
                     gflop / step->lower_quartile / worst_peak};
    cJSON_AddItemToObject(report, "mfu_interval", cJSON_CreateDoubleArray(ends, COUNT_OF(ends)));
}

static void add_utilisation(cJSON *report, const Run *run) {
    const Measurement *measurement = &run->measurement;
    Peak given = report_given_peak(run->job);
    Peak peak = given.source ? given : measured_peak(run->job, &measurement->ceilings);
    report_peak(report, peak);
    report_rates(report, measurement->step.median);
    add_mfu_interval(report, &measurement->step, peak.gflops,
                     given.source ? given.gflops : fastest_matmul(&measurement->ceilings)->least);
    if (json_number(report, "mfu") > 1)
        job_warn(run->job, "the step beats its peak, which is therefore too low: %s", peak.source);
}

static void add_machine(cJSON *report, const Machine *machine, const Ceilings *ceilings) {
    cJSON *json = cJSON_AddObjectToObject(report, "machine");
    json_add_string(json, "cpu", machine->cpu);
    json_add_string(json, "isa", ceilings->isa->name);
    json_add_number(json, "cores", machine->cores);
    json_add_number(json, "l2_bytes", machine->cache_bytes ? (double)machine->cache_bytes : NAN);
    json_add_number(json, "memory_bytes", (double)machine->memory_bytes);
    json_add_string(json, "system", machine->system);
    json_add_string(json, "stepc", STEPC_VERSION);
    json_add_string(json, "openblas", ceilings->blas.version);
    json_add_string(json, "openblas_kernel", ceilings->blas.kernel);
}

static cJSON *make_report(const Run *run) {
    const Job *job = run->job;
    const Measurement *measurement = &run->measurement;
    cJSON *report = report_create(&run->engine->compilation.model);
    report_counts(job, report, &run->engine->compilation);
    json_add_count(job->arena, report, "executed_flops_per_step",
                   (Count)measurement->executed_flops);
    report_engine(job, report, run->engine);
    add_profile(report, run);
    add_timing(report, measurement);
    add_ceilings(report, &measurement->ceilings);
    add_utilisation(report, run);
    report_experiment(job, report, run->engine);
    add_machine(report, &job->machine, &measurement->ceilings);
    report_warnings(job, report);
    return report;
}

cJSON *command_run(Job *job) {
    Run run = {.job = job};
    if (!prepare_trace(&run))
        return NULL;
    run.engine = engine_create(job);
    bool done = run.engine && measure(job, run.engine, &run.measurement) &&
                (!run.trace_path || write_trace(&run));
    cJSON *report = done ? make_report(&run) : NULL;
    engine_destroy(run.engine);
    return report;
}
