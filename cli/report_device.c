// The parts of a report that are about one device: its data, its memory, its roofline and its
// rates.
#include "cli/report.h"

#include <math.h>

#include "cli/roofline.h"

cJSON *report_device(const Device *device) {
    cJSON *json = cJSON_CreateObject();
    json_add_string(json, "id", device->id);
    json_add_string(json, "name", device_name(device));
    json_add_strings(json, "driver_names", device->driver_names.items, device->driver_names.count);
    json_add_string(json, "arch", device->arch);
    cJSON *peaks = cJSON_AddObjectToObject(json, "dense_tflops");
    for (int i = 0; i < device->peaks.count; i++)
        json_add_number(peaks, device->peaks.items[i].dtype, device->peaks.items[i].tflops);
    json_add_number(json, "mem_bandwidth_bytes_per_s", device->bandwidth);
    json_add_number(json, "memory_bytes", device->memory_bytes);
    json_add_number(json, "l2_bytes", device->l2_bytes);
    json_add_string(json, "notes", device->notes);
    json_add_strings(json, "sources", device->sources.items, device->sources.count);
    return json;
}

static void add_memory(Arena *arena, cJSON *report, const Share *share) {
    const MemoryUse *use = &share->memory;
    cJSON *memory = cJSON_AddObjectToObject(report, "memory");
    json_add_count(arena, memory, "parameters", use->parameters);
    json_add_count(arena, memory, "gradients", use->gradients);
    json_add_count(arena, memory, "optimizer", use->optimizer);
    json_add_count(arena, memory, "activations", use->activations);
    json_add_count_or_null(arena, memory, "kv_cache", share->cache_bytes);
    json_add_count(arena, memory, "total", compile_total_memory(use) + share->cache_bytes);
}

void report_share(const Job *job, cJSON *report, const Share *share) {
    json_add_number(report, "devices", (double)share->devices);
    json_add_count_or_null(job->arena, report, "micro_batch", (Count)share->micro_batch);
    json_add_number(report, "passes_per_step", share->passes);
    add_memory(job->arena, report, share);
    json_add_strings(report, "assumptions", share->assumptions.items, share->assumptions.count);
}

static cJSON *roofline_rows(const Roofline *roofline) {
    cJSON *rows = cJSON_CreateArray();
    for (int i = 0; i < roofline->ops.count; i++) {
        const RooflineGroup *op = &roofline->ops.items[i];
        cJSON *row = json_append_object(rows);
        json_add_string(row, "name", op->name);
        json_add_number(row, "flops", round(op->flops));
        json_add_number(row, "bytes", round(op->bytes));
        json_add_number(row, "min_s", op->seconds);
        json_add_string(row, "bound", roofline_bound(op));
    }
    return rows;
}

void report_peak(const Job *job, cJSON *report, const Share *share, const Peak *peak) {
    Roofline roofline = roofline_create(job->arena, share, peak);
    bool both_roofs = isfinite(peak->bandwidth);
    cJSON_AddItemToObject(report, "device",
                          peak->device ? report_device(peak->device) : cJSON_CreateNull());
    json_add_number(report, "peak_used_gflops", peak->gflops);
    json_add_string(report, "peak_source", peak->source);
    json_add_number(report, "peak_bytes_per_s", peak->bandwidth);
    json_add_number(report, "device_bytes_per_step", round(roofline.step.bytes));
    json_add_number(report, "min_step_s", peak->source ? roofline.step.seconds : NAN);
    json_add_string(report, "bound", both_roofs ? roofline_bound(&roofline.step) : NULL);
    cJSON_AddItemToObject(report, "roofline",
                          both_roofs ? roofline_rows(&roofline) : cJSON_CreateNull());
}

void report_rates(cJSON *report, double seconds) {
    double peak = json_number(report, "peak_used_gflops");
    double device_seconds = seconds * json_number(report, "devices");
    double achieved = json_number(report, "flops_per_step") / device_seconds / 1e9;
    double hardware = json_number(report, "hardware_flops_per_step") / device_seconds / 1e9;
    double traffic = json_number(report, "device_bytes_per_step") / seconds;
    json_add_number(report, "achieved_gflops", achieved);
    json_add_number(report, "mfu", achieved / peak);
    json_add_number(report, "hfu", hardware / peak);
    json_add_number(report, "mbu", traffic / json_number(report, "peak_bytes_per_s"));
    json_add_number(report, "tokens_per_s", json_number(report, "tokens_per_step") / seconds);
}
