// The --help pages, written from the tables of commands and options.
#ifndef STEPC_HELP_H
#define STEPC_HELP_H

#include "cli/commands.h"

void help_overview(Text *out);
void help_command(Text *out, const Command *command);

#endif
