// The warnings about a measurement, each from a made-up one that has only that flaw.
#include <string.h>

#include "analysis/noise.h"
#include "tests/support/check.h"

static double steady[] = {100, 80, 98, 80}, falling[] = {100, 99, 80, 85};

// One second on two threads and two cores.
static Measurement flawless(Arena *arena) {
    Measurement measurement = {
        .profile = {.threads = 2, .kernel_count = 1},
        .step = {.lower_quartile = 0.99, .median = 1, .upper_quartile = 1.01},
        .ceilings.fma = {.items = steady, .count = COUNT_OF(steady)},
        .cpu_use = {.cores = 2, .seconds = 1, .others = 0.1, .stolen = 0.1},
    };
    static const KernelSpan spans[] = {{0, 1000000000, 0}, {0, 1000000000, 0}};
    LIST_PUSH(arena, &measurement.profile.steps, (ProfiledStep){0, spans});
    return measurement;
}

// `expected` is a part of the only warning, or NULL if there must be none.
static void check_warning(Arena *arena, const Measurement *measurement, const char *expected) {
    Diag diag = {.message.arena = arena};
    noise_warn(arena, measurement, &diag);
    const char *first = diag.warnings.count ? diag.warnings.items[0] : "nothing";
    CHECK_THAT(expected ? diag.warnings.count == 1 && strstr(first, expected)
                        : !diag.warnings.count,
               "expected %s, got %s", expected ? expected : "nothing", first);
}

int main(void) {
    Arena *arena = arena_create();
    Measurement good = flawless(arena), wide = good, busy = good, stolen = good, capped = good;
    Measurement hot = good;
    check_warning(arena, &good, NULL);
    wide.step.upper_quartile = 1.29;
    check_warning(arena, &wide, "is unreliable: its IQR is 30%");
    busy.cpu_use.others = 1;
    check_warning(arena, &busy, "other processes used 50%");
    busy.cpu_use.cores = 4; // room for them beside the threads
    check_warning(arena, &busy, NULL);
    stolen.cpu_use.stolen = 0.5;
    check_warning(arena, &stolen, "hypervisor took 25%");
    capped.cpu_use.throttled = 0.2;
    check_warning(arena, &capped, "CPU quota");
    hot.ceilings.fma.items = falling;
    check_warning(arena, &hot, "FMA peak fell by 15%");
    arena_destroy(arena);
    return check_summary();
}
