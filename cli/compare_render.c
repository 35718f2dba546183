// A comparison as text for people.
#include "cli/compare.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "cli/figure.h"
#include "cli/sweep.h"
#include "cli/table.h"

static bool is(const char *word, const char *other) {
    return strcmp(word, other) == 0;
}

static bool is_exact(const char *metric) {
    return is(metric, "flops") || is(metric, "memory");
}

static const char *amount(const Text *out, const char *metric, const cJSON *json, const char *key) {
    if (is(metric, "time"))
        return figure_time(out, json, key);
    if (is(metric, "mfu"))
        return figure_percent(out, json_number(json, key));
    return units_scaled(out->arena, json_number(json, key), is(metric, "flops") ? "FLOP" : "B");
}

static const char *percent(const Text *out, double fraction) {
    return isfinite(fraction) ? arena_printf(out->arena, "%+.1f%%", 100 * fraction) : FIGURE_NONE;
}

static const char *interval(const Text *out, const char *metric, const cJSON *result) {
    const cJSON *low = json_get(result, "interval")->child;
    if (is_exact(metric))
        return "exact";
    return arena_printf(out->arena, "%s to %s", percent(out, low->valuedouble),
                        percent(out, low->next->valuedouble));
}

static void put_kernels(Text *out, const char *metric, const cJSON *result) {
    const char *unit = is(metric, "mfu") ? "time" : metric;
    const cJSON *kernel = json_get(result, "kernels")->child;
    if (!kernel)
        return;
    Table table = {.arena = out->arena, .alignment = "lrrr"};
    table_add_row(&table, (const char *[]){"Changed most", "Old", "New", "Change"});
    for (; kernel; kernel = kernel->next) {
        double change = json_number(kernel, "new") / json_number(kernel, "old") - 1;
        table_add_row(
            &table, (const char *[]){json_string(kernel, "name"), amount(out, unit, kernel, "old"),
                                     amount(out, unit, kernel, "new"), percent(out, change)});
    }
    text_put(out, "\n");
    table_print(out, &table);
}

static void put_single(Text *out, const char *metric, const cJSON *result) {
    double drift = json_number(result, "ceiling_change");
    figure_line(out, "Old", "%s", amount(out, metric, result, "old"));
    figure_line(out, "New", "%s", amount(out, metric, result, "new"));
    if (!isnan(drift))
        figure_line(out, "Ceiling", "%s, which the change allows for", percent(out, drift));
    figure_line(out, "Change", "%s (%s)\n", percent(out, json_number(result, "change")),
                interval(out, metric, result));
    put_kernels(out, metric, result);
}

static void put_points(Text *out, const char *metric, const cJSON *results) {
    Table table = {.arena = out->arena, .alignment = "lrrrrrll"};
    table_add_row(&table, (const char *[]){"Point", "Old", "New", "Ceiling", "Change", "Interval",
                                           "Verdict", "Changed most"});
    for (const cJSON *result = results->child; result; result = result->next) {
        const cJSON *kernel = json_get(result, "kernels")->child;
        const char *cells[] = {
            sweep_point_label(out->arena, json_get(result, "point")),
            amount(out, metric, result, "old"),
            amount(out, metric, result, "new"),
            percent(out, json_number(result, "ceiling_change")),
            percent(out, json_number(result, "change")),
            interval(out, metric, result),
            json_string(result, "verdict"),
            kernel ? json_string(kernel, "name") : "",
        };
        table_add_row(&table, cells);
    }
    text_put(out, "\n\n");
    table_print(out, &table);
}

void compare_render(Text *out, const cJSON *report) {
    const char *metric = json_string(report, "metric");
    const cJSON *results = json_get(report, "comparisons");
    text_printf(out, "%-*s%s (by %s, with a threshold of %g%%)", FIGURE_LABEL_WIDTH, "Verdict",
                json_string(report, "verdict"), metric, 100 * json_number(report, "threshold"));
    if (cJSON_IsObject(json_get(results->child, "point")))
        put_points(out, metric, results);
    else
        put_single(out, metric, results->child);
}
