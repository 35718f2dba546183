// The statistics and blocked autorange, against a clock that moves only when told to.
#include <math.h>

#include "runtime/stats.h"
#include "runtime/timer.h"
#include "tests/support/check.h"

// All in nanoseconds.
typedef struct {
    long now;
    long call_cost, reading_cost;
} FakeClock;

static void fake_call(void *context) {
    FakeClock *clock = context;
    clock->now += clock->call_cost;
}

static long fake_reading(void *context) {
    FakeClock *clock = context;
    clock->now += clock->reading_cost;
    return clock->now;
}

static Timer start(Arena *arena, FakeClock *clock, double min_run_time) {
    return timer_start(arena, (Workload){fake_call, fake_reading, clock}, min_run_time);
}

static void quartiles_interpolate(Arena *arena) {
    const double samples[] = {10, 2, 1, 3};
    Spread spread = stats_spread(arena, samples, COUNT_OF(samples));
    CHECK(spread.least == 1 && spread.greatest == 10);
    CHECK(spread.lower_quartile == 1.75 && spread.median == 2.5 && spread.upper_quartile == 4.75);
    CHECK(stats_iqr(&spread) == 3);

    spread = stats_spread(arena, samples, 1);
    CHECK(spread.median == 10 && stats_iqr(&spread) == 0);
    CHECK(stats_spread(arena, samples, 3).median == 2);
}

static void block_is_the_least_that_will_do(Arena *arena) {
    const struct {
        FakeClock clock;
        double min_run_time;
        long block;
    } cases[] = {
        {{.call_cost = 1000000, .reading_cost = 20}, 0.3, 1},
        {{.call_cost = 1000, .reading_cost = 0}, 0.3, 1000},    // a thousandth of the run
        {{.call_cost = 1000, .reading_cost = 500}, 0.3, 10000}, // 10,000 readings of the clock
        {{.call_cost = 1000000, .reading_cost = 1000000}, 0.05, 100}, // longer than the run
        {{.call_cost = 2000000000, .reading_cost = 20}, 0.3, 1},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        FakeClock clock = cases[i].clock;
        long block = start(arena, &clock, cases[i].min_run_time).block;
        CHECK_THAT(block == cases[i].block, "case %d has a block of %ld", i, block);
    }
}

static void samples_cover_the_time_asked_for(Arena *arena) {
    FakeClock clock = {.call_cost = 7000};
    Timer timer = start(arena, &clock, 0.3);
    CHECK(timer.block == 100 && timer.samples.count == 0);

    timer_sample(&timer, 0.01);
    CHECK(timer.samples.count == 15);
    CHECK(fabs(timer.samples.items[0] - 7e-6) < 1e-15);

    clock.now += 1000000000; // other work, between two parts of the measurement
    clock.call_cost = 20000000;
    timer_sample(&timer, 0.01);
    CHECK(timer.samples.count == 16);
    CHECK(fabs(timer.samples.items[15] - 0.02) < 1e-12);
}

int main(void) {
    Arena *arena = arena_create();
    quartiles_interpolate(arena);
    block_is_the_least_that_will_do(arena);
    samples_cover_the_time_asked_for(arena);
    arena_destroy(arena);
    return check_summary();
}
