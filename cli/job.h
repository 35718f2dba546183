// One command's work: what it was asked, and the terminal that shows its remarks and its progress.
// Jobs share nothing, so a process can do any number of them.
#ifndef STEPC_JOB_H
#define STEPC_JOB_H

#include "cli/options.h"
#include "cli/progress.h"

typedef struct {
    Arena *arena;
    const Options *options;
    Diag *diag;
    Progress *progress;
    int status; // to exit with once the report is out, if that is not STATUS_DONE
} Job;

// Between these two, the terminal listens to `diag`.
Job job_start(Arena *arena, const Options *options, Diag *diag);
void job_finish(Job *job);

#endif
