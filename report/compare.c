// The report of `compare`.
#include <math.h>

#include "base/units.h"
#include "report/sections.h"
#include "report/table.h"

static void add_figure(cJSON *json, const char *key, StoredFigure figure) {
    if (figure.digits)
        cJSON_AddRawToObject(json, key, figure.digits);
    else
        json_add_number(json, key, figure.value);
}

static void add_run(cJSON *json, const RunComparison *run) {
    json_add(json, "point", cJSON_Duplicate(run->point, true));
    json_add_string(json, "verdict", compare_verdict_names[run->verdict]);
    add_figure(json, "old", run->old);
    add_figure(json, "new", run->new);
    json_add_number(json, "change", run->change);
    json_add_numbers(json, "interval", (double[]){run->low, run->high}, 2);
    json_add_number(json, "ceiling_change", run->ceiling_change);
    cJSON *kernels = cJSON_AddArrayToObject(json, "kernels");
    for (int i = 0; i < run->kernels.count; i++) {
        cJSON *kernel = json_append_object(kernels);
        json_add_string(kernel, "name", run->kernels.items[i].name);
        json_add_number(kernel, "old", run->kernels.items[i].old);
        json_add_number(kernel, "new", run->kernels.items[i].new);
    }
}

static const char *amount(const Text *out, Metric metric, double value) {
    if (compare_is_exact(metric))
        return units_scaled(out->arena, value, metric == METRIC_FLOPS ? "FLOP" : "B");
    return metric == METRIC_MFU ? format_percent(out, value) : format_time(out, value);
}

static const char *percent(const Text *out, double fraction) {
    return isfinite(fraction) ? arena_printf(out->arena, "%+.1f%%", 100 * fraction) : FORMAT_NONE;
}

static const char *interval(const Text *out, Metric metric, const RunComparison *run) {
    if (compare_is_exact(metric))
        return "exact";
    return arena_printf(out->arena, "%s to %s", percent(out, run->low), percent(out, run->high));
}

static void put_kernels(Text *out, Metric unit, KernelChanges kernels) {
    Table table = {.arena = out->arena, .alignment = "lrrr"};
    table_add_row(&table, (const char *[]){"Changed most", "Old", "New", "Change"});
    for (int i = 0; i < kernels.count; i++) {
        const KernelChange *kernel = &kernels.items[i];
        const char *cells[] = {kernel->name, amount(out, unit, kernel->old),
                               amount(out, unit, kernel->new),
                               percent(out, kernel->new / kernel->old - 1)};
        table_add_row(&table, cells);
    }
    text_put(out, "\n");
    table_print(out, &table);
}

static void put_single(Text *out, Metric metric, const RunComparison *run) {
    format_line(out, "Old", "%s", amount(out, metric, run->old.value));
    format_line(out, "New", "%s", amount(out, metric, run->new.value));
    if (isfinite(run->ceiling_change))
        format_line(out, "Ceiling", "%s, which the change allows for",
                    percent(out, run->ceiling_change));
    format_line(out, "Change", "%s (%s)\n", percent(out, run->change), interval(out, metric, run));
    if (run->kernels.count)
        put_kernels(out, metric == METRIC_MFU ? METRIC_TIME : metric, run->kernels);
}

static void put_points(Text *out, const Comparison *comparison) {
    Metric metric = comparison->metric;
    Table table = {.arena = out->arena, .alignment = "lrrrrrll"};
    table_add_row(&table, (const char *[]){"Point", "Old", "New", "Ceiling", "Change", "Interval",
                                           "Verdict", "Changed most"});
    for (int i = 0; i < comparison->runs.count; i++) {
        const RunComparison *run = &comparison->runs.items[i];
        const char *cells[] = {
            run->label,
            amount(out, metric, run->old.value),
            amount(out, metric, run->new.value),
            percent(out, run->ceiling_change),
            percent(out, run->change),
            interval(out, metric, run),
            compare_verdict_names[run->verdict],
            run->kernels.count ? run->kernels.items[0].name : "",
        };
        table_add_row(&table, cells);
    }
    text_put(out, "\n\n");
    table_print(out, &table);
}

static void put_comparison(Text *out, const Comparison *comparison) {
    text_printf(out, "%-*s%s (by %s, with a threshold of %g%%)", FORMAT_LABEL_WIDTH, "Verdict",
                compare_verdict_names[comparison->verdict],
                compare_metric_names[comparison->metric], 100 * comparison->threshold);
    if (comparison->runs.items[0].label)
        put_points(out, comparison);
    else
        put_single(out, comparison->metric, comparison->runs.items);
}

Report report_comparison(Arena *arena, const Comparison *comparison, Strings warnings) {
    Report report = report_start(arena);
    json_add_string(report.json, "metric", compare_metric_names[comparison->metric]);
    json_add_number(report.json, "threshold", comparison->threshold);
    json_add_string(report.json, "verdict", compare_verdict_names[comparison->verdict]);
    cJSON *runs = cJSON_AddArrayToObject(report.json, "comparisons");
    for (int i = 0; i < comparison->runs.count; i++)
        add_run(json_append_object(runs), &comparison->runs.items[i]);
    json_add_strings(report.json, "warnings", warnings);
    put_comparison(&report.text, comparison);
    return report;
}
