#include "cli/render.h"

#include <math.h>
#include <string.h>

#include "cli/table.h"
#include "cli/units.h"

enum { LABEL_WIDTH = 12, TIMED_ROWS = 5, COUNTED_ROWS = 12, LOSSES_AT_EACH_END = 5 };

static const char none[] = "--";

// One figure of a report, ready to print.

static const char *digits(const Text *out, const cJSON *json, const char *key) {
    return units_grouped(out->arena, json_string(json, key));
}

static const char *bytes(const Text *out, const cJSON *json, const char *key) {
    return units_scaled(out->arena, json_number(json, key), "B");
}

static const char *duration(const Text *out, const cJSON *json, const char *key) {
    return units_time(out->arena, json_number(json, key));
}

static const char *plain(const Text *out, const cJSON *json, const char *key) {
    return units_plain(out->arena, json_number(json, key));
}

static const char *whole(const Text *out, double number) {
    return units_grouped(out->arena, arena_printf(out->arena, "%.0f", number));
}

static const char *percent(const Text *out, double fraction) {
    return isfinite(fraction) ? arena_printf(out->arena, "%.1f%%", 100 * fraction) : none;
}

// "1 kernel", "2 kernels"
static const char *several(const Text *out, double count, const char *noun) {
    return arena_printf(out->arena, "%s %s%s", whole(out, count), noun, count == 1 ? "" : "s");
}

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

static void put_table(Text *out, const Table *table) {
    text_put(out, "\n\n");
    table_print(out, table);
}

static void put_model(Text *out, const cJSON *report) {
    text_printf(out, "%-*s%s (%s, %s)", LABEL_WIDTH, "Model", json_string(report, "model"),
                json_string(report, "mode"), json_string(report, "dtype"));
    for (const cJSON *setting = json_get(report, "shape")->child; setting; setting = setting->next)
        text_printf(out, " %s=%s", setting->string, setting->valuestring);
}

static void put_parameters(Text *out, const cJSON *report) {
    line(out, "Parameters", "%s", digits(out, report, "parameters"));
    if (differ(report, "trainable_parameters", "parameters"))
        text_printf(out, ", %s trainable", digits(out, report, "trainable_parameters"));
}

static void put_flops(Text *out, const cJSON *report) {
    line(out, "FLOPs/step", "%s", digits(out, report, "flops_per_step"));
    if (json_number(report, "backward_flops") > 0)
        text_printf(out, " = %s forward + %s backward", digits(out, report, "forward_flops"),
                    digits(out, report, "backward_flops"));
    line(out, "", "%s analytic", digits(out, report, "analytic_flops_per_step"));
    if (json_get(report, "executed_flops_per_step"))
        text_printf(out, ", %s executed", digits(out, report, "executed_flops_per_step"));
    if (differ(report, "hardware_flops_per_step", "flops_per_step"))
        text_printf(out, ", %s with recomputation", digits(out, report, "hardware_flops_per_step"));
}

static void put_memory(Text *out, const cJSON *report) {
    const cJSON *memory = json_get(report, "memory");
    const char *separator = " =";
    line(out, "Memory", "%s", bytes(out, memory, "total"));
    for (const cJSON *part = memory->child; part; part = part->next) {
        if (strcmp(part->string, "total") != 0 && json_number(memory, part->string) > 0) {
            text_printf(out, "%s %s %s", separator, bytes(out, memory, part->string), part->string);
            separator = " +";
        }
    }
}

// Ends a table whose rows from `rest` on were left out.
static void put_rest(Text *out, const cJSON *rest) {
    int count = 0;
    for (; rest; rest = rest->next)
        count++;
    if (count > 0)
        text_printf(out, "  and %d more, listed by --json\n", count);
}

static void put_counted_ops(Text *out, const cJSON *report) {
    Table table = {.arena = out->arena, .columns = 5};
    table_add_row(&table, (const char *[]){"Op", "Calls", "FLOPs", "Share", "Moved"});
    const cJSON *row = json_get(report, "breakdown")->child;
    for (int i = 0; row && i < COUNTED_ROWS; i++, row = row->next) {
        double flops = json_number(row, "flops");
        const char *cells[] = {
            json_string(row, "name"),
            whole(out, json_number(row, "calls")),
            flops > 0 ? digits(out, row, "flops") : none,
            flops > 0 ? percent(out, flops / json_number(report, "flops_per_step")) : none,
            json_number(row, "bytes") > 0 ? bytes(out, row, "bytes") : none,
        };
        table_add_row(&table, cells);
    }
    put_table(out, &table);
    put_rest(out, row);
}

void render_count(Text *out, const cJSON *report) {
    put_model(out, report);
    put_parameters(out, report);
    put_flops(out, report);
    line(out, "", "%s more are elementwise", digits(out, report, "elementwise_flops"));
    put_memory(out, report);
    line(out, "Moved/step", "%s by %s", bytes(out, report, "bytes_per_step"),
         several(out, json_number(report, "kernels"), "kernel"));
    if (json_string(report, "peak_source"))
        line(out, "Least time", "%s at %s GFLOP/s (%s)", duration(out, report, "min_step_s"),
             plain(out, report, "peak_used_gflops"), json_string(report, "peak_source"));
    put_counted_ops(out, report);
}

static void put_compiled(Text *out, const cJSON *report) {
    line(out, "Compiled", "in %s: %s for %s, %s", duration(out, report, "compile_s"),
         several(out, json_number(report, "kernels"), "kernel"),
         several(out, json_number(report, "threads"), "thread"), json_string(report, "isa"));
    if (strcmp(json_string(report, "gemm"), "openblas") == 0)
        text_put(out, " and OpenBLAS");
    line(out, "Machine", "%s", json_string(json_get(report, "machine"), "cpu"));
}

static void put_timed_ops(Text *out, const cJSON *report) {
    Table table = {.arena = out->arena, .columns = 5};
    table_add_row(&table, (const char *[]){"Top ops", "Calls", "Self time", "Share", "GFLOP/s"});
    const cJSON *row = json_get(report, "breakdown")->child;
    for (int i = 0; row && i < TIMED_ROWS; i++, row = row->next) {
        double seconds = json_number(row, "self_s"), flops = json_number(row, "hardware_flops");
        const char *cells[] = {
            json_string(row, "name"),
            whole(out, json_number(row, "calls")),
            duration(out, row, "self_s"),
            percent(out, seconds / json_number(report, "kernel_time_s")),
            flops > 0 && seconds > 0 ? units_plain(out->arena, flops / seconds / 1e9) : none,
        };
        table_add_row(&table, cells);
    }
    put_table(out, &table);
}

static void put_phases(Text *out, const cJSON *report) {
    const cJSON *phases = json_get(report, "phase_ms");
    line(out, "Phases", "%s", "");
    for (const cJSON *phase = phases->child; phase; phase = phase->next)
        if (cJSON_IsNumber(phase))
            text_printf(out, "%s%s %s", phase == phases->child ? "" : ", ",
                        units_time(out->arena, phase->valuedouble / 1e3), phase->string);
    text_printf(out, " (%s)", several(out, json_number(report, "active_steps"), "profiled step"));
    if (json_string(report, "trace_path"))
        line(out, "Trace", "%s", json_string(report, "trace_path"));
}

static void put_speed(Text *out, const cJSON *report) {
    line(out, "Step time", "%s median, %s IQR (%s of %s)", duration(out, report, "median_step_s"),
         duration(out, report, "iqr_step_s"),
         several(out, cJSON_GetArraySize(json_get(report, "samples_s")), "sample"),
         several(out, json_number(report, "steps_per_sample"), "step"));
    line(out, "Achieved", "%s GFLOP/s", plain(out, report, "achieved_gflops"));
    double tokens = json_number(report, "tokens_per_s");
    if (isfinite(tokens))
        text_printf(out, ", %s tokens/s",
                    tokens < 100 ? units_plain(out->arena, tokens) : whole(out, tokens));
    line(out, "Ceilings", "%s GFLOP/s matmul, %s GFLOP/s FMA",
         plain(out, report, "matmul_peak_gflops"), plain(out, report, "fma_peak_gflops"));
}

static void put_utilisation(Text *out, const cJSON *report) {
    line(out, "MFU", "%s of %s GFLOP/s, from %s", percent(out, json_number(report, "mfu")),
         plain(out, report, "peak_used_gflops"), json_string(report, "peak_source"));
    if (differ(report, "hardware_flops_per_step", "flops_per_step"))
        line(out, "HFU", "%s, with recomputation", percent(out, json_number(report, "hfu")));
}

void render_run(Text *out, const cJSON *report) {
    put_model(out, report);
    put_parameters(out, report);
    put_flops(out, report);
    put_compiled(out, report);
    put_timed_ops(out, report);
    put_phases(out, report);
    put_speed(out, report);
    put_utilisation(out, report);
    text_put(out, "\n");
}

static void put_losses(Text *out, const cJSON *losses) {
    Table table = {.arena = out->arena, .columns = 2};
    table_add_row(&table, (const char *[]){"Step", "Loss"});
    int count = cJSON_GetArraySize(losses), step = 1;
    for (const cJSON *loss = losses->child; loss; loss = loss->next, step++) {
        if (step <= LOSSES_AT_EACH_END || step > count - LOSSES_AT_EACH_END) {
            const char *value = arena_printf(out->arena, "%#.7g", loss->valuedouble);
            table_add_row(&table, (const char *[]){whole(out, step), value});
        } else if (step == LOSSES_AT_EACH_END + 1) {
            table_add_row(&table, (const char *[]){"...", "..."});
        }
    }
    put_table(out, &table);
}

void render_exec(Text *out, const cJSON *report) {
    put_model(out, report);
    line(out, "Ran", "%s on %s", several(out, json_number(report, "steps"), "step"),
         several(out, json_number(report, "threads"), "thread"));
    if (json_string(report, "save_path"))
        line(out, "Saved", "%s in %s", several(out, json_number(report, "saved_tensors"), "tensor"),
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
        text_printf(out, "Wrote %s to %s\n", several(out, json_number(report, "lines"), "line"),
                    json_string(report, "path"));
}
