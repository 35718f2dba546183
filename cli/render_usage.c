// What a report says of one device: its memory, its roofline, and how much of it a step uses.
#include "cli/render.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "cli/figure.h"
#include "report/table.h"

static const char *peak_rate(const Text *out, const cJSON *report) {
    return units_scaled(out->arena, json_number(report, "peak_used_gflops") * 1e9, "FLOP/s");
}

static const char *peak_bandwidth(const Text *out, const cJSON *report) {
    return units_scaled(out->arena, json_number(report, "peak_bytes_per_s"), "B/s");
}

static void put_job(Text *out, const cJSON *report) {
    const char *name = json_string(json_get(report, "device"), "name");
    double devices = json_number(report, "devices"),
           passes = json_number(report, "passes_per_step");
    if (name)
        figure_line(out, "Job", "%s x %s", figure_whole(out, devices), name);
    else
        figure_line(out, "Job", "%s", figure_several(out, devices, "device"));
    if (json_string(report, "micro_batch"))
        text_printf(out, ", each doing %.6g %s of batch %s a step", passes,
                    passes == 1 ? "pass" : "passes", figure_digits(out, report, "micro_batch"));
}

static void put_parts(Text *out, const cJSON *memory) {
    const char *separator = " =";
    figure_line(out, "Memory", "%s", figure_bytes(out, memory, "total"));
    for (const cJSON *part = memory->child; part; part = part->next) {
        if (strcmp(part->string, "total") != 0 && json_number(memory, part->string) > 0) {
            text_printf(out, "%s %s %s", separator, figure_bytes(out, memory, part->string),
                        part->string);
            separator = " +";
        }
    }
}

void render_memory(Text *out, const cJSON *report) {
    const cJSON *assumptions = json_get(report, "assumptions"), *fits = json_get(report, "fits");
    if (assumptions->child)
        put_job(out, report);
    put_parts(out, json_get(report, "memory"));
    if (cJSON_IsBool(fits))
        figure_line(out, "", "by this estimate it %s in one device's %s",
                    cJSON_IsTrue(fits) ? "fits" : "does not fit",
                    figure_bytes(out, json_get(report, "device"), "memory_bytes"));
    figure_lines(out, "Assuming", assumptions);
}

static void put_ops(Text *out, const cJSON *report) {
    const cJSON *ops = json_get(report, "roofline");
    int count = cJSON_GetArraySize(ops);
    int shown = (int)fmin(count, json_number(report, "row_limit"));
    Table table = {.arena = out->arena, .alignment = "lrrrrl"};
    table_add_row(
        &table, (const char *[]){"On one device", "FLOPs", "Moved", "Least", "Share", "Bound by"});
    for (int i = 0; i < shown; i++) {
        const cJSON *op = cJSON_GetArrayItem(ops, i);
        double flops = json_number(op, "flops");
        const char *cells[] = {
            json_string(op, "name"),
            flops > 0 ? units_scaled(out->arena, flops, "FLOP") : FIGURE_NONE,
            figure_bytes(out, op, "bytes"),
            figure_time(out, op, "min_s"),
            figure_percent(out, json_number(op, "min_s") / json_number(report, "min_step_s")),
            json_string(op, "bound"),
        };
        table_add_row(&table, cells);
    }
    if (shown < count)
        table_add_note(&table, figure_hidden_rows(out, count - shown));
    text_put(out, "\n");
    table_print(out, &table);
}

void render_roofline(Text *out, const cJSON *report) {
    const char *bound = json_string(report, "bound");
    if (bound)
        put_ops(out, report);
    figure_line(out, "Peak", "%s, from %s", peak_rate(out, report),
                json_string(report, "peak_source"));
    figure_line(out, "Least time", "%s", figure_time(out, report, "min_step_s"));
    if (bound)
        text_printf(out, ", %s-bound, by the roofline at %s and with free communication", bound,
                    peak_bandwidth(out, report));
    else
        text_put(out, " for the FLOPs alone");
}

void render_utilisation(Text *out, const cJSON *report) {
    if (!json_string(report, "peak_source")) {
        figure_line(out, "MFU", "needs a peak: give --device or --peak-gflops");
        return;
    }
    figure_line(out, "MFU", "%s of %s, from %s", figure_percent(out, json_number(report, "mfu")),
                peak_rate(out, report), json_string(report, "peak_source"));
    if (json_number(report, "hfu") > json_number(report, "mfu"))
        figure_line(out, "HFU", "%s, with recomputation",
                    figure_percent(out, json_number(report, "hfu")));
    else if (json_get(report, "step_s"))
        figure_line(out, "HFU", "%s, with nothing recomputed",
                    figure_percent(out, json_number(report, "hfu")));
    if (isfinite(json_number(report, "mbu")))
        figure_line(out, "MBU", "%s of %s, for an estimated %s a step%s",
                    figure_percent(out, json_number(report, "mbu")), peak_bandwidth(out, report),
                    figure_bytes(out, report, "device_bytes_per_step"),
                    json_get(report, "step_s") ? " on each device" : "");
}

static const char *word_of(const cJSON *experiment, const char *key) {
    const cJSON *item = json_get(experiment, key);
    if (cJSON_IsBool(item))
        return cJSON_IsTrue(item) ? "yes" : "no";
    return cJSON_IsString(item) ? item->valuestring : FIGURE_NONE;
}

void render_experiment(Text *out, const cJSON *report) {
    const cJSON *experiment = json_get(report, "experiment");
    double target = json_number(experiment, "target");
    figure_line(out, "Experiment", "%s", json_string(experiment, "name"));
    figure_line(out, "", "metric %s, target %s, actual %s, %s of target",
                json_string(experiment, "metric"),
                isnan(target) ? FIGURE_NONE : units_plain(out->arena, target),
                figure_plain(out, experiment, "actual"),
                figure_percent(out, json_number(experiment, "percent_of_target") / 100));
    figure_line(out, "", "dtype %s, device %s, arch %s, model %s, compiled %s",
                word_of(experiment, "dtype"), word_of(experiment, "device"),
                word_of(experiment, "arch"), word_of(experiment, "is_model"),
                word_of(experiment, "is_compiled"));
}
