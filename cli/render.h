// Reports as text for people. These functions see only the report, so whatever a person can read
// is in the JSON too.
#ifndef STEPC_RENDER_H
#define STEPC_RENDER_H

#include "cli/json.h"

void render_run(Text *out, const cJSON *report);
void render_count(Text *out, const cJSON *report);
void render_exec(Text *out, const cJSON *report);
void render_emit(Text *out, const cJSON *report);

// The tables within `run` and `count`.
void render_timed_breakdown(Text *out, const cJSON *report);
void render_counted_breakdown(Text *out, const cJSON *report);

#endif
