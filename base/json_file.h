// The one reader of JSON files. It takes them as people and Python save them: in any encoding that
// source_read takes, with trailing commas, NaN, Infinity, 1_024 and .5. As in Python, the last of a
// repeated key wins. Free a tree with cJSON_Delete, and before its arena.
#pragma once

#include <cjson/cJSON.h>

#include "base/diag.h"

// NULL after an error. It also refuses a file whose tree might not fit in memory.
cJSON *json_file_read(Arena *arena, const char *path, size_t most_bytes, Diag *diag);

// The same for text that has been read, with any number of values.
cJSON *json_file_parse(Arena *arena, const Source *source, Diag *diag);

// For a format that allows only the standard's JSON. Repeated keys all stay. Text that is too large
// is an error, and text that is not JSON gives NULL without one, for the caller to explain.
cJSON *json_file_parse_strictly(Arena *arena, const Source *source, Diag *diag);

// A number that was written as a plain integer, with all the digits that a double would round.
// NULL for any other value, such as 8.0.
const char *json_file_digits(const cJSON *json);

// The member with exactly that key. NULL if there is none, or `object` is not an object.
const cJSON *json_file_member(const cJSON *object, const char *key);

// `json` on one line, cut short if it is long, and safe to show in a message.
const char *json_file_quote(Arena *arena, const cJSON *json);
