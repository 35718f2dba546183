// The parts of `stepc compare`. Its reports come from files, so any key may be missing or wrong.
#ifndef STEPC_COMPARE_H
#define STEPC_COMPARE_H

#include "cli/job.h"
#include "cli/json.h"

// Two reports of `run` or `count`.
typedef struct {
    const cJSON *old, *new;
} Pair;

// Natural logarithms of new over old, so that changes add and a gain mirrors a loss.
typedef struct {
    double estimate, low, high;
    double drift; // of the ceiling; NaN if the two ceilings cannot be compared
} Change;

// A report of `run`, `count` or `sweep`, with its counts exact. The caller deletes it.
cJSON *compare_read(Arena *arena, const char *path, Diag *diag);

// Whether two objects hold different values under `key`.
bool compare_differs(Pair pair, const char *key);

// Both need a positive `median_step_s`.
Change compare_time(Arena *arena, Pair pair);
Change compare_mfu(Arena *arena, Pair pair);

// A new array of the kernels in which `key` changed most. Old figures are first multiplied by
// `scale`, to rank them as if the machine had not drifted.
cJSON *compare_kernels(Arena *arena, Pair pair, const char *key, double scale);

// Warns of the ways in which the machines or the models differ, of each only once.
void compare_warn(Job *job, Pair pair);

void compare_render(Text *out, const cJSON *report);

#endif
