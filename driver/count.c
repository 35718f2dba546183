// Everything that a plan can tell, and the MFU of a run that was timed elsewhere.
#include <math.h>

#include "driver/driver.h"

// The options that this model gives no meaning to.
static bool check_model(const CountOptions *options, const PlannedStep *step, Diag *diag) {
    const Subject *subject = &step->subject;
    const Totals *totals = &step->plan.totals;
    if (options->speed.tokens_per_second > 0 && subject->tokens_per_step == 0)
        return diag_error(diag,
                          "--tokens-per-second needs a setting `batch`, and %s has none; give "
                          "--step-time",
                          subject->name);
    if (subject->decoding && totals->cache_bytes == 0)
        return diag_error(diag, "--context is for causal attention, and %s has none",
                          subject->name);
    if (options->step.frontend.recompute_layers && totals->recomputed_flops == 0)
        diag_warn(diag, "--recompute adds no FLOPs: it repeats layers with numbered names, such as "
                        "layers.3, for their gradients");
    return true;
}

// A batch of 0 leaves it as it is.
static FrontendOptions at_batch(Arena *arena, FrontendOptions options, long batch) {
    if (!batch)
        return options;
    Define *defines = ARENA_NEW(arena, Define, options.define_count + 1);
    for (int i = 0; i < options.define_count; i++)
        defines[i] = options.defines[i];
    defines[options.define_count++] = (Define){"batch", arena_printf(arena, "%ld", batch)};
    options.defines = defines;
    return options;
}

// A pass adds to the gradients that are held. That moves what plain SGD moves when it adds to the
// weights, so SGD stands in for the optimizer, whose own traffic is counted once a step.
static bool plan_pass(Arena *arena, const StepOptions *options, long batch, Plan *pass,
                      Diag *diag) {
    FrontendOptions frontend = at_batch(arena, options->frontend, batch);
    Model model;
    if (!frontend_load(arena, options->model, &frontend, &model, diag))
        return false;
    model.graph->optimizer = (Optimizer){.kind = OPTIMIZER_SGD, .lr = 1};
    PlanOptions plan = compile_plan_options(options);
    return pipeline_plan(model.graph, &plan, pass, diag);
}

static bool describes_a_job(const CountOptions *options) {
    const ShareOptions *share = &options->share;
    return options->peak.device || share->devices || share->micro_batch ||
           share->shard != SHARD_UNSAID || share_is_narrow(options->step.precision);
}

static bool share_job(Arena *arena, const CountOptions *options, const PlannedStep *whole,
                      Share *share, Diag *diag) {
    const Subject *subject = &whole->subject;
    ShareOptions job = options->share;
    if (!share_micro_batch(subject, options->share, &job.micro_batch, diag))
        return false;
    Plan pass = whole->plan;
    bool differs = subject->training || job.micro_batch != subject_batch(subject);
    if (differs && !plan_pass(arena, &options->step, job.micro_batch, &pass, diag))
        return false;
    *share = share_of_job(arena, subject, &whole->plan, &pass, job);
    return true;
}

// NaN if no speed was given.
static double step_seconds(GivenSpeed speed, const Subject *subject) {
    if (speed.tokens_per_second > 0)
        return (double)subject->tokens_per_step / speed.tokens_per_second;
    return speed.step_seconds > 0 ? speed.step_seconds : NAN;
}

bool driver_count(Arena *arena, const CountOptions *options, StepFigures *figures, Diag *diag) {
    PlannedStep step;
    if (!compile_plan(arena, &options->step, &step, diag) || !check_model(options, &step, diag))
        return false;
    Share share = share_whole(&step.subject, &step.plan);
    if (describes_a_job(options) && !share_job(arena, options, &step, &share, diag))
        return false;
    double seconds = step_seconds(options->speed, &step.subject);
    *figures = figures_of_count(arena, &step, &share, options->peak, seconds, options->table);
    utilisation_warn_of_given_time(&figures->utilisation, step.subject.precision, diag);
    return true;
}
