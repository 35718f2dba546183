#include "cli/report.h"

#include <math.h>

enum { SCHEMA = 1 };

static const char dtype[] = "fp32";

cJSON *report_create(const Model *model) {
    cJSON *report = cJSON_CreateObject();
    json_add_number(report, "schema", SCHEMA);
    json_add_string(report, "model", model->name);
    json_add_string(report, "mode", model->graph->training ? "train" : "infer");
    json_add_string(report, "dtype", dtype);
    cJSON *shape = cJSON_AddObjectToObject(report, "shape");
    for (int i = 0; i < model->settings.count; i++)
        cJSON_AddRawToObject(shape, model->settings.items[i].name, model->settings.items[i].json);
    return report;
}

static void add_flops(Arena *arena, cJSON *report, const Model *model, const Totals *totals) {
    Count flops = totals->forward_flops + totals->backward_flops;
    json_add_count(arena, report, "flops_per_step", flops);
    json_add_count(arena, report, "forward_flops", totals->forward_flops);
    json_add_count(arena, report, "backward_flops", totals->backward_flops);
    json_add_count(arena, report, "hardware_flops_per_step", flops + totals->recomputed_flops);
    json_add_count(arena, report, "analytic_flops_per_step",
                   model->linear_products * (model->graph->training ? 6 : 2));
    json_add_count(arena, report, "elementwise_flops", totals->elementwise_flops);
}

static void add_memory(Arena *arena, cJSON *report, const Plan *plan) {
    cJSON *memory = cJSON_AddObjectToObject(report, "memory");
    json_add_count(arena, memory, "parameters", plan->memory.parameters);
    json_add_count(arena, memory, "gradients", plan->memory.gradients);
    json_add_count(arena, memory, "optimizer", plan->memory.optimizer);
    json_add_count(arena, memory, "activations", plan->memory.activations);
    cJSON_AddNullToObject(memory, "kv_cache");
    json_add_count(arena, memory, "total", compile_total_memory(plan));
}

void report_counts(const Job *job, cJSON *report, const Compilation *compilation) {
    Arena *arena = job->arena;
    const Model *model = &compilation->model;
    const Plan *plan = &compilation->plan;
    json_add_count(arena, report, "parameters", plan->totals.parameters);
    json_add_count(arena, report, "trainable_parameters", plan->totals.trainable_parameters);
    json_add_count(arena, report, "active_parameters", plan->totals.active_parameters);
    json_add_string(report, "attention_flops", job->options->attention_flops);
    add_flops(arena, report, model, &plan->totals);
    json_add_count(arena, report, "bytes_per_step", plan->bytes_per_step);
    if (model->tokens_per_step > 0)
        json_add_count(arena, report, "tokens_per_step", model->tokens_per_step);
    else
        cJSON_AddNullToObject(report, "tokens_per_step");
    json_add_number(report, "kernels", plan->ranges.count);
    add_memory(arena, report, plan);
}

Peak report_given_peak(const Job *job) {
    double gflops = job->options->peak_gflops;
    return gflops > 0 ? (Peak){gflops, "--peak-gflops"} : (Peak){NAN, NULL};
}

// No memory bandwidth is known, so the roofline has only its compute roof.
void report_peak(cJSON *report, Peak peak) {
    json_add_number(report, "peak_used_gflops", peak.gflops);
    json_add_string(report, "peak_source", peak.source);
    json_add_number(report, "min_step_s",
                    json_number(report, "hardware_flops_per_step") / (peak.gflops * 1e9));
}

void report_engine(const Job *job, cJSON *report, const Engine *engine) {
    const Graph *graph = engine->compilation.plan.graph;
    bool has_adamw = graph->training && graph->optimizer.kind == OPTIMIZER_ADAMW;
    json_add_count(job->arena, report, "seed", job->options->seed);
    json_add_number(report, "threads", engine->target.threads);
    json_add_string(report, "isa", engine->isa->name);
    json_add_string(report, "gemm", job->options->gemm);
    json_add_string(report, "adamw", has_adamw ? job->options->adamw : NULL);
    cJSON_AddBoolToObject(report, "fuse", !job->options->no_fuse);
    json_add_number(report, "compile_s", engine->compile_seconds);
}

void report_rates(cJSON *report, double seconds) {
    double peak = json_number(report, "peak_used_gflops");
    double achieved = json_number(report, "flops_per_step") / seconds / 1e9;
    double hardware = json_number(report, "hardware_flops_per_step") / seconds / 1e9;
    json_add_number(report, "achieved_gflops", achieved);
    json_add_number(report, "mfu", achieved / peak);
    json_add_number(report, "hfu", hardware / peak);
    cJSON_AddNullToObject(report, "mbu");
    json_add_number(report, "tokens_per_s", json_number(report, "tokens_per_step") / seconds);
}

static const char *experiment_name(Arena *arena, const cJSON *report, const Model *model) {
    Text name = {.arena = arena};
    text_printf(&name, "%s %s %s", model->name, json_string(report, "mode"), dtype);
    for (int i = 0; i < model->settings.count; i++) {
        const Setting *setting = &model->settings.items[i];
        if (setting->changed)
            text_printf(&name, " %s=%s", setting->name, setting->json);
    }
    return text_string(&name);
}

void report_experiment(const Job *job, cJSON *report, const Engine *engine) {
    const Model *model = &engine->compilation.model;
    cJSON *experiment = cJSON_AddObjectToObject(report, "experiment");
    json_add_string(experiment, "name", experiment_name(job->arena, report, model));
    json_add_string(experiment, "metric", "tflop/s");
    json_add_number(experiment, "target", json_number(report, "peak_used_gflops") / 1e3);
    json_add_number(experiment, "actual", json_number(report, "achieved_gflops") / 1e3);
    json_add_string(experiment, "dtype", dtype);
    json_add_string(experiment, "device", job->machine.cpu);
    json_add_string(experiment, "arch", engine->isa->name);
    cJSON_AddBoolToObject(experiment, "is_model", json_number(report, "parameters") > 0);
    cJSON_AddTrueToObject(experiment, "is_compiled");
}

void report_warnings(const Job *job, cJSON *report) {
    cJSON *warnings = cJSON_AddArrayToObject(report, "warnings");
    for (int i = 0; i < job->warnings.count; i++)
        cJSON_AddItemToArray(warnings, cJSON_CreateString(job->warnings.items[i]));
}
