// Figures, rendered as text for people and as JSON. Both are written from the same structs, and
// neither is read again. docs/commands.md describes every key.
#ifndef STEPC_REPORT_H
#define STEPC_REPORT_H

#include <cjson/cJSON.h>

#include "analysis/compare.h"
#include "analysis/figures.h"

enum { REPORT_SCHEMA = 1 };

typedef struct {
    Text text;
    cJSON *json;        // the caller deletes it
    bool is_code;       // the text must stay exact, where otherwise control characters are hidden
    SourceList sources; // of its model, for the web page
} Report;

// One that has only its schema.
Report report_start(Arena *arena);

Report report_count(Arena *arena, const StepFigures *step, Strings warnings);
Report report_devices(Arena *arena, const DeviceFigures *figures, Strings warnings);
Report report_comparison(Arena *arena, const Comparison *comparison, Strings warnings);

// A path is that of the file that was written beside the report, or NULL.
Report report_run(Arena *arena, const RunFigures *run, const char *trace_path, Strings warnings);
Report report_exec(Arena *arena, const ExecFigures *exec, const char *save_path, int saved_tensors,
                   Strings warnings);
Report report_emit(const Text *code, const Subject *subject, const char *path);

#endif
