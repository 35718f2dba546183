// stepc run: compiles a step, measures it, and reports its MFU.
#include "cli/commands.h"
#include "cli/output.h"
#include "report/trace.h"

static bool prepare_trace(Job *job, const char **path) {
    const char *folder = job->options->trace_dir;
    if (!folder)
        return true;
    *path = arena_printf(job->arena, "%s/profile_step_trace.json", folder);
    return output_make_folder(job->arena, folder, job->diag) &&
           output_check(job->arena, *path, job->diag);
}

static bool save_trace(Job *job, const char *path, const RunFigures *run) {
    OutputFile output;
    if (!output_open(job->arena, path, &output, job->diag))
        return false;
    trace_write(job->arena, output.file, &run->plan, &run->measurement.profile);
    return output_close(&output, job->diag);
}

bool command_run_for(Job *job, RunFigures *run, Report *report) {
    const Options *options = job->options;
    RunOptions asked = {
        .step = options->step, .measure = options->measure, .table = options->table};
    const char *trace = NULL;
    if (!peak_given(job->arena, options->peak, options->step.precision, &asked.peak, job->diag) ||
        !prepare_trace(job, &trace) || !driver_run(job->arena, &asked, run, job->diag) ||
        (trace && !save_trace(job, trace, run)))
        return false;
    *report = report_run(job->arena, run, trace, job->diag->warnings);
    return true;
}

bool command_run(Job *job, Report *report) {
    RunFigures run;
    return command_run_for(job, &run, report);
}
