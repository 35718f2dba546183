#include "report/point.h"

#include <string.h>

cJSON *point_value(const char *typed) {
    if (typed[0] != '0' && !typed[strspn(typed, "0123456789")])
        return cJSON_CreateRaw(typed);
    cJSON *json = cJSON_ParseWithOpts(typed, NULL, true);
    return json ? json : cJSON_CreateString(typed);
}

static const char *value_text(Arena *arena, const cJSON *value) {
    if (cJSON_IsString(value))
        return arena_printf(arena, "%s", value->valuestring);
    return cJSON_IsNull(value) ? "" : json_compact(arena, value);
}

PointCell point_cell(Arena *arena, const char *typed) {
    cJSON *value = point_value(typed);
    PointCell cell = {value_text(arena, value), cJSON_IsNumber(value)};
    cJSON_Delete(value);
    return cell;
}

const char *point_label(Arena *arena, const cJSON *point) {
    Text label = {.arena = arena};
    for (const cJSON *value = point->child; value; value = value->next)
        text_printf(&label, "%s%s=%s", label.length ? " " : "", value->string,
                    value_text(arena, value));
    return text_string(&label);
}
