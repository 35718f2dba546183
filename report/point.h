// A point of a sweep as people read it. Its values can be of any of JSON's types.
#pragma once

#include "report/json.h"

// A value as it was typed. What reads as JSON keeps its type, and a whole number all its digits.
// The caller deletes it.
cJSON *point_value(const char *typed);

typedef struct {
    const char *text; // a string as it is, nothing for null, and any other value as JSON
    bool is_number;
} PointCell;

PointCell point_cell(Arena *arena, const char *typed);

// "batch=16 threads=2"
const char *point_label(Arena *arena, const cJSON *point);
