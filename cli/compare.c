// stepc compare: a verdict on two reports, or on each point that two sweeps share.
#include "cli/compare.h"

#include <math.h>
#include <string.h>

#include "cli/cli.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/sweep.h"

// In rising order of concern: the verdict on a sweep is the last that any point got.
typedef enum { VERDICT_SAME, VERDICT_FASTER, VERDICT_UNSURE, VERDICT_SLOWER } Verdict;

static const char *const verdict_names[] = {"same", "faster", "cannot tell", "slower"};

typedef struct {
    const char *name;
    const char *group, *key; // where a report has it; `group` is NULL at the top
    const char *kernel_key;  // NULL if kernels have no share in it
    bool more_is_better;
    Change (*estimate)(Arena *arena, Pair pair); // NULL for a count, which is exact
} Metric;

static const Metric metrics[] = {
    {"time", NULL, "median_step_s", "self_s", false, compare_time},
    {"mfu", NULL, "mfu", "self_s", true, compare_mfu},
    {"flops", NULL, "flops_per_step", "flops", false, NULL},
    {"memory", "memory", "total", NULL, false, NULL},
};

typedef struct {
    Job *job;
    const Metric *metric;
    cJSON *results;
    Verdict verdict;
} Comparison;

static bool is_sweep(const cJSON *report) {
    return json_get(report, "runs");
}

static bool is_count(const cJSON *report) {
    return !is_sweep(report) && !json_get(report, "median_step_s");
}

static const Metric *choose_metric(const Options *options, Pair reports) {
    const char *usual = is_count(reports.old) && is_count(reports.new) ? "flops" : "time";
    const Metric *metric = metrics;
    while (strcmp(metric->name, options->metric ? options->metric : usual) != 0)
        metric++;
    return metric;
}

static const cJSON *holder_of(const Metric *metric, const cJSON *report) {
    return metric->group ? json_get(report, metric->group) : report;
}

static bool check_figure(const Comparison *comparison, const cJSON *report, const char *path) {
    const Metric *metric = comparison->metric;
    Diag *diag = comparison->job->diag;
    if (metric->estimate && is_count(report)) {
        diag_error(diag, "%s is a count, which has no measured %s", path, metric->name);
        diag_note(diag, "compare counts with --metric flops or --metric memory");
        return false;
    }
    double figure = json_number(holder_of(metric, report), metric->key);
    bool usable =
        metric->estimate ? figure > 0 && json_number(report, "median_step_s") > 0 : figure >= 0;
    return (usable && isfinite(figure)) ||
           diag_error(diag, "%s has no %s to compare", path, metric->name);
}

// Counts that differ do so even where their doubles are equal.
static Change count_change(Pair holders, const char *key) {
    double old = json_number(holders.old, key), new = json_number(holders.new, key);
    double change = old == new ? 0 : log1p((new - old) / old);
    const char *old_digits = json_string(holders.old, key),
               *new_digits = json_string(holders.new, key);
    if (old == new &&old_digits && new_digits &&strcmp(old_digits, new_digits) != 0) {
        long longer = (long)strlen(new_digits) - (long)strlen(old_digits);
        change = copysign(1 / old, (double)(longer ? longer : strcmp(new_digits, old_digits)));
    }
    return (Change){change, change, change, NAN};
}

// A change must be both beyond doubt and beyond the threshold. Sameness must be nearly certain too.
static Verdict judge(const Metric *metric, Change change, double threshold) {
    double estimate = expm1(change.estimate), low = expm1(change.low), high = expm1(change.high);
    double slack = threshold * (1 + 1e-12); // for the rounding of a change of exactly the threshold
    if (low > 0 && estimate > slack)
        return metric->more_is_better ? VERDICT_FASTER : VERDICT_SLOWER;
    if (high < 0 && estimate < -slack)
        return metric->more_is_better ? VERDICT_SLOWER : VERDICT_FASTER;
    bool narrow = low >= -2 * slack && high <= 2 * slack;
    return fabs(estimate) <= slack && narrow ? VERDICT_SAME : VERDICT_UNSURE;
}

static void add_change(cJSON *result, Change change) {
    double ends[] = {expm1(change.low), expm1(change.high)};
    json_add_number(result, "change", expm1(change.estimate));
    cJSON_AddItemToObject(result, "interval", cJSON_CreateDoubleArray(ends, COUNT_OF(ends)));
    json_add_number(result, "ceiling_change", expm1(change.drift));
}

static cJSON *list_kernels(const Comparison *comparison, Pair pair, Change change) {
    const char *key = comparison->metric->kernel_key;
    double scale = isnan(change.drift) ? 1 : exp(-change.drift);
    return key ? compare_kernels(comparison->job->arena, pair, key, scale) : cJSON_CreateArray();
}

static void add_copy(cJSON *result, const char *key, const cJSON *value) {
    cJSON_AddItemToObject(result, key, value ? cJSON_Duplicate(value, true) : cJSON_CreateNull());
}

static void add_verdict(Comparison *comparison, cJSON *result, Verdict verdict) {
    json_add_string(result, "verdict", verdict_names[verdict]);
    if (verdict > comparison->verdict)
        comparison->verdict = verdict;
}

static bool compare_pair(Comparison *comparison, Pair pair) {
    Job *job = comparison->job;
    const Metric *metric = comparison->metric;
    const char *const *paths = job->options->reports.items;
    if (!check_figure(comparison, pair.old, paths[0]) ||
        !check_figure(comparison, pair.new, paths[1]))
        return false;
    compare_warn(job, pair);
    Pair holders = {holder_of(metric, pair.old), holder_of(metric, pair.new)};
    Change change =
        metric->estimate ? metric->estimate(job->arena, pair) : count_change(holders, metric->key);

    cJSON *result = json_append_object(comparison->results);
    add_copy(result, "point", json_get(pair.new, "point"));
    add_verdict(comparison, result, judge(metric, change, job->options->threshold));
    add_copy(result, "old", json_get(holders.old, metric->key));
    add_copy(result, "new", json_get(holders.new, metric->key));
    add_change(result, change);
    cJSON_AddItemToObject(result, "kernels", list_kernels(comparison, pair, change));
    return true;
}

// The run of `sweep` at the point of `run`, or NULL if there is none or it failed.
static const cJSON *find_partner(const cJSON *sweep, const cJSON *run) {
    for (const cJSON *other = json_get(sweep, "runs")->child; other; other = other->next)
        if (!compare_differs((Pair){run, other}, "point") && !json_get(other, "error"))
            return other;
    return NULL;
}

static void warn_of_strays(Job *job, const cJSON *sweep, const cJSON *other, const char *path) {
    for (const cJSON *run = json_get(sweep, "runs")->child; run; run = run->next)
        if (!json_get(run, "error") && !find_partner(other, run))
            diag_warn(job->diag, "%s is not compared: it failed or is missing in %s",
                      sweep_point_label(job->arena, json_get(run, "point")), path);
}

static bool compare_sweeps(Comparison *comparison, Pair sweeps) {
    Job *job = comparison->job;
    const char *const *paths = job->options->reports.items;
    for (const cJSON *new = json_get(sweeps.new, "runs")->child; new; new = new->next) {
        const cJSON *old = json_get(new, "error") ? NULL : find_partner(sweeps.old, new);
        if (old && !compare_pair(comparison, (Pair){old, new}))
            return false;
    }
    if (!comparison->results->child)
        return diag_error(job->diag, "%s and %s share no finished point", paths[0], paths[1]);
    warn_of_strays(job, sweeps.old, sweeps.new, paths[1]);
    warn_of_strays(job, sweeps.new, sweeps.old, paths[0]);
    return true;
}

static bool compare_reports(Comparison *comparison, Pair reports) {
    const char *const *paths = comparison->job->options->reports.items;
    bool old_sweeps = is_sweep(reports.old);
    if (old_sweeps != is_sweep(reports.new))
        return diag_error(comparison->job->diag, "%s is a sweep and %s is not", paths[!old_sweeps],
                          paths[old_sweeps]);
    return old_sweeps ? compare_sweeps(comparison, reports) : compare_pair(comparison, reports);
}

static cJSON *make_report(Job *job, Pair reports) {
    Comparison comparison = {job, choose_metric(job->options, reports), cJSON_CreateArray(),
                             VERDICT_SAME};
    if (!compare_reports(&comparison, reports)) {
        cJSON_Delete(comparison.results);
        return NULL;
    }
    cJSON *report = cJSON_CreateObject();
    json_add_number(report, "schema", REPORT_SCHEMA);
    json_add_string(report, "metric", comparison.metric->name);
    json_add_number(report, "threshold", job->options->threshold);
    json_add_string(report, "verdict", verdict_names[comparison.verdict]);
    cJSON_AddItemToObject(report, "comparisons", comparison.results);
    report_warnings(job, report);
    job->status = comparison.verdict == VERDICT_SLOWER ? STATUS_REGRESSION : STATUS_DONE;
    return report;
}

cJSON *command_compare(Job *job) {
    const char *const *paths = job->options->reports.items;
    cJSON *old = compare_read(job->arena, paths[0], job->diag);
    cJSON *new = old ? compare_read(job->arena, paths[1], job->diag) : NULL;
    cJSON *report = new ? make_report(job, (Pair){old, new}) : NULL;
    cJSON_Delete(old);
    cJSON_Delete(new);
    return report;
}
