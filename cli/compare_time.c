// How much a step's time changed, and how sure that is. docs/commands.md gives the reasoning.
#include "cli/compare.h"

#include <math.h>
#include <string.h>

#include "base/stats.h"

// What two runs of one step may differ by although neither their rounds nor their ceilings show it.
static const double unseen_drift = 0.06;

// In standard deviations of a normal distribution.
static const double iqr_width = 1.349;

// Of the mean logarithm of a run's step time.
typedef struct {
    double variance;
    int freedom;
} Doubt;

typedef LIST(double) Logarithms;

static Logarithms logarithms_of(Arena *arena, const cJSON *report, const char *key) {
    Logarithms logarithms = {0};
    const cJSON *number = NULL;
    cJSON_ArrayForEach(number, json_get(report, key)) {
        if (number->valuedouble > 0 && isfinite(number->valuedouble))
            LIST_PUSH(arena, &logarithms, log(number->valuedouble));
    }
    return logarithms;
}

static double variance_of(const Logarithms *values) {
    double mean = 0, squares = 0;
    for (int i = 0; i < values->count; i++)
        mean += values->items[i] / values->count;
    for (int i = 0; i < values->count; i++)
        squares += pow(values->items[i] - mean, 2);
    return squares / (values->count - 1);
}

// Samples that follow each other share the machine's mood, so only rounds count as independent.
// A report without rounds is taken as four of them that scatter as widely as its samples.
static Doubt doubt_of(Arena *arena, const cJSON *run) {
    Logarithms rounds = logarithms_of(arena, run, "round_medians_s");
    if (rounds.count >= 2)
        return (Doubt){variance_of(&rounds) / rounds.count, rounds.count - 1};
    double spread = fmax(0, json_number(run, "iqr_step_s") / json_number(run, "median_step_s"));
    return (Doubt){pow(spread / iqr_width, 2) / 4, 3};
}

// Student's t for 95% on both sides. The formula is within 2% of it from 2 degrees of freedom on.
static double student_t(int freedom) {
    return 1.96 + 2.37 / freedom + 4.6 / (freedom * freedom);
}

static double margin_of(Arena *arena, Pair pair) {
    Doubt old = doubt_of(arena, pair.old), new = doubt_of(arena, pair.new);
    double scatter = student_t(old.freedom + new.freedom) * sqrt(old.variance + new.variance);
    return hypot(scatter, unseen_drift);
}

// The typical sample and not the best, since the step's time is a median too.
static double log_ceiling(Arena *arena, const cJSON *run) {
    Logarithms samples = logarithms_of(arena, run, "ceiling_samples_gflops");
    if (samples.count > 0)
        return stats_spread(arena, samples.items, samples.count).median;
    return log(json_number(run, "matmul_peak_gflops"));
}

// The "n = 1024)" that ends the name of a measured peak.
static const char *ceiling_size(const cJSON *run) {
    const char *source = json_string(run, "peak_source");
    const char *size = source ? strstr(source, "n = ") : NULL;
    return size ? size : "";
}

// More threads or a better processor raise the ceiling too, and that is no drift.
static double drift_of(Arena *arena, Pair pair) {
    Pair machines = {json_get(pair.old, "machine"), json_get(pair.new, "machine")};
    bool alike = !compare_differs(pair, "threads") && !compare_differs(machines, "cpu") &&
                 !compare_differs(pair, "gpu") && !compare_differs(pair, "dtype") &&
                 strcmp(ceiling_size(pair.old), ceiling_size(pair.new)) == 0;
    double drift = log_ceiling(arena, pair.new) - log_ceiling(arena, pair.old);
    return alike && isfinite(drift) ? drift : NAN;
}

static double log_ratio(Pair pair, const char *key) {
    return log(json_number(pair.new, key) / json_number(pair.old, key));
}

// A step may follow the ceiling fully or not at all, so the interval covers both.
Change compare_time(Arena *arena, Pair pair) {
    if (cJSON_Compare(pair.old, pair.new, true))
        return (Change){0}; // one measurement twice
    double drift = drift_of(arena, pair), margin = margin_of(arena, pair);
    double measured = log_ratio(pair, "median_step_s");
    double corrected = isnan(drift) ? measured : measured + drift;
    return (Change){corrected, fmin(measured, corrected) - margin,
                    fmax(measured, corrected) + margin, drift};
}

// The MFU is as doubtful as the rate that it rests on.
Change compare_mfu(Arena *arena, Pair pair) {
    Change time = compare_time(arena, pair);
    double mfu = log_ratio(pair, "mfu"), work = log_ratio(pair, "flops_per_step");
    double margin = fmin(time.estimate - time.low, time.high - time.estimate);
    return (Change){mfu, fmin(work - time.high, mfu - margin), fmax(work - time.low, mfu + margin),
                    time.drift};
}
