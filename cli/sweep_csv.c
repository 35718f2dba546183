// A sweep as a spreadsheet.
#include "cli/sweep.h"

#include <string.h>

// Keys of a run. They follow the axes, and one that is an axis itself is left out.
static const char *const columns[] = {
    "model",           "mode",  "threads",          "median_step_s",  "iqr_step_s", "tokens_per_s",
    "achieved_gflops", "mfu",   "peak_used_gflops", "flops_per_step", "parameters", "memory_bytes",
    "compile_s",       "error",
};

typedef LIST(const char *) Names;

// A spreadsheet runs text that begins like a formula, quoted or not, unless an apostrophe leads.
static bool looks_like_formula(const char *text) {
    return strspn(text + strspn(text, " "), "=+-@\t\r\n") > 0;
}

// Semicolons and tabs are quoted too, since some spreadsheets split at them.
static void put_text(Text *out, const char *text) {
    const char *quote = strpbrk(text, ",;\"\t\r\n") ? "\"" : "";
    text_printf(out, "%s%s", quote, looks_like_formula(text) ? "'" : "");
    for (const char *c = text; *c; c++)
        text_printf(out, "%s%c", *c == '"' ? "\"" : "", *c);
    text_put(out, quote);
}

static void put_value(Text *out, const cJSON *value) {
    const char *text = sweep_value_text(out->arena, value);
    if (cJSON_IsNumber(value))
        text_put(out, text);
    else
        put_text(out, text);
}

static const cJSON *cell_of(const cJSON *run, const char *name) {
    const cJSON *swept = json_get(json_get(run, "point"), name);
    if (swept)
        return swept;
    bool is_memory = strcmp(name, "memory_bytes") == 0;
    return is_memory ? json_get(json_get(run, "memory"), "total") : json_get(run, name);
}

static void add_name(Arena *arena, Names *names, const char *name) {
    for (int i = 0; i < names->count; i++)
        if (strcmp(names->items[i], name) == 0)
            return;
    LIST_PUSH(arena, names, name);
}

static void end_cell(Text *out, const Names *names, int column) {
    text_put(out, column + 1 < names->count ? "," : "\r\n");
}

void sweep_csv(Text *out, const cJSON *report) {
    Names names = {0};
    for (const cJSON *axis = json_get(report, "axes")->child; axis; axis = axis->next)
        add_name(out->arena, &names, axis->valuestring);
    for (int i = 0; i < COUNT_OF(columns); i++)
        add_name(out->arena, &names, columns[i]);
    if (cJSON_IsTrue(json_get(report, "simulated")))
        add_name(out->arena, &names, "simulated");

    for (int i = 0; i < names.count; i++) {
        put_text(out, names.items[i]);
        end_cell(out, &names, i);
    }
    for (const cJSON *run = json_get(report, "runs")->child; run; run = run->next)
        for (int i = 0; i < names.count; i++) {
            put_value(out, cell_of(run, names.items[i]));
            end_cell(out, &names, i);
        }
}
