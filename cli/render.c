#include "cli/render.h"

#include <math.h>
#include <string.h>

#include "cli/figure.h"
#include "cli/table.h"
#include "cli/units.h"

enum { LABEL_WIDTH = 12, LOSSES_AT_EACH_END = 5 };

static bool differ(const cJSON *report, const char *key, const char *other) {
    return strcmp(json_string(report, key), json_string(report, other)) != 0;
}

// Begins a line. Its end comes with whatever follows, so that the line can be extended.
PRINTF_LIKE(3, 4)
static void line(Text *out, const char *label, const char *format, ...) {
    text_printf(out, "\n%-*s", LABEL_WIDTH, label);
    va_list args;
    va_start(args, format);
    text_vprintf(out, format, args);
    va_end(args);
}

static void put_model(Text *out, const cJSON *report) {
    text_printf(out, "%-*s%s (%s, %s)", LABEL_WIDTH, "Model", json_string(report, "model"),
                json_string(report, "mode"), json_string(report, "dtype"));
    for (const cJSON *setting = json_get(report, "shape")->child; setting; setting = setting->next)
        text_printf(out, " %s=%s", setting->string, setting->valuestring);
}

static void put_parameters(Text *out, const cJSON *report) {
    line(out, "Parameters", "%s", figure_digits(out, report, "parameters"));
    if (differ(report, "trainable_parameters", "parameters"))
        text_printf(out, ", %s trainable", figure_digits(out, report, "trainable_parameters"));
}

// "18.141 GFLOP = 18.136 conv2d + 0.005 linear"
static void put_scaled_flops(Text *out, const cJSON *report) {
    const cJSON *layers = json_get(report, "layer_flops");
    double flops = json_number(report, "flops_per_step");
    FlopUnit unit = units_of_flops(flops);
    line(out, "FLOPs/step", "%.3f %sFLOP", flops / unit.size, unit.prefix);
    for (const cJSON *layer = layers->child; layer; layer = layer->next)
        text_printf(out, "%s %.3f %s", layer == layers->child ? " =" : " +",
                    json_number(layers, layer->string) / unit.size, layer->string);
}

static void put_flops(Text *out, const cJSON *report) {
    put_scaled_flops(out, report);
    line(out, "", "%s", figure_digits(out, report, "flops_per_step"));
    if (json_number(report, "backward_flops") > 0)
        text_printf(out, " = %s forward + %s backward", figure_digits(out, report, "forward_flops"),
                    figure_digits(out, report, "backward_flops"));
    line(out, "", "%s analytic", figure_digits(out, report, "analytic_flops_per_step"));
    if (json_get(report, "executed_flops_per_step"))
        text_printf(out, ", %s executed", figure_digits(out, report, "executed_flops_per_step"));
    if (differ(report, "hardware_flops_per_step", "flops_per_step"))
        text_printf(out, ", %s with recomputation",
                    figure_digits(out, report, "hardware_flops_per_step"));
}

static void put_memory(Text *out, const cJSON *report) {
    const cJSON *memory = json_get(report, "memory");
    const char *separator = " =";
    line(out, "Memory", "%s", figure_bytes(out, memory, "total"));
    for (const cJSON *part = memory->child; part; part = part->next) {
        if (strcmp(part->string, "total") != 0 && json_number(memory, part->string) > 0) {
            text_printf(out, "%s %s %s", separator, figure_bytes(out, memory, part->string),
                        part->string);
            separator = " +";
        }
    }
}

void render_count(Text *out, const cJSON *report) {
    put_model(out, report);
    put_parameters(out, report);
    put_flops(out, report);
    line(out, "", "%s more are elementwise", figure_digits(out, report, "elementwise_flops"));
    put_memory(out, report);
    line(out, "Moved/step", "%s by %s", figure_bytes(out, report, "bytes_per_step"),
         figure_several(out, json_number(report, "kernels"), "kernel"));
    if (json_string(report, "peak_source"))
        line(out, "Least time", "%s at %s GFLOP/s (%s)", figure_time(out, report, "min_step_s"),
             figure_plain(out, report, "peak_used_gflops"), json_string(report, "peak_source"));
    render_counted_breakdown(out, report);
}

static void put_compiled(Text *out, const cJSON *report) {
    line(out, "Compiled", "in %s: %s for %s, %s", figure_time(out, report, "compile_s"),
         figure_several(out, json_number(report, "kernels"), "kernel"),
         figure_several(out, json_number(report, "threads"), "thread"), json_string(report, "isa"));
    if (strcmp(json_string(report, "gemm"), "openblas") == 0)
        text_put(out, " and OpenBLAS");
    line(out, "Machine", "%s", json_string(json_get(report, "machine"), "cpu"));
}

static void put_phases(Text *out, const cJSON *report) {
    const cJSON *phases = json_get(report, "phase_ms");
    line(out, "Phases", "%s", "");
    for (const cJSON *phase = phases->child; phase; phase = phase->next)
        if (cJSON_IsNumber(phase))
            text_printf(out, "%s%s %s", phase == phases->child ? "" : ", ",
                        units_time(out->arena, phase->valuedouble / 1e3), phase->string);
    text_printf(out, " (%s)",
                figure_several(out, json_number(report, "active_steps"), "profiled step"));
    if (json_string(report, "trace_path"))
        line(out, "Trace", "%s", json_string(report, "trace_path"));
}

static void put_speed(Text *out, const cJSON *report) {
    line(out, "Step time", "%s median, %s IQR (%s of %s)",
         figure_time(out, report, "median_step_s"), figure_time(out, report, "iqr_step_s"),
         figure_several(out, cJSON_GetArraySize(json_get(report, "samples_s")), "sample"),
         figure_several(out, json_number(report, "steps_per_sample"), "step"));
    line(out, "Achieved", "%s GFLOP/s", figure_plain(out, report, "achieved_gflops"));
    double tokens = json_number(report, "tokens_per_s");
    if (isfinite(tokens))
        text_printf(out, ", %s tokens/s",
                    tokens < 100 ? units_plain(out->arena, tokens) : figure_whole(out, tokens));
    line(out, "Ceilings", "%s GFLOP/s matmul, %s GFLOP/s FMA",
         figure_plain(out, report, "matmul_peak_gflops"),
         figure_plain(out, report, "fma_peak_gflops"));
}

static void put_utilisation(Text *out, const cJSON *report) {
    line(out, "MFU", "%s of %s GFLOP/s, from %s", figure_percent(out, json_number(report, "mfu")),
         figure_plain(out, report, "peak_used_gflops"), json_string(report, "peak_source"));
    if (differ(report, "hardware_flops_per_step", "flops_per_step"))
        line(out, "HFU", "%s, with recomputation", figure_percent(out, json_number(report, "hfu")));
}

void render_run(Text *out, const cJSON *report) {
    put_model(out, report);
    put_parameters(out, report);
    put_flops(out, report);
    put_compiled(out, report);
    render_timed_breakdown(out, report);
    put_phases(out, report);
    put_speed(out, report);
    put_utilisation(out, report);
    text_put(out, "\n");
}

static void put_losses(Text *out, const cJSON *losses) {
    Table table = {.arena = out->arena, .alignment = "lr"};
    table_add_row(&table, (const char *[]){"Step", "Loss"});
    int count = cJSON_GetArraySize(losses), step = 1;
    for (const cJSON *loss = losses->child; loss; loss = loss->next, step++) {
        if (step <= LOSSES_AT_EACH_END || step > count - LOSSES_AT_EACH_END) {
            const char *value = arena_printf(out->arena, "%#.7g", loss->valuedouble);
            table_add_row(&table, (const char *[]){figure_whole(out, step), value});
        } else if (step == LOSSES_AT_EACH_END + 1) {
            table_add_row(&table, (const char *[]){"...", "..."});
        }
    }
    text_put(out, "\n\n");
    table_print(out, &table);
}

void render_exec(Text *out, const cJSON *report) {
    put_model(out, report);
    line(out, "Ran", "%s on %s", figure_several(out, json_number(report, "steps"), "step"),
         figure_several(out, json_number(report, "threads"), "thread"));
    if (json_string(report, "save_path"))
        line(out, "Saved", "%s in %s",
             figure_several(out, json_number(report, "saved_tensors"), "tensor"),
             json_string(report, "save_path"));
    if (json_get(report, "losses")->child)
        put_losses(out, json_get(report, "losses"));
    else
        text_put(out, "\n");
}

void render_emit(Text *out, const cJSON *report) {
    if (json_string(report, "text"))
        text_put(out, json_string(report, "text"));
    else
        text_printf(out, "Wrote %s to %s\n",
                    figure_several(out, json_number(report, "lines"), "line"),
                    json_string(report, "path"));
}
