// The report of `stepc sweep`, for people and for spreadsheets.
#ifndef STEPC_SWEEP_H
#define STEPC_SWEEP_H

#include "report/json.h"

// "batch=16 threads=2", of a run's `point`.
const char *sweep_point_label(Arena *arena, const cJSON *point);

// A string as it is, and any other value as JSON. It is empty for null and NULL.
const char *sweep_value_text(Arena *arena, const cJSON *value);

void sweep_render(Text *out, const cJSON *report);

// RFC 4180, with a row for each point.
void sweep_csv(Text *out, const cJSON *report);

#endif
