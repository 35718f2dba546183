// Order statistics of timing samples. They resist the outliers that a shared machine produces.
#pragma once

#include "base/arena.h"

typedef LIST(double) Samples;

typedef struct {
    double least, lower_quartile, median, upper_quartile, greatest;
} Spread;

// Quartiles interpolate linearly, as NumPy's and PyTorch's do. There must be at least one sample.
// The samples keep their order.
Spread stats_spread(Arena *arena, const double *samples, int count);

// The interquartile range.
double stats_iqr(const Spread *spread);

// 0 if there are none.
double stats_greatest(Samples samples);
