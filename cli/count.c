// stepc count: everything that the plan can tell, with nothing allocated or run.
#include "cli/commands.h"
#include "cli/report.h"

cJSON *command_count(Job *job) {
    Compilation compilation;
    if (!compile_plan(job, &compilation))
        return NULL;
    cJSON *report = report_create(&compilation.model);
    report_counts(job, report, &compilation);
    report_breakdown(job, report, &compilation.plan, NULL);
    report_peak(report, report_given_peak(job));
    report_warnings(job, report);
    return report;
}
