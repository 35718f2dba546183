// Everything that a plan can tell, and the MFU of a run that was timed elsewhere.
#include <math.h>

#include "driver/driver.h"

// The options that this model gives no meaning to.
static bool check_model(const StepOptions *options, ShareOptions job, const PlannedStep *step,
                        Diag *diag) {
    const Subject *subject = &step->subject;
    const Totals *totals = &step->plan.totals;
    if (job.tokens_per_second > 0 && subject->tokens_per_step == 0)
        return diag_error(diag,
                          "--tokens-per-second needs a setting `batch`, and %s has none; give "
                          "--step-time",
                          subject->name);
    if (subject->decoding && totals->cache_bytes == 0)
        return diag_error(diag, "--context is for causal attention, and %s has none",
                          subject->name);
    if (options->frontend.recompute_layers && totals->recomputed_flops == 0)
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

static bool share_job(Arena *arena, const StepOptions *options, ShareOptions job,
                      const PlannedStep *whole, Share *share, Diag *diag) {
    const Subject *subject = &whole->subject;
    if (!share_complete_options(subject, &job, diag))
        return false;
    Plan pass = whole->plan;
    bool differs = subject->training || job.micro_batch != subject_batch(subject);
    if (differs && !plan_pass(arena, options, job.micro_batch, &pass, diag))
        return false;
    *share = share_of_job(arena, subject, &whole->plan, &pass, job);
    return true;
}

// NaN if no speed was given.
static double step_seconds(ShareOptions job, const Subject *subject) {
    if (job.tokens_per_second > 0)
        return (double)subject->tokens_per_step / job.tokens_per_second;
    return job.step_seconds > 0 ? job.step_seconds : NAN;
}

bool driver_count(Arena *arena, const StepOptions *options, ShareOptions job, Peak peak,
                  TableOptions table, StepFigures *figures, Diag *diag) {
    PlanOptions plan = compile_plan_options(options);
    Model model;
    PlannedStep step;
    if (!compile_model(arena, options, &model, &step.subject, diag) ||
        !pipeline_plan(model.graph, &plan, &step.plan, diag) ||
        !check_model(options, job, &step, diag))
        return false;
    Share share = share_whole(&step.subject, &step.plan);
    bool is_job = peak.device || share_describes_job(job, options->precision);
    if (is_job && !share_job(arena, options, job, &step, &share, diag))
        return false;
    *figures =
        figures_of_count(arena, &step, &share, peak, step_seconds(job, &step.subject), table);
    figures_warn_of_given_time(figures, diag);
    return true;
}
