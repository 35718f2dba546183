// The --help pages, written from the tables of commands and options.
#pragma once

#include "cli/commands.h"

void help_overview(Text *out);
void help_command(Text *out, const Command *command);

// Parts that the man page and the bash completion show too.
const char *help_usage(Arena *arena, const Command *command); // "stepc run MODEL [OPTIONS]"
const char *help_operands(const Command *command);            // "MODEL", or "" if it has none
void help_model_names(Text *out, const char *separator);      // of the built-in examples
