// The parts of a report that say how a step was timed, how sure that is, and where the time went.
#include "cli/report.h"

#include <math.h>

#include "analysis/waterfall.h"

static void add_samples(cJSON *report, const char *key, const Samples *samples) {
    cJSON_AddItemToObject(report, key, cJSON_CreateDoubleArray(samples->items, samples->count));
}

static void add_method(cJSON *report, const Measurement *measurement,
                       const Conditions *conditions) {
    bool fixed = measurement->protocol.trials > 0, flushed = conditions->flush_bytes > 0;
    json_add_string(report, "timing_method", fixed ? "fixed" : "blocked_autorange");
    json_add_number(report, "warmup", fixed ? (double)measurement->protocol.warmup : NAN);
    json_add_number(report, "iterations", fixed ? (double)measurement->protocol.iterations : NAN);
    json_add_number(report, "trials", fixed ? (double)measurement->protocol.trials : NAN);
    json_add_number(report, "steps_per_sample", (double)measurement->steps_per_sample);
    cJSON_AddBoolToObject(report, "flush_cache", flushed);
    json_add_number(report, "flush_bytes", flushed ? (double)conditions->flush_bytes : NAN);
    json_add_number(report, "input_pool", (double)conditions->input_copies);
}

void report_timing(cJSON *report, const Measurement *measurement) {
    add_method(report, measurement, &measurement->conditions);
    json_add_number(report, "median_step_s", measurement->step.median);
    json_add_number(report, "iqr_step_s", stats_iqr(&measurement->step));
    add_samples(report, "samples_s", &measurement->samples);
    add_samples(report, "round_medians_s", &measurement->round_medians);
    add_samples(report, "ceiling_samples_gflops", peak_fastest_matmul(&measurement->ceilings));
    json_add_number(report, "profile_overhead", measurement->profile_overhead);
}

void report_waterfall(Arena *arena, cJSON *report, const Plan *plan,
                      const Measurement *measurement) {
    Waterfall waterfall =
        waterfall_create(arena, plan, &measurement->interleaved,
                         json_number(report, "peak_used_gflops"), measurement->step.median);
    cJSON *parts = cJSON_AddArrayToObject(report, "waterfall");
    for (WaterfallPart part = 0; part < WATERFALL_PARTS; part++) {
        cJSON *json = json_append_object(parts);
        json_add_string(json, "name", waterfall_name(part));
        json_add_number(json, "seconds", waterfall.seconds[part]);
    }
    json_add_number(report, "waterfall_steps", measurement->interleaved.steps.count);
}
