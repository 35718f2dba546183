// Reads a report back from its file.
#include "cli/compare.h"

#include <errno.h>
#include <string.h>

#include "base/json_file.h"
#include "base/source_text.h"
#include "cli/report.h"

// A sweep's report can be far larger than any model's source.
enum { MOST_BYTES = 1 << 28, DIGITS_OF_DOUBLE = 15 };

// Long counts become digits, which cJSON compares and prints as they are.
static void keep_counts_exact(cJSON *json) {
    const char *digits = json_file_digits(json);
    if (digits && *digits != '-' && strlen(digits) > DIGITS_OF_DOUBLE)
        json->type = cJSON_Raw | cJSON_IsReference;
    else if (cJSON_IsNumber(json) && (json->type & cJSON_IsReference))
        json->valuestring = NULL;
    for (cJSON *item = json->child; item; item = item->next)
        keep_counts_exact(item);
}

static cJSON *read_json(Arena *arena, const char *path, Diag *diag) {
    Text bytes = {.arena = arena};
    if (source_read_bytes(path, MOST_BYTES, &bytes))
        diag_error(diag, "cannot read %s: %s", path, strerror(errno));
    else if (bytes.length > MOST_BYTES)
        diag_error(diag, "%s is too large to be a report", path);
    const Source *source = diag->failed ? NULL : source_from_bytes(path, bytes, MOST_BYTES, diag);
    cJSON *json = source ? json_file_parse(arena, source, diag) : NULL;
    if (json)
        keep_counts_exact(json);
    return json;
}

static bool is_step(const cJSON *report) {
    return json_number(report, "flops_per_step") >= 0;
}

static bool is_sweep(const cJSON *report) {
    const cJSON *runs = json_get(report, "runs"), *run = NULL;
    cJSON_ArrayForEach(run, runs) {
        if (!cJSON_IsObject(json_get(run, "point")) || !(is_step(run) || json_get(run, "error")))
            return false;
    }
    return cJSON_IsArray(runs);
}

static bool check_report(const cJSON *report, const char *path, Diag *diag) {
    double schema = json_number(report, "schema");
    if (schema > REPORT_SCHEMA)
        return diag_error(diag, "%s has schema %g, from a newer stepc; this one reads schema %d",
                          path, schema, REPORT_SCHEMA);
    if (schema == REPORT_SCHEMA && (json_get(report, "runs") ? is_sweep(report) : is_step(report)))
        return true;
    diag_error(diag, "%s is not a report of run, count or sweep", path);
    diag_note(diag, "'stepc run MODEL --json-out FILE' writes one");
    return false;
}

cJSON *compare_read(Arena *arena, const char *path, Diag *diag) {
    cJSON *report = read_json(arena, path, diag);
    if (report && check_report(report, path, diag))
        return report;
    cJSON_Delete(report);
    return NULL;
}
