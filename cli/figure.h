// One figure of a report, ready to print. The strings live in the arena of `out`.
#ifndef STEPC_FIGURE_H
#define STEPC_FIGURE_H

#include "report/json.h"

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

// The last line of a table that --row-limit has cut short.
const char *figure_hidden_rows(const Text *out, int count);

enum { FIGURE_LABEL_WIDTH = 12 };

// Begins a line. Its end comes with whatever follows, so that the line can be extended.
void figure_line(Text *out, const char *label, const char *format, ...) PRINTF_LIKE(3, 4);

// A line for each string of a list, with the label on the first.
void figure_lines(Text *out, const char *label, const cJSON *strings);

#endif
