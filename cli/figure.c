#include "cli/figure.h"

#include <math.h>

#include "base/units.h"

const char *figure_digits(const Text *out, const cJSON *json, const char *key) {
    return units_grouped(out->arena, json_string(json, key));
}

const char *figure_bytes(const Text *out, const cJSON *json, const char *key) {
    return units_scaled(out->arena, json_number(json, key), "B");
}

const char *figure_time(const Text *out, const cJSON *json, const char *key) {
    return units_time(out->arena, json_number(json, key));
}

const char *figure_plain(const Text *out, const cJSON *json, const char *key) {
    return units_plain(out->arena, json_number(json, key));
}

const char *figure_whole(const Text *out, double number) {
    return units_grouped(out->arena, arena_printf(out->arena, "%.0f", number));
}

const char *figure_percent(const Text *out, double fraction) {
    return isfinite(fraction) ? arena_printf(out->arena, "%.1f%%", 100 * fraction) : FIGURE_NONE;
}

const char *figure_several(const Text *out, double count, const char *noun) {
    return arena_printf(out->arena, "%s %s%s", figure_whole(out, count), noun,
                        count == 1 ? "" : "s");
}

const char *figure_hidden_rows(const Text *out, int count) {
    return arena_printf(out->arena, "... %s (--row-limit -1 shows all)",
                        figure_several(out, count, "more row"));
}

void figure_line(Text *out, const char *label, const char *format, ...) {
    text_printf(out, "\n%-*s", FIGURE_LABEL_WIDTH, label);
    va_list args;
    va_start(args, format);
    text_vprintf(out, format, args);
    va_end(args);
}

void figure_lines(Text *out, const char *label, const cJSON *strings) {
    for (const cJSON *string = strings->child; string; string = string->next)
        figure_line(out, string == strings->child ? label : "", "%s", string->valuestring);
}
