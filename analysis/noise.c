#include "analysis/noise.h"

#include <math.h>

#include "analysis/profile.h"
#include "base/units.h"

// Interquartile ranges, as shares of the median, at which PyTorch's timer warns as well.
static const double wide_spread = 0.10;
static const double very_wide_spread = 0.25;

// A profiled step this many times as long as a timed one no longer describes it.
static const double distorted_profile = 1.5;

// The share of the threads' time that others may take. The system counts in ticks of 10 ms, so a
// few of those mean nothing either.
static const double tolerable_loss = 0.10;
static const double few_ticks = 0.05;

static const double tolerable_fall = 0.10; // of the FMA peak

static void warn_of_spread(const Spread *step, Diag *diag) {
    double spread = stats_iqr(step) / step->median;
    if (spread >= wide_spread)
        diag_warn(diag, "the step time %s: its IQR is %.0f%% of the median",
                  spread >= very_wide_spread ? "is unreliable" : "varies", 100 * spread);
}

static void warn_of_rough_profile(Arena *arena, const Measurement *measurement, Diag *diag) {
    double slowdown =
        profile_kernel_seconds(arena, &measurement->profile) / measurement->step.median;
    if (slowdown >= distorted_profile)
        diag_warn(diag, "the profile is rough: its steps took %.1f times as long as the timed ones",
                  slowdown);
}

// Other processes are welcome to the cores that the threads leave free.
static void warn_if_busy(const CpuUse *use, int threads, Diag *diag) {
    double spare = fmax(0, use->cores - threads) * use->seconds;
    double tolerable = fmax(few_ticks, tolerable_loss * fmin(threads, use->cores) * use->seconds);
    double whole = use->cores * use->seconds;
    if (use->others - spare > tolerable)
        diag_warn(diag, "the machine is busy: other processes used %.0f%% of its cores' time",
                  100 * use->others / whole);
    if (use->stolen > fmax(few_ticks, tolerable_loss * whole))
        diag_warn(diag, "the machine is busy: its hypervisor took %.0f%% of its cores' time",
                  100 * use->stolen / whole);
}

// How far the best of the later samples is below the best of the earlier ones.
static double fall_of(Arena *arena, const Samples *samples) {
    int half = samples->count / 2;
    if (half == 0)
        return 0;
    Spread early = stats_spread(arena, samples->items, half);
    Spread late = stats_spread(arena, samples->items + half, samples->count - half);
    return 1 - late.greatest / early.greatest;
}

static void warn_if_throttled(Arena *arena, const Measurement *measurement, Diag *diag) {
    if (measurement->cpu_use.throttled > 0)
        diag_warn(diag, "the machine is throttled: its cgroup's CPU quota stopped it for %s",
                  units_time(arena, measurement->cpu_use.throttled));
    double fall = fall_of(arena, &measurement->ceilings.fma);
    if (fall > tolerable_fall)
        diag_warn(diag, "the machine may be throttled: its FMA peak fell by %.0f%% during the run",
                  100 * fall);
}

void noise_warn(Arena *arena, const Measurement *measurement, Diag *diag) {
    warn_of_spread(&measurement->step, diag);
    warn_of_rough_profile(arena, measurement, diag);
    warn_if_busy(&measurement->cpu_use, measurement->profile.threads, diag);
    warn_if_throttled(arena, measurement, diag);
}
