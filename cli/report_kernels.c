// The parts of a report that name single kernels: all of them, and those that lose most.
#include "cli/report.h"

#include <stdlib.h>

enum { LOSERS = 3 };

typedef struct {
    const KernelRow *kernel;
    double seconds;
} Loss;

static void add_kernel(Arena *arena, cJSON *rows, const KernelRow *kernel) {
    const Range *range = kernel->first;
    const char *scope = range->origin ? range->origin->scope : "";
    cJSON *json = json_append_row(arena, rows, scope);
    json_add_string(json, "name", range->name);
    json_add_string(json, "ops", range->ops);
    json_add_string(json, "scope", scope);
    json_add_string(json, "source", kernel->source);
    json_add_string(json, "shapes", range->shapes);
    json_add_string(json, "phase", phase_name(range->phase));
    json_add_number(json, "calls", (double)kernel->sum.calls);
    json_add_count(arena, json, "flops", kernel->sum.flops);
    json_add_count(arena, json, "hardware_flops", kernel->sum.hardware_flops);
    json_add_count(arena, json, "bytes", kernel->sum.bytes);
    json_add_number(json, "self_s", kernel->sum.seconds);
}

void report_kernels(const Job *job, cJSON *report, const KernelList *kernels) {
    cJSON *rows = cJSON_AddArrayToObject(report, "kernel_list");
    for (int i = 0; i < kernels->count; i++)
        add_kernel(job->arena, rows, &kernels->items[i]);
}

static int greatest_first(const void *left, const void *right) {
    const Loss *a = left, *b = right;
    return (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

static const char *limit_of(const Tally *kernel, const Peak *peak) {
    double compute = (double)kernel->hardware_flops / (peak->gflops * 1e9);
    return (double)kernel->bytes / peak->bandwidth > compute ? "bandwidth" : "compute";
}

static void add_loser(cJSON *rows, Loss loss, const Peak *peak) {
    cJSON *json = json_append_object(rows);
    json_add_string(json, "name", loss.kernel->first->name);
    json_add_string(json, "source", loss.kernel->source);
    json_add_string(json, "shapes", loss.kernel->first->shapes);
    json_add_number(json, "calls", (double)loss.kernel->sum.calls);
    json_add_number(json, "lost_s", loss.seconds);
    json_add_string(json, "limit", limit_of(&loss.kernel->sum, peak));
}

void report_losers(const Job *job, cJSON *report, const KernelList *kernels, const Peak *peak) {
    Loss *losses = ARENA_NEW(job->arena, Loss, kernels->count);
    for (int i = 0; i < kernels->count; i++) {
        const KernelRow *kernel = &kernels->items[i];
        double at_peak = (double)kernel->sum.flops / (peak->gflops * 1e9);
        losses[i] = (Loss){kernel, kernel->sum.seconds - at_peak};
    }
    qsort(losses, (size_t)kernels->count, sizeof *losses, greatest_first);
    cJSON *rows = cJSON_AddArrayToObject(report, "losers");
    for (int i = 0; i < kernels->count && i < LOSERS && losses[i].seconds > 0; i++)
        add_loser(rows, losses[i], peak);
}
