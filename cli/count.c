// stepc count: everything that the plan can tell, with nothing allocated or run, and the MFU of a
// run that was timed elsewhere.
#include <math.h>

#include "cli/commands.h"
#include "cli/report.h"

enum { MOST_MIB = 850 }; // for the graph, its kernels and the report together

// The options that this model gives no meaning to.
static bool check_model(Job *job, const Compilation *compilation) {
    const Options *options = job->options;
    const Model *model = &compilation->model;
    const Totals *totals = &compilation->plan.totals;
    if (options->tokens_per_second > 0 && model->tokens_per_step == 0)
        return diag_error(job->diag,
                          "--tokens-per-second needs a setting `batch`, and %s has none; give "
                          "--step-time",
                          model->name);
    if (options->context.given && totals->cache_bytes == 0)
        return diag_error(job->diag, "--context is for causal attention, and %s has none",
                          model->name);
    if (options->recompute && totals->recomputed_flops == 0)
        diag_warn(job->diag,
                  "--recompute adds no FLOPs: it repeats layers with numbered names, such as "
                  "layers.3, for their gradients");
    return true;
}

// NaN if no time was given.
static double step_seconds(const Options *options, const Model *model) {
    if (options->tokens_per_second > 0)
        return (double)model->tokens_per_step / options->tokens_per_second;
    return options->step_time > 0 ? options->step_time : NAN;
}

static void add_fit(cJSON *report, const Device *device) {
    double needed = json_number(json_get(report, "memory"), "total");
    if (device && isfinite(device->memory_bytes))
        cJSON_AddBoolToObject(report, "fits", needed <= device->memory_bytes);
    else
        cJSON_AddNullToObject(report, "fits");
}

static void warn_of_the_impossible(Job *job, const cJSON *report) {
    double mfu = json_number(report, "mfu"), mbu = json_number(report, "mbu");
    if (mfu > 1)
        diag_warn(job->diag,
                  "an MFU of %.1f%% is above 100%%. The likely causes:\n"
                  "  the job multiplies in a faster type than --dtype %s, such as tf32 or bf16\n"
                  "  --devices is too few, or --device is not the job's\n"
                  "  --batch or --seq is more than one timed step holds\n"
                  "  the clock stopped before the device had finished\n"
                  "  the job skips masked attention (see --attention-flops) or padding",
                  100 * mfu, job->options->dtype);
    else if (mbu > 1)
        diag_warn(job->diag,
                  "the step would use %.0f%% of the memory bandwidth, so the job moves less than "
                  "is counted: check --dtype, --micro-batch and --devices",
                  100 * mbu);
}

static void add_given_time(Job *job, cJSON *report, const Model *model, const Device *device) {
    double seconds = step_seconds(job->options, model);
    json_add_number(report, "step_s", seconds);
    report_rates(report, seconds);
    if (isnan(seconds)) {
        cJSON_AddNullToObject(report, "experiment");
        return;
    }
    Venue venue = {device ? device_name(device) : NULL, device ? device->arch : NULL, false};
    report_experiment(job, report, model, venue);
    warn_of_the_impossible(job, report);
}

cJSON *command_count(Job *job) {
    arena_limit(job->arena, (size_t)MOST_MIB << 20,
                arena_printf(job->arena, "the model takes more than %d MiB to count", MOST_MIB));
    Peak peak;
    Compilation compilation;
    Share share;
    if (!peak_given(job, &peak) || !compile_plan(job, &compilation) ||
        !check_model(job, &compilation) || !share_of_job(job, &compilation, &share))
        return NULL;
    const Amount *context = &job->options->context;
    cJSON *report = report_create(&compilation.model);
    report_counts(job, report, &compilation);
    json_add_number(report, "context", context->given ? (double)context->value : NAN);
    report_share(job, report, &share);
    add_fit(report, peak.device);
    report_breakdown(job, report, &compilation.plan, NULL);
    KernelList kernels = kernel_list_create(job->arena, &compilation.plan, NULL);
    report_kernels(job, report, &kernels);
    report_peak(job, report, &share, &peak);
    add_given_time(job, report, &compilation.model, peak.device);
    report_warnings(job, report);
    return report;
}
