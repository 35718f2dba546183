// Runs one case in a process of its own, so that a crash or a hang fails only that case.
// In gdb, `set follow-fork-mode child`.
#pragma once

#include "base/text.h"

// Returns what `job` returned, or EXIT_FAILURE if it died. Its standard error goes to `log`.
int isolate(int (*job)(const void *context), const void *context, Text *log);
