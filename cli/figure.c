#include "cli/figure.h"

#include <math.h>

#include "cli/units.h"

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
