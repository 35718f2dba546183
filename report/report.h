// Figures, rendered as text for people and as JSON. Both are written from the same structs, and
// neither is read again. docs/commands.md describes every key.
#ifndef STEPC_REPORT_H
#define STEPC_REPORT_H

#include <cjson/cJSON.h>

#include "analysis/compare.h"

enum { REPORT_SCHEMA = 1 };

typedef struct {
    Text text;
    cJSON *json; // the caller deletes it
} Report;

// One that has only its schema.
Report report_start(Arena *arena);

Report report_comparison(Arena *arena, const Comparison *comparison, Strings warnings);

#endif
