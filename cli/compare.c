// stepc compare: a verdict on two reports, or on each point that two sweeps share.
#include "cli/cli.h"
#include "cli/commands.h"
#include "report/stored.h"

bool command_compare(Job *job, Report *report) {
    const char *const *paths = job->options->reports.items;
    StoredReport old = {0}, new = {0};
    Comparison comparison;
    bool done =
        stored_open(job->arena, paths[0], &old, job->diag) &&
        stored_open(job->arena, paths[1], &new, job->diag) &&
        compare_reports(job->arena, &old, &new, job->options->compare, &comparison, job->diag);
    if (done) {
        *report = report_comparison(job->arena, &comparison, job->diag->warnings);
        job->status = comparison.verdict == VERDICT_SLOWER ? STATUS_REGRESSION : STATUS_DONE;
    }
    stored_close(&old);
    stored_close(&new);
    return done;
}
