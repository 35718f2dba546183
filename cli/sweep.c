// stepc sweep: `run` at every point of a grid.
#include "cli/sweep.h"

#include <string.h>

#include "cli/cli.h"
#include "cli/colour.h"
#include "cli/commands.h"
#include "cli/interrupt.h"
#include "cli/output.h"
#include "cli/report.h"

enum { MOST_POINTS = 100000 };

// One run. It lives in its job's arena, which is freed before the next begins.
typedef struct {
    Options options;
    Diag diag;
    Job job;
    cJSON *report;
} Point;

// 0 if there are too many.
static long count_points(const Job *sweep) {
    long count = 1;
    for (int i = 0; i < sweep->options->axes.count && count <= MOST_POINTS; i++)
        count *= sweep->options->axes.items[i].values.count;
    if (count <= MOST_POINTS)
        return count;
    diag_error(sweep->diag, "the grid has more than %d points", MOST_POINTS);
    return 0;
}

// The last axis changes fastest, as in nested loops.
static int value_index(const Options *options, long point, int axis) {
    for (int later = options->axes.count - 1; later > axis; later--)
        point /= options->axes.items[later].values.count;
    return (int)(point % options->axes.items[axis].values.count);
}

// What reads as JSON keeps its type, and a whole number all its digits.
static cJSON *value_json(const char *text) {
    if (text[0] != '0' && !text[strspn(text, "0123456789")])
        return cJSON_CreateRaw(text);
    cJSON *json = cJSON_ParseWithOpts(text, NULL, true);
    return json ? json : cJSON_CreateString(text);
}

static cJSON *coordinates_of(const Options *options, long index) {
    cJSON *coordinates = cJSON_CreateObject();
    for (int i = 0; i < options->axes.count; i++) {
        const Axis *axis = &options->axes.items[i];
        const char *value = axis->values.items[value_index(options, index, i)];
        cJSON_AddItemToObject(coordinates, axis->name, value_json(value));
    }
    return coordinates;
}

static Point *start_point(const Options *options, long index) {
    Arena *arena = arena_create();
    Point *point = ARENA_NEW(arena, Point, 1);
    *point = (Point){.options = *options, .diag.message.arena = arena};
    point->options.defines = (DefineList){0};
    for (int i = 0; i < options->defines.count; i++)
        LIST_PUSH(arena, &point->options.defines, options->defines.items[i]);
    for (int i = 0; i < options->axes.count; i++)
        option_set_axis(arena, &options->axes.items[i], value_index(options, index, i),
                        &point->options, &point->diag);
    point->job = job_start(arena, &point->options, &point->diag);
    return point;
}

static void run_point(void *context) {
    Point *point = context;
    point->report = command_run(&point->job);
}

// The error is printed whole, and the report keeps its first line.
static cJSON *report_failure(const Point *point) {
    colour_print(text_string(&point->diag.message));
    cJSON *report = cJSON_CreateObject();
    json_add_string(report, "error", diag_summary(&point->diag));
    return report;
}

static cJSON *finish_point(Point *point) {
    job_finish(&point->job);
    cJSON *report = point->report ? point->report : report_failure(point);
    arena_destroy(point->job.arena);
    return report;
}

// NULL after Ctrl-C.
static cJSON *visit_point(const Job *sweep, long index, long count) {
    Point *point = start_point(sweep->options, index);
    cJSON *coordinates = coordinates_of(sweep->options, index);
    progress_bar(point->job.progress, index, count,
                 sweep_point_label(point->job.arena, coordinates));
    if (!interrupt_call(run_point, point)) {
        progress_clear(point->job.progress);
        cJSON_Delete(coordinates);
        return NULL;
    }
    cJSON *report = finish_point(point);
    cJSON_AddItemToObject(report, "point", coordinates);
    return report;
}

static cJSON *visit_points(Job *job, long count) {
    cJSON *runs = cJSON_CreateArray();
    interrupt_catch();
    for (long i = 0; i < count && job->status != STATUS_INTERRUPTED; i++) {
        cJSON *run = visit_point(job, i, count);
        if (!run)
            job->status = STATUS_INTERRUPTED;
        else if (json_get(run, "error"))
            job->status = STATUS_FAILED;
        cJSON_AddItemToArray(runs, run);
    }
    if (interrupt_release())
        job->status = STATUS_INTERRUPTED;
    return runs;
}

static bool any_simulated(const cJSON *runs) {
    for (const cJSON *run = runs->child; run; run = run->next)
        if (cJSON_IsTrue(json_get(run, "simulated")))
            return true;
    return false;
}

static cJSON *make_report(const Job *job, cJSON *runs) {
    cJSON *report = cJSON_CreateObject();
    json_add_number(report, "schema", REPORT_SCHEMA);
    cJSON *axes = cJSON_AddArrayToObject(report, "axes");
    for (int i = 0; i < job->options->axes.count; i++)
        cJSON_AddItemToArray(axes, cJSON_CreateString(job->options->axes.items[i].name));
    cJSON_AddBoolToObject(report, "interrupted", job->status == STATUS_INTERRUPTED);
    cJSON_AddBoolToObject(report, "simulated", any_simulated(runs));
    cJSON_AddItemToObject(report, "runs", runs);
    return report;
}

static void save_csv(Job *job, const cJSON *report) {
    Text csv = {.arena = job->arena};
    sweep_csv(&csv, report);
    if (!output_text(job->options->csv, &csv, job->diag) && job->status == STATUS_DONE)
        job->status = STATUS_FAILED;
}

cJSON *command_sweep(Job *job) {
    const char *csv = job->options->csv;
    long count = count_points(job);
    if (!count || (csv && !output_check(job->arena, csv, job->diag)))
        return NULL;
    cJSON *report = make_report(job, visit_points(job, count));
    if (csv)
        save_csv(job, report);
    return report;
}
