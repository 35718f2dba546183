#include "report/report.h"

#include "report/json.h"

Report report_start(Arena *arena) {
    Report report = {.text.arena = arena, .json = cJSON_CreateObject()};
    json_add_number(report.json, "schema", REPORT_SCHEMA);
    return report;
}
