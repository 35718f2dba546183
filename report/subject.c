// What a report is about: the model, and how its step was built.
#include <math.h>
#include <string.h>

#include "report/sections.h"

enum { LINE_WIDTH = 100, FEW_SETTINGS = 8 };

static void add_settings(cJSON *json, const Subject *subject) {
    cJSON *shape = cJSON_AddObjectToObject(json, "shape");
    cJSON *changed = cJSON_AddArrayToObject(json, "changed_settings");
    for (int i = 0; i < subject->settings.count; i++) {
        const Setting *setting = &subject->settings.items[i];
        cJSON_AddRawToObject(shape, setting->name, setting->json);
        if (setting->changed)
            cJSON_AddItemToArray(changed, cJSON_CreateString(setting->name));
    }
}

Report report_start(Arena *arena) {
    Report report = {.text.arena = arena, .json = cJSON_CreateObject()};
    json_add_number(report.json, "schema", REPORT_SCHEMA);
    return report;
}

Report report_about(Arena *arena, const Subject *subject) {
    Report report = report_start(arena);
    report.sources = subject->sources;
    json_add_string(report.json, "model", subject->name);
    json_add_string(report.json, "mode", subject_mode(subject));
    json_add_string(report.json, "dtype", precision_names[subject->precision]);
    add_settings(report.json, subject);
    json_add_strings(report.json, "notes", subject->notes);
    return report;
}

// An imported model has dozens of settings, and most say nothing about this run.
static bool is_worth_showing(const Subject *subject, const Setting *setting) {
    static const char *const sizes[] = {"batch", "seq", "width", "depth", "vocab"};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        if (strcmp(setting->name, sizes[i]) == 0)
            return true;
    return setting->changed || subject->settings.count <= FEW_SETTINGS;
}

void report_put_subject(Text *out, const Subject *subject) {
    size_t line_start = out->length;
    text_printf(out, "%-*s%s (%s, %s)", FORMAT_LABEL_WIDTH, "Model", subject->name,
                subject_mode(subject), precision_names[subject->precision]);
    for (int i = 0; i < subject->settings.count; i++) {
        const Setting *setting = &subject->settings.items[i];
        if (!is_worth_showing(subject, setting))
            continue;
        const char *word = arena_printf(out->arena, "%s=%s", setting->name, setting->json);
        if (out->length - line_start + strlen(word) < LINE_WIDTH) {
            text_printf(out, " %s", word);
        } else {
            line_start = out->length + 1;
            format_line(out, "", "%s", word);
        }
    }
}

void report_add_setup(Report *report, const Setup *setup) {
    cJSON *json = report->json;
    const CodeOptions *code = &setup->code;
    bool on_gpu = code->target == TARGET_CUDA;
    json_add_count(report->text.arena, json, "seed", code->seed);
    json_add_string(json, "target", setup_target_names[code->target]);
    cJSON_AddBoolToObject(json, "simulated", setup->processor.simulated);
    json_add_string(json, "isa", setup->processor.arch);
    json_add_number(json, "threads", on_gpu ? NAN : (double)code->threads);
    json_add_string(json, "gemm", on_gpu ? "cublas" : setup_gemm_names[code->gemm]);
    if (on_gpu)
        json_add_string(json, "gpu", setup->processor.name);
    json_add_string(json, "adamw", setup->has_adamw ? setup_adamw_names[code->adamw] : NULL);
    cJSON_AddBoolToObject(json, "fuse", !code->no_fuse);
    json_add_number(json, "compile_s", setup->compile_seconds);
}

void report_put_simulation(Text *out, bool simulated) {
    if (simulated)
        text_put(out, "The GPU is a test double: its times are simulated, not measurements.\n");
}
