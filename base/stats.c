#include "base/stats.h"

#include <assert.h>
#include <math.h>
#include <stdlib.h>

static int ascending(const void *left, const void *right) {
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double quantile(const double *sorted, int count, double fraction) {
    double position = fraction * (count - 1);
    int below = (int)position;
    if (below == count - 1)
        return sorted[below];
    return sorted[below] + (position - below) * (sorted[below + 1] - sorted[below]);
}

Spread stats_spread(Arena *arena, const double *samples, int count) {
    assert(count > 0);
    double *sorted = arena_copy(arena, samples, (size_t)count * sizeof *samples);
    qsort(sorted, (size_t)count, sizeof *sorted, ascending);
    return (Spread){
        .least = sorted[0],
        .lower_quartile = quantile(sorted, count, 0.25),
        .median = quantile(sorted, count, 0.5),
        .upper_quartile = quantile(sorted, count, 0.75),
        .greatest = sorted[count - 1],
    };
}

double stats_iqr(const Spread *spread) {
    return spread->upper_quartile - spread->lower_quartile;
}

double stats_greatest(Samples samples) {
    double greatest = 0;
    for (int i = 0; i < samples.count; i++)
        greatest = fmax(greatest, samples.items[i]);
    return greatest;
}
