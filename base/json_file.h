// Reads JSON as people and Python save it: in any encoding that source_read takes, with trailing
// commas, NaN, Infinity, 1_024 and .5. As in Python, the last of a repeated key wins.
#ifndef STEPC_JSON_FILE_H
#define STEPC_JSON_FILE_H

#include <cjson/cJSON.h>

#include "base/diag.h"

// Both return NULL after an error. The caller frees the result with cJSON_Delete.
cJSON *json_file_read(Arena *arena, const char *path, size_t most_bytes, Diag *diag);
cJSON *json_file_parse(Arena *arena, const Source *source, Diag *diag);

// Refuses text that is nested too deep for cJSON, or whose tree might not fit in memory.
bool json_file_check_limits(const Source *source, Diag *diag);

// The member with exactly that key. NULL if there is none, or `object` is not an object.
const cJSON *json_file_member(const cJSON *object, const char *key);

// `json` on one line, cut short if it is long, and safe to show in a message.
const char *json_file_quote(Arena *arena, const cJSON *json);

#endif
