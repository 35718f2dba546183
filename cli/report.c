#include "cli/report.h"

#include <math.h>

#include "cli/target.h"

static void add_settings(cJSON *report, const Model *model) {
    cJSON *shape = cJSON_AddObjectToObject(report, "shape");
    cJSON *changed = cJSON_AddArrayToObject(report, "changed_settings");
    for (int i = 0; i < model->settings.count; i++) {
        const Setting *setting = &model->settings.items[i];
        cJSON_AddRawToObject(shape, setting->name, setting->json);
        if (setting->changed)
            cJSON_AddItemToArray(changed, cJSON_CreateString(setting->name));
    }
}

cJSON *report_create(const Model *model) {
    cJSON *report = cJSON_CreateObject();
    json_add_number(report, "schema", REPORT_SCHEMA);
    json_add_string(report, "model", model->name);
    json_add_string(report, "mode", model->graph->training ? "train" : "infer");
    json_add_string(report, "dtype", "fp32"); // until the counts or the engine say otherwise
    add_settings(report, model);
    json_add_strings(report, "notes", model->notes.items, model->notes.count);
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

void report_counts(const Job *job, cJSON *report, const Compilation *compilation) {
    Arena *arena = job->arena;
    const Model *model = &compilation->model;
    const Plan *plan = &compilation->plan;
    cJSON_ReplaceItemInObject(report, "dtype", cJSON_CreateString(job->options->dtype));
    json_add_count(arena, report, "parameters", plan->totals.parameters);
    json_add_count(arena, report, "trainable_parameters", plan->totals.trainable_parameters);
    json_add_count(arena, report, "active_parameters", plan->totals.active_parameters);
    json_add_string(report, "attention_flops", job->options->attention_flops);
    add_flops(arena, report, model, &plan->totals);
    json_add_count(arena, report, "bytes_per_step", plan->bytes_per_step);
    json_add_count_or_null(arena, report, "tokens_per_step", model->tokens_per_step);
    json_add_number(report, "kernels", plan->ranges.count);
}

void report_engine(const Job *job, cJSON *report, const Engine *engine) {
    const Graph *graph = engine->compilation.plan.graph;
    bool has_adamw = graph->training && graph->optimizer.kind == OPTIMIZER_ADAMW;
    json_add_count(job->arena, report, "seed", job->options->seed);
    cJSON_ReplaceItemInObject(report, "dtype", cJSON_CreateString(job->options->dtype));
    json_add_string(report, "target", job->options->target);
    cJSON_AddBoolToObject(report, "simulated", engine->simulated);
    json_add_string(report, "isa", engine->arch);
    engine->target->report_code(job, report, engine);
    json_add_string(report, "adamw", has_adamw ? job->options->adamw : NULL);
    cJSON_AddBoolToObject(report, "fuse", !job->options->no_fuse);
    json_add_number(report, "compile_s", engine->compile_seconds);
}

static const char *experiment_name(Arena *arena, const cJSON *report, const Model *model) {
    Text name = {.arena = arena};
    text_printf(&name, "%s %s %s", model->name, json_string(report, "mode"),
                json_string(report, "dtype"));
    for (int i = 0; i < model->settings.count; i++) {
        const Setting *setting = &model->settings.items[i];
        if (setting->changed)
            text_printf(&name, " %s=%s", setting->name, setting->json);
    }
    return text_string(&name);
}

void report_experiment(const Job *job, cJSON *report, const Model *model, Venue venue) {
    cJSON *experiment = cJSON_AddObjectToObject(report, "experiment");
    json_add_string(experiment, "name", experiment_name(job->arena, report, model));
    json_add_string(experiment, "metric", "tflop/s");
    json_add_number(experiment, "target", json_number(report, "peak_used_gflops") / 1e3);
    json_add_number(experiment, "actual", json_number(report, "achieved_gflops") / 1e3);
    json_add_number(experiment, "percent_of_target", 100 * json_number(report, "mfu"));
    json_add_string(experiment, "dtype", job->options->dtype);
    json_add_string(experiment, "device", venue.device);
    json_add_string(experiment, "arch", venue.arch);
    cJSON_AddBoolToObject(experiment, "is_model", json_number(report, "parameters") > 0);
    cJSON_AddBoolToObject(experiment, "is_compiled", venue.compiled);
}

static void add_ceilings(cJSON *report, const Ceilings *ceilings) {
    json_add_number(report, "matmul_peak_gflops", stats_greatest(*peak_fastest_matmul(ceilings)));
    cJSON *paths = cJSON_AddObjectToObject(report, "matmul_gflops");
    json_add_number(paths, "native", stats_greatest(ceilings->native));
    json_add_number(paths, "openblas",
                    ceilings->blas_kernel ? stats_greatest(ceilings->openblas) : NAN);
    json_add_number(report, "fma_peak_gflops", stats_greatest(ceilings->fma));
}

void report_machine(const Job *job, cJSON *report, const Ceilings *ceilings) {
    const Machine *machine = &job->machine;
    add_ceilings(report, ceilings);
    cJSON *json = cJSON_AddObjectToObject(report, "machine");
    json_add_string(json, "cpu", machine->cpu);
    json_add_string(json, "isa", ceilings->isa);
    json_add_number(json, "cores", machine->cores);
    json_add_number(json, "l2_bytes", machine->cache_bytes ? (double)machine->cache_bytes : NAN);
    json_add_number(json, "l3_bytes",
                    machine->last_cache_bytes ? (double)machine->last_cache_bytes : NAN);
    json_add_number(json, "memory_bytes", (double)machine->memory_bytes);
    json_add_string(json, "system", machine->system);
    json_add_string(json, "stepc", STEPC_VERSION);
    json_add_string(json, "openblas", ceilings->blas_version);
    json_add_string(json, "openblas_kernel", ceilings->blas_kernel);
}

void report_warnings(const Job *job, cJSON *report) {
    json_add_strings(report, "warnings", job->diag->warnings.items, job->diag->warnings.count);
}

cJSON *report_unless_failed(const Job *job, cJSON *report) {
    if (!job->diag->failed)
        return report;
    cJSON_Delete(report);
    return NULL;
}
