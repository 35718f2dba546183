// stepc count: everything that the plan can tell, and the MFU of a run that was timed elsewhere.
#include "cli/commands.h"

enum { MOST_MIB = 850 }; // for the graph, its kernels and the report together

bool command_count(Job *job, Report *report) {
    const Options *options = job->options;
    arena_limit(job->arena, (size_t)MOST_MIB << 20,
                arena_printf(job->arena, "the model takes more than %d MiB to count", MOST_MIB));
    CountOptions asked = {.step = options->step,
                          .share = options->share,
                          .speed = options->speed,
                          .table = options->table};
    StepFigures step;
    if (!peak_given(job->arena, options->peak, options->step.precision, &asked.peak, job->diag) ||
        !driver_count(job->arena, &asked, &step, job->diag))
        return false;
    *report = report_count(job->arena, &step, job->diag->warnings);
    return true;
}
