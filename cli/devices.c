// stepc devices: the table's published figures, and what this machine is measured to do.
#include "cli/commands.h"

bool command_devices(Job *job, Report *report) {
    const Options *options = job->options;
    DeviceFigures figures;
    if (!driver_devices(job->arena, options->peak.device, options->step.code.threads,
                        options->measure.ceiling_side, &figures, job->diag))
        return false;
    *report = report_devices(job->arena, &figures, job->diag->warnings);
    return true;
}
