// The table of commands. A command asks the driver for its figures, writes the files that are its
// own, and has the figures rendered. Which form of the report is shown is decided afterwards.
#ifndef STEPC_COMMANDS_H
#define STEPC_COMMANDS_H

#include "cli/job.h"
#include "report/report.h"

struct Command {
    const char *name;
    CommandSet bit;
    const char *summary;
    const char *examples[4]; // whole command lines; the unused ones are NULL

    bool (*perform)(Job *job, Report *report);
};

extern const Command command_table[];
extern const int command_table_count;

const Command *command_find(const char *name, Diag *diag);

bool command_run(Job *job, Report *report);
bool command_count(Job *job, Report *report);
bool command_exec(Job *job, Report *report);
bool command_emit(Job *job, Report *report);
bool command_sweep(Job *job, Report *report);
bool command_compare(Job *job, Report *report);
bool command_devices(Job *job, Report *report);

// The same as command_run, for a caller that needs the figures too.
bool command_run_for(Job *job, RunFigures *run, Report *report);

#endif
