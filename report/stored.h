// Reads a report of `run`, `count` or `sweep` back from its file, with its counts exact.
#ifndef STEPC_REPORT_STORED_H
#define STEPC_REPORT_STORED_H

#include "analysis/stored.h"

// Close it even if this fails, and only after the last use of what was computed from it.
bool stored_open(Arena *arena, const char *path, StoredReport *report, Diag *diag);
void stored_close(StoredReport *report);

#endif
