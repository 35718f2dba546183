// The breakdown's part of a report: its rows, and how they were asked for.
#include "cli/report.h"

#include <math.h>
#include <string.h>

#include "base/map.h"

static GroupBy grouping_named(const char *word) {
    static const char *const words[] = {[GROUP_BY_OP] = "op",
                                        [GROUP_BY_SHAPE] = "shape",
                                        [GROUP_BY_MODULE] = "module",
                                        [GROUP_BY_LINE] = "line"};
    for (int by = 0; by < COUNT_OF(words); by++)
        if (strcmp(words[by], word) == 0)
            return (GroupBy)by;
    return GROUP_BY_OP;
}

static void add_tallies(Arena *arena, cJSON *json, const BreakdownRow *row) {
    json_add_number(json, "calls", (double)row->self.calls);
    json_add_count(arena, json, "flops", row->self.flops);
    json_add_count(arena, json, "hardware_flops", row->self.hardware_flops);
    json_add_count(arena, json, "bytes", row->self.bytes);
    json_add_number(json, "self_s", row->self.seconds);
    json_add_number(json, "total_calls", (double)row->total.calls);
    json_add_count(arena, json, "total_flops", row->total.flops);
    json_add_count(arena, json, "total_bytes", row->total.bytes);
    json_add_number(json, "total_s", row->total.seconds);
}

static void add_row(Arena *arena, cJSON *rows, const BreakdownRow *row) {
    cJSON *json = json_append_row(arena, rows, row->name);
    const ModuleNode *module = row->module;
    json_add_string(json, "name", row->name);
    json_add_string(json, "label", module ? module->label : NULL);
    json_add_number(json, "depth", module ? (double)module->depth : NAN);
    json_add_number(json, "repeats", module ? (double)module->repeats : NAN);
    add_tallies(arena, json, row);
    json_add_strings(json, "layers", row->layers.items, row->layers.count);
    json_add_strings(json, "shapes", row->shapes.items, row->shapes.count);
    json_add_strings(json, "sources", row->sources.items, row->sources.count);
}

// The FLOPs of each kind of layer with its gradients, whatever the grouping.
static void add_layer_flops(Arena *arena, cJSON *report, const Plan *plan) {
    Map flops_of = {.arena = arena};
    Strings layers = {0};
    for (int i = 0; i < plan->ranges.count; i++) {
        const Range *range = &plan->ranges.items[i];
        if (range->recomputed || range->cost.flops == 0)
            continue;
        const char *layer = range->origin ? range->origin->layer : range->name;
        if (!map_get(&flops_of, layer)) {
            map_put(&flops_of, layer, ARENA_NEW(arena, Count, 1));
            LIST_PUSH(arena, &layers, layer);
        }
        *(Count *)map_get(&flops_of, layer) += range->cost.flops;
    }
    cJSON *json = cJSON_AddObjectToObject(report, "layer_flops");
    for (int i = 0; i < layers.count; i++)
        json_add_count(arena, json, layers.items[i], *(Count *)map_get(&flops_of, layers.items[i]));
}

void report_breakdown(const Job *job, cJSON *report, const Plan *plan, const Profile *profile) {
    const Options *options = job->options;
    GroupBy by = grouping_named(options->group_by);
    Breakdown breakdown = breakdown_create(job->arena, plan, profile, by);
    const char *sort_by = options->sort_by;
    if (!sort_by && by != GROUP_BY_MODULE) // modules have an order of their own: the tree's
        sort_by = "flops";
    if (sort_by)
        breakdown_sort(&breakdown, sort_by);

    add_layer_flops(job->arena, report, plan);
    json_add_string(report, "group_by", options->group_by);
    json_add_string(report, "sort_by", sort_by);
    json_add_number(report, "row_limit", options->row_limit < 0 ? NAN : (double)options->row_limit);
    cJSON *rows = cJSON_AddArrayToObject(report, "breakdown");
    for (int i = 0; i < breakdown.count; i++)
        add_row(job->arena, rows, &breakdown.items[i]);
}
