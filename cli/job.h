// One command on one model: what it was asked, and where its errors and remarks go. Jobs share
// nothing, so a process can do any number of them.
#ifndef STEPC_JOB_H
#define STEPC_JOB_H

#include "cli/options.h"
#include "cli/progress.h"
#include "runtime/measure/machine.h"

typedef struct {
    Arena *arena;
    const Options *options;
    Diag *diag;
    Machine machine;
    Progress *progress;
    bool wants_own_weights; // those in the model's folder, unless --weights is given
    const Model *model;     // NULL until it is loaded
    Text text;              // of a command that renders its own
    int status;             // to exit with once the report is out, if that is not STATUS_DONE
} Job;

Job job_start(Arena *arena, const Options *options, Diag *diag);
void job_finish(Job *job);

#endif
