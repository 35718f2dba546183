// stepc run: compiles a step, measures it, and reports its MFU.
#include <math.h>

#include "analysis/noise.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/target.h"
#include "cli/trace.h"

enum { TOP_OPS = 5 };

typedef struct {
    Job *job;
    Peak given;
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

static void add_top_ops(Arena *arena, cJSON *report, const Plan *plan, const Profile *profile) {
    Breakdown ops = breakdown_create(arena, plan, profile, GROUP_BY_OP);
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

static void add_phases(Arena *arena, cJSON *report, const Plan *plan, const Profile *profile) {
    const double *seconds = breakdown_phase_seconds(arena, plan, profile);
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
    add_top_ops(run->job->arena, report, plan, profile);
    add_phases(run->job->arena, report, plan, profile);
    json_add_number(report, "kernel_time_s", profile_kernel_seconds(run->job->arena, profile));
    json_add_number(report, "active_steps", profile->steps.count);
    json_add_string(report, "trace_path", run->trace_path);
}

static Peak peak_of_target(const Run *run) {
    Job *job = run->job;
    const Ceilings *ceilings = &run->measurement.ceilings;
    Peak peak = {.bandwidth = ceilings->bandwidth};
    if (run->engine->gpu)
        peak = peak_in_table(job, run->engine->device);
    if (peak.source)
        return peak;
    const Samples *fastest = peak_fastest_matmul(ceilings);
    bool native = fastest == &ceilings->native;
    const char *path = run->engine->gpu ? "cuBLAS" : native ? "native" : "OpenBLAS";
    const char *kind = run->engine->gpu ? job->options->dtype
                       : native         ? ceilings->isa
                                        : ceilings->blas_kernel;
    peak.gflops = stats_greatest(*fastest);
    peak.source =
        arena_printf(job->arena, "matmul ceiling (%s %s, n = %ld)", path, kind, ceilings->side);
    peak.measured = true;
    return peak;
}

// What the options do not give comes from the target.
static Peak peak_of(const Run *run) {
    Peak own = peak_of_target(run), peak = run->given.source ? run->given : own;
    if (isnan(peak.bandwidth))
        peak.bandwidth = own.bandwidth;
    return peak;
}

static double worst_peak(const Run *run, const Peak *peak) {
    if (!peak->measured)
        return peak->gflops;
    const Samples *samples = peak_fastest_matmul(&run->measurement.ceilings);
    return stats_spread(run->job->arena, samples->items, samples->count).least;
}

// From a slow step against the peak, to a fast step against the peak's worst sample.
static void add_mfu_interval(cJSON *report, const Run *run, const Peak *peak) {
    const Spread *step = &run->measurement.step;
    double gflop = json_number(report, "flops_per_step") / 1e9;
    double ends[] = {gflop / step->upper_quartile / peak->gflops,
                     gflop / step->lower_quartile / worst_peak(run, peak)};
    cJSON_AddItemToObject(report, "mfu_interval", cJSON_CreateDoubleArray(ends, COUNT_OF(ends)));
}

static void note_peak(cJSON *report, const Run *run) {
    if (!run->engine->gpu || !peak_of(run).measured)
        return;
    const char *note =
        arena_printf(run->job->arena,
                     "the device table has no %s peak for '%s', so the MFU is of cuBLAS's ceiling",
                     run->job->options->dtype, run->engine->device);
    diag_inform(run->job->diag, "%s", note);
    cJSON_AddItemToArray(cJSON_GetObjectItem(report, "notes"), cJSON_CreateString(note));
}

static void add_utilisation(cJSON *report, const Run *run, const Peak *peak) {
    note_peak(report, run);
    Share share = share_whole(&run->engine->compilation);
    report_share(run->job, report, &share);
    report_peak(run->job, report, &share, peak);
    report_rates(report, run->measurement.step.median);
    add_mfu_interval(report, run, peak);
    if (json_number(report, "mfu") > 1)
        diag_warn(run->job->diag, "the step beats its peak, which is therefore too low: %s",
                  peak->source);
}

static void add_losses(cJSON *report, const Run *run, const Peak *peak) {
    const Plan *plan = &run->engine->compilation.plan;
    KernelList kernels = kernel_list_create(run->job->arena, plan, &run->measurement.interleaved);
    report_waterfall(run->job->arena, report, plan, &run->measurement);
    report_losers(run->job, report, &kernels, peak);
    report_kernels(run->job, report, &kernels);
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
    report_timing(report, measurement);
    Peak peak = peak_of(run);
    add_utilisation(report, run, &peak);
    add_losses(report, run, &peak);
    report_experiment(job, report, &run->engine->compilation.model,
                      (Venue){run->engine->device, run->engine->arch, true});
    run->engine->target->report_limits(job, report, run->engine, measurement);
    report_warnings(job, report);
    return report;
}

static bool measure(Run *run) {
    if (!measure_step(run->job, run->engine, &run->job->options->measure, &run->measurement))
        return false;
    noise_warn(run->job->arena, &run->measurement, run->job->diag);
    if (run->measurement.diverged)
        diag_warn(run->job->diag,
                  "the loss is no longer finite, so the time may not be that of real training");
    return true;
}

cJSON *command_run(Job *job) {
    Run run = {.job = job};
    if (!peak_given(job, &run.given) || !prepare_trace(&run))
        return NULL;
    run.engine = engine_create(job);
    bool done = run.engine && measure(&run) && (!run.trace_path || write_trace(&run));
    cJSON *report = done ? make_report(&run) : NULL;
    engine_destroy(run.engine);
    return report_unless_failed(job, report);
}
