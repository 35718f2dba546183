// stepc exec: runs steps for their results rather than for their speed.
#include "cli/commands.h"
#include "cli/output.h"

static bool save(Job *job, const char *path, SafeTensors results) {
    OutputFile output;
    if (!output_open(job->arena, path, &output, job->diag))
        return false;
    safetensors_write(output.file, results.items, results.count);
    return output_close(&output, job->diag);
}

bool command_exec(Job *job, Report *report) {
    const char *path = job->options->save;
    if (path && !output_check(job->arena, path, job->diag))
        return false;
    StepOptions step = job->options->step;
    step.own_weights = true;
    step.keeps_results = path != NULL;
    ExecFigures exec;
    SafeTensors results;
    if (!driver_exec(job->arena, &step, job->options->exec_steps, &exec, &results, job->diag) ||
        (path && !save(job, path, results)))
        return false;
    *report = report_exec(job->arena, &exec, path, results.count, job->diag->warnings);
    return true;
}
