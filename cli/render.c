#include "cli/render.h"

#include <math.h>
#include <string.h>

#include "base/units.h"
#include "cli/figure.h"
#include "report/table.h"

enum { LINE_WIDTH = 100, LOSSES_AT_EACH_END = 5, FEW_SETTINGS = 8 };

static bool differ(const cJSON *report, const char *key, const char *other) {
    return strcmp(json_string(report, key), json_string(report, other)) != 0;
}

// An imported model has dozens of settings, and most say nothing about this run.
static bool is_worth_showing(const cJSON *report, const char *setting) {
    static const char *const sizes[] = {"batch", "seq", "width", "depth", "vocab"};
    for (int i = 0; i < COUNT_OF(sizes); i++)
        if (strcmp(setting, sizes[i]) == 0)
            return true;
    for (const cJSON *name = json_get(report, "changed_settings")->child; name; name = name->next)
        if (strcmp(setting, name->valuestring) == 0)
            return true;
    return !cJSON_GetArrayItem(json_get(report, "shape"), FEW_SETTINGS);
}

static void put_model(Text *out, const cJSON *report) {
    size_t line_start = out->length;
    text_printf(out, "%-*s%s (%s, %s)", FIGURE_LABEL_WIDTH, "Model", json_string(report, "model"),
                json_string(report, "mode"), json_string(report, "dtype"));
    for (const cJSON *setting = json_get(report, "shape")->child; setting;
         setting = setting->next) {
        if (!is_worth_showing(report, setting->string))
            continue;
        const char *word = arena_printf(out->arena, "%s=%s", setting->string, setting->valuestring);
        if (out->length - line_start + strlen(word) < LINE_WIDTH) {
            text_printf(out, " %s", word);
        } else {
            line_start = out->length + 1;
            figure_line(out, "", "%s", word);
        }
    }
}

static void put_parameters(Text *out, const cJSON *report) {
    figure_line(out, "Parameters", "%s", figure_digits(out, report, "parameters"));
    if (differ(report, "trainable_parameters", "parameters"))
        text_printf(out, ", %s trainable", figure_digits(out, report, "trainable_parameters"));
    if (differ(report, "active_parameters", "parameters"))
        text_printf(out, ", %s active", figure_digits(out, report, "active_parameters"));
}

// "18.141 GFLOP = 18.136 conv2d + 0.005 linear"
static void put_scaled_flops(Text *out, const cJSON *report) {
    const cJSON *layers = json_get(report, "layer_flops");
    double flops = json_number(report, "flops_per_step");
    FlopUnit unit = units_of_flops(flops);
    figure_line(out, "FLOPs/step", "%.3f %sFLOP", flops / unit.size, unit.prefix);
    for (const cJSON *layer = layers->child; layer; layer = layer->next)
        text_printf(out, "%s %.3f %s", layer == layers->child ? " =" : " +",
                    json_number(layers, layer->string) / unit.size, layer->string);
}

static void put_flops(Text *out, const cJSON *report) {
    put_scaled_flops(out, report);
    figure_line(out, "", "%s", figure_digits(out, report, "flops_per_step"));
    if (json_number(report, "backward_flops") > 0)
        text_printf(out, " = %s forward + %s backward", figure_digits(out, report, "forward_flops"),
                    figure_digits(out, report, "backward_flops"));
    figure_line(out, "", "%s analytic", figure_digits(out, report, "analytic_flops_per_step"));
    if (json_get(report, "executed_flops_per_step"))
        text_printf(out, ", %s executed", figure_digits(out, report, "executed_flops_per_step"));
    if (differ(report, "hardware_flops_per_step", "flops_per_step"))
        text_printf(out, ", %s with recomputation",
                    figure_digits(out, report, "hardware_flops_per_step"));
}

static void put_attention(Text *out, const cJSON *report) {
    const char *convention = json_string(report, "attention_flops");
    const char *pairs = "the query-key pairs that the mask and window allow";
    if (strcmp(convention, "full") == 0)
        pairs = "every query-key pair, as PaLM and PyTorch count";
    else if (strcmp(convention, "half") == 0)
        pairs = "half of a causal square, as Megatron-LM counts";
    figure_line(out, "Attention", "%s: %s", convention, pairs);
    if (isfinite(json_number(report, "context")))
        text_printf(out, ", with %s",
                    figure_several(out, json_number(report, "context"), "cached token"));
}

static void put_token_rate(Text *out, const cJSON *report) {
    double tokens = json_number(report, "tokens_per_s");
    if (isfinite(tokens))
        text_printf(out, ", %s tokens/s",
                    tokens < 100 ? units_plain(out->arena, tokens) : figure_whole(out, tokens));
}

static void put_given_time(Text *out, const cJSON *report) {
    figure_line(out, "Given time", "%s a step", figure_time(out, report, "step_s"));
    put_token_rate(out, report);
    figure_line(out, "Achieved", "%s on each device",
                units_scaled(out->arena, json_number(report, "achieved_gflops") * 1e9, "FLOP/s"));
    render_utilisation(out, report);
    text_put(out, "\n");
    render_experiment(out, report);
}

void render_count(Text *out, const cJSON *report) {
    bool has_peak = json_string(report, "peak_source");
    bool has_time = isfinite(json_number(report, "step_s"));
    put_model(out, report);
    put_parameters(out, report);
    put_flops(out, report);
    figure_line(out, "", "%s more are elementwise",
                figure_digits(out, report, "elementwise_flops"));
    put_attention(out, report);
    figure_line(out, "Moved/step", "%s by %s", figure_bytes(out, report, "bytes_per_step"),
                figure_several(out, json_number(report, "kernels"), "kernel"));
    render_memory(out, report);
    render_counted_breakdown(out, report);
    if (has_peak)
        render_roofline(out, report);
    if (has_time)
        put_given_time(out, report);
    if (has_peak || has_time)
        text_put(out, "\n");
}

static void put_compiled_for_gpu(Text *out, const cJSON *report) {
    figure_line(
        out, "Compiled", "in %s: %s for %s and cuBLAS", figure_time(out, report, "compile_s"),
        figure_several(out, json_number(report, "kernels"), "kernel"), json_string(report, "isa"));
    figure_line(out, "Machine", "%s", json_string(report, "gpu"));
}

static void put_compiled(Text *out, const cJSON *report) {
    figure_line(out, "Compiled", "in %s: %s for %s, %s", figure_time(out, report, "compile_s"),
                figure_several(out, json_number(report, "kernels"), "kernel"),
                figure_several(out, json_number(report, "threads"), "thread"),
                json_string(report, "isa"));
    if (strcmp(json_string(report, "gemm"), "openblas") == 0)
        text_put(out, " and OpenBLAS");
    figure_line(out, "Machine", "%s", json_string(json_get(report, "machine"), "cpu"));
}

static void put_phases(Text *out, const cJSON *report) {
    const cJSON *phases = json_get(report, "phase_ms");
    figure_line(out, "Phases", "%s", "");
    for (const cJSON *phase = phases->child; phase; phase = phase->next)
        if (cJSON_IsNumber(phase))
            text_printf(out, "%s%s %s", phase == phases->child ? "" : ", ",
                        units_time(out->arena, phase->valuedouble / 1e3), phase->string);
    text_printf(out, " (%s)",
                figure_several(out, json_number(report, "active_steps"), "profiled step"));
    if (json_string(report, "trace_path"))
        figure_line(out, "Trace", "%s", json_string(report, "trace_path"));
}

static void put_conditions(Text *out, const cJSON *report) {
    if (cJSON_IsTrue(json_get(report, "flush_cache")))
        figure_line(out, "", "caches flushed with %s before each step",
                    figure_bytes(out, report, "flush_bytes"));
    if (json_number(report, "input_pool") > 1)
        figure_line(out, "", "%s copies of the inputs in rotation",
                    figure_whole(out, json_number(report, "input_pool")));
}

static void put_speed(Text *out, const cJSON *report) {
    const char *sample = isfinite(json_number(report, "trials")) ? "trial" : "sample";
    figure_line(out, "Step time", "%s median, %s IQR (%s of %s)",
                figure_time(out, report, "median_step_s"), figure_time(out, report, "iqr_step_s"),
                figure_several(out, cJSON_GetArraySize(json_get(report, "samples_s")), sample),
                figure_several(out, json_number(report, "steps_per_sample"), "step"));
    put_conditions(out, report);
    figure_line(out, "Achieved", "%s GFLOP/s", figure_plain(out, report, "achieved_gflops"));
    put_token_rate(out, report);
}

static void put_ceilings(Text *out, const cJSON *report) {
    const char *isa = json_string(report, "isa");
    figure_line(out, "Ceilings", "%s GFLOP/s matmul, %s GFLOP/s FMA",
                figure_plain(out, report, "matmul_peak_gflops"),
                figure_plain(out, report, "fma_peak_gflops"));
    if (isfinite(json_number(report, "bandwidth_bytes_per_s")))
        text_printf(out, ", %s/s from memory", figure_bytes(out, report, "bandwidth_bytes_per_s"));
    if (strcmp(isa, json_string(json_get(report, "machine"), "isa")) != 0)
        figure_line(out, "", "%s GFLOP/s matmul, %s GFLOP/s FMA with %s alone",
                    figure_plain(out, report, "isa_matmul_gflops"),
                    figure_plain(out, report, "isa_fma_gflops"), isa);
}

static void put_gpu_figures(Text *out, const cJSON *report) {
    bool by_cupti = strcmp(json_string(report, "kernel_time_source"), "cupti") == 0;
    figure_line(out, "Kernel time", "%s, %s", figure_time(out, report, "kernel_time_s"),
                by_cupti ? "the sum of CUPTI's durations" : "by events, with the launch gaps");
    figure_line(out, "Ceiling", "%s GFLOP/s cuBLAS matmul",
                figure_plain(out, report, "matmul_peak_gflops"));
}

void render_simulation(Text *out, const cJSON *report) {
    if (cJSON_IsTrue(json_get(report, "simulated")))
        text_put(out, "The GPU is a test double: its times are simulated, not measurements.\n");
}

void render_run(Text *out, const cJSON *report) {
    bool on_gpu = json_string(report, "gpu");
    render_simulation(out, report);
    put_model(out, report);
    put_parameters(out, report);
    put_flops(out, report);
    if (json_get(json_get(report, "layer_flops"), "attention"))
        put_attention(out, report);
    (on_gpu ? put_compiled_for_gpu : put_compiled)(out, report);
    render_timed_breakdown(out, report);
    put_phases(out, report);
    put_speed(out, report);
    (on_gpu ? put_gpu_figures : put_ceilings)(out, report);
    render_utilisation(out, report);
    render_waterfall(out, report);
    render_experiment(out, report);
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
    const char *gpu = json_string(report, "gpu");
    render_simulation(out, report);
    put_model(out, report);
    figure_line(out, "Ran", "%s on %s", figure_several(out, json_number(report, "steps"), "step"),
                gpu ? gpu : figure_several(out, json_number(report, "threads"), "thread"));
    if (json_string(report, "save_path"))
        figure_line(out, "Saved", "%s in %s",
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
