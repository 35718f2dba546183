// The table of commands. A command does its work and returns a report as data; how the report is
// shown is decided afterwards.
#ifndef STEPC_COMMANDS_H
#define STEPC_COMMANDS_H

#include <cjson/cJSON.h>

#include "cli/job.h"

struct Command {
    const char *name;
    CommandSet bit;
    const char *summary;
    const char *examples[4]; // whole command lines; the unused ones are NULL

    // NULL, with an error in the job's Diag, if it failed. The caller deletes the report.
    cJSON *(*perform)(Job *job);
    void (*render)(Text *out, const cJSON *report);
};

extern const Command command_table[];
extern const int command_table_count;

const Command *command_find(const char *name, Diag *diag);

cJSON *command_run(Job *job);
cJSON *command_count(Job *job);
cJSON *command_exec(Job *job);
cJSON *command_emit(Job *job);
cJSON *command_sweep(Job *job);
cJSON *command_compare(Job *job);
cJSON *command_devices(Job *job);

#endif
