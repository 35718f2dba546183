// Reads a report back from its file.
#include "cli/compare.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/json_file.h"
#include "base/source_text.h"
#include "cli/report.h"

#define DIGITS "0123456789"

// A long count passes through cJSON as a string that begins with this byte, which is not UTF-8.
#define COUNT_MARK "\xfe"

// A sweep's report can be far larger than any model's source.
enum { MOST_BYTES = 1 << 28, DIGITS_OF_DOUBLE = 15 };

static bool read_bytes(const char *path, Text *bytes, Diag *diag) {
    FILE *file = fopen(path, "rb");
    char chunk[BUFSIZ];
    while (file && !feof(file) && !ferror(file) && bytes->length <= MOST_BYTES)
        text_append(bytes, chunk, fread(chunk, 1, sizeof chunk, file));
    if (!file || ferror(file))
        diag_error(diag, "cannot read %s: %s", path, strerror(errno));
    else if (bytes->length > MOST_BYTES)
        diag_error(diag, "%s is too large to be a report", path);
    if (file)
        fclose(file);
    return !diag->failed;
}

// Of a string, a number or else one character.
static size_t token_length(const char *at) {
    size_t length = strspn(at, DIGITS "+-.eE");
    if (*at != '"')
        return length ? length : 1;
    for (length = 1; at[length] && at[length] != '"';)
        length += at[length] == '\\' && at[length + 1] ? 2 : 1;
    return length + (at[length] == '"');
}

static const char *mark_counts(Arena *arena, const char *json) {
    Text marked = {.arena = arena};
    for (size_t length = 0; *json; json += length) {
        length = token_length(json);
        if (length > DIGITS_OF_DOUBLE && strspn(json, DIGITS) == length)
            text_printf(&marked, "\"" COUNT_MARK "%.*s\"", (int)length, json);
        else
            text_append(&marked, json, length);
    }
    return text_string(&marked);
}

// They become digits, as counts are in a report that was just made.
static void restore_counts(cJSON *json) {
    if (cJSON_IsString(json) && json->valuestring[0] == COUNT_MARK[0]) {
        memmove(json->valuestring, json->valuestring + 1, strlen(json->valuestring));
        json->type = cJSON_Raw;
    }
    for (cJSON *item = json->child; item; item = item->next)
        restore_counts(item);
}

static cJSON *read_json(Arena *arena, const char *path, Diag *diag) {
    Text bytes = {.arena = arena};
    if (!read_bytes(path, &bytes, diag))
        return NULL;
    // One that is too large to decode is taken as the UTF-8 that stepc wrote.
    const Source *source = &(Source){path, text_string(&bytes)};
    if (bytes.length <= MAX_FILE_BYTES)
        source = source_decode(arena, path, source->text, bytes.length, diag);
    if (!source)
        return NULL;
    cJSON *json = json_file_parse(arena, &(Source){path, mark_counts(arena, source->text)}, diag);
    if (json)
        restore_counts(json);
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
