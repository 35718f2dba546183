// One figure of a report, ready to print. The strings live in the arena of `out`.
#ifndef STEPC_FIGURE_H
#define STEPC_FIGURE_H

#include "cli/json.h"

// In place of a figure that does not apply.
#define FIGURE_NONE "--"

// Of json[key]: "1,048,576", "1.05 MB", "680 us", "45.6".
const char *figure_digits(const Text *out, const cJSON *json, const char *key);
const char *figure_bytes(const Text *out, const cJSON *json, const char *key);
const char *figure_time(const Text *out, const cJSON *json, const char *key);
const char *figure_plain(const Text *out, const cJSON *json, const char *key);

const char *figure_whole(const Text *out, double number);
const char *figure_percent(const Text *out, double fraction);

// "1 kernel", "2 kernels"
const char *figure_several(const Text *out, double count, const char *noun);

#endif
