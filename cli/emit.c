// stepc emit: the step as C or CUDA, as the IR after one pass, or as a model file.
#include "cli/commands.h"
#include "cli/output.h"

static EmitForm form_of(const Options *options) {
    if (options->ir_pass >= 0)
        return EMIT_IR;
    if (options->as_model)
        return EMIT_MODEL;
    return options->step_only ? EMIT_STEP : EMIT_PROGRAM;
}

bool command_emit(Job *job, Report *report) {
    const Options *options = job->options;
    const char *path = options->output;
    if (path && !output_check(job->arena, path, job->diag))
        return false;
    Text code = {.arena = job->arena};
    Subject subject;
    if (!driver_emit(&code, &options->step, form_of(options), options->ir_pass, &subject,
                     job->diag) ||
        (path && !output_text(path, &code, job->diag)))
        return false;
    *report = report_emit(&code, &subject, path);
    return true;
}
