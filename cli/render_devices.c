// The text of `stepc devices`.
#include "cli/render.h"

#include <math.h>

#include "base/units.h"
#include "cli/figure.h"
#include "report/table.h"

static const char *peak_cell(const Text *out, const cJSON *device, const char *dtype) {
    double tflops = json_number(json_get(device, "dense_tflops"), dtype);
    return isnan(tflops) ? FIGURE_NONE : arena_printf(out->arena, "%.1f", tflops);
}

static const char *scaled_cell(const Text *out, const cJSON *device, const char *key,
                               const char *unit) {
    double amount = json_number(device, key);
    return isnan(amount) ? FIGURE_NONE : units_scaled(out->arena, amount, unit);
}

static void put_table(Text *out, const cJSON *devices) {
    Table table = {.arena = out->arena, .alignment = "lrrrrrrrrl"};
    table_add_row(&table, (const char *[]){"Device", "fp32", "tf32", "bf16", "fp16", "fp8",
                                           "Bandwidth", "Memory", "L2", "Driver's name"});
    for (const cJSON *device = devices->child; device; device = device->next) {
        const char *cells[] = {
            json_string(device, "id"),
            peak_cell(out, device, "fp32"),
            peak_cell(out, device, "tf32"),
            peak_cell(out, device, "bf16"),
            peak_cell(out, device, "fp16"),
            peak_cell(out, device, "fp8"),
            scaled_cell(out, device, "mem_bandwidth_bytes_per_s", "B/s"),
            scaled_cell(out, device, "memory_bytes", "B"),
            scaled_cell(out, device, "l2_bytes", "B"),
            json_string(device, "name"),
        };
        table_add_row(&table, cells);
    }
    text_put(out, "Published dense peaks, in TFLOP/s\n\n");
    table_print(out, &table);
}

static void put_sources(Text *out, const cJSON *device) {
    if (json_string(device, "notes"))
        figure_line(out, "Notes", "%s", json_string(device, "notes"));
    figure_lines(out, "Sources", json_get(device, "sources"));
}

static void put_limits(Text *out, const cJSON *report) {
    const cJSON *machine = json_get(report, "machine");
    text_put(out, "\n'stepc devices --device NAME' gives a row's notes and sources.\n");
    figure_line(out, "Machine", "%s: %s, %s", json_string(machine, "cpu"),
                figure_several(out, json_number(report, "threads"), "thread"),
                json_string(machine, "isa"));
    figure_line(out, "Measured", "%s GFLOP/s matmul, %s GFLOP/s FMA (fp32), %s memory bandwidth",
                figure_plain(out, report, "matmul_peak_gflops"),
                figure_plain(out, report, "fma_peak_gflops"),
                scaled_cell(out, report, "bandwidth_bytes_per_s", "B/s"));
}

void render_devices(Text *out, const cJSON *report) {
    put_table(out, json_get(report, "devices"));
    if (json_get(report, "machine"))
        put_limits(out, report);
    else
        put_sources(out, json_get(report, "devices")->child);
    text_put(out, "\n");
}
