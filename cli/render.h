// Reports as text for people. These functions see only the report, so whatever a person can read
// is in the JSON too.
#ifndef STEPC_RENDER_H
#define STEPC_RENDER_H

#include "report/json.h"

void render_run(Text *out, const cJSON *report);
void render_count(Text *out, const cJSON *report);
void render_exec(Text *out, const cJSON *report);
void render_emit(Text *out, const cJSON *report);
void render_devices(Text *out, const cJSON *report);

// Lines within `run` and `count`. The last is left without its end.
void render_memory(Text *out, const cJSON *report);
void render_roofline(Text *out, const cJSON *report);
void render_utilisation(Text *out, const cJSON *report);
void render_experiment(Text *out, const cJSON *report);

// The tables within `run` and `count`.
void render_timed_breakdown(Text *out, const cJSON *report);
void render_counted_breakdown(Text *out, const cJSON *report);
void render_waterfall(Text *out, const cJSON *report);

// A first line for a report whose times come from a test double. Otherwise nothing.
void render_simulation(Text *out, const cJSON *report);

#endif
