// The statistics and both timing protocols, against a clock that moves only when told to.
#include <math.h>

#include "base/stats.h"
#include "runtime/measure/timer.h"
#include "tests/support/check.h"

// The costs and `now` are in nanoseconds.
typedef struct {
    long now;
    long call_cost, reading_cost, flush_cost, profiling_cost;
    long calls, flushes, profiles;
} FakeClock;

static void fake_call(void *context) {
    FakeClock *clock = context;
    clock->now += clock->call_cost;
    clock->calls++;
}

static void fake_flush(void *context) {
    FakeClock *clock = context;
    clock->now += clock->flush_cost;
    clock->flushes++;
}

static void fake_profiled_call(void *context) {
    FakeClock *clock = context;
    clock->now += clock->call_cost + clock->profiling_cost;
}

// So slow that it would show in any time that wrongly held it.
static void fake_keep_profile(void *context) {
    FakeClock *clock = context;
    clock->now += 1000000000;
    clock->profiles++;
}

static long fake_reading(void *context) {
    FakeClock *clock = context;
    clock->now += clock->reading_cost;
    return clock->now;
}

static Timer start(Arena *arena, FakeClock *clock, Protocol protocol) {
    Workload workload = {.call = fake_call,
                         .nanoseconds = fake_reading,
                         .context = clock,
                         .flush = clock->flush_cost ? fake_flush : NULL,
                         .profiled_call = clock->profiling_cost ? fake_profiled_call : NULL,
                         .keep_profile = fake_keep_profile};
    return timer_start(arena, workload, protocol);
}

static Timer run_all_rounds(Arena *arena, FakeClock *clock, Protocol protocol) {
    Timer timer = start(arena, clock, protocol);
    for (int round = 0; round < timer_rounds(&protocol); round++)
        timer_round(&timer);
    return timer;
}

static bool is_near(double actual, double expected) {
    return fabs(actual / expected - 1) < 1e-9;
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
        long block = start(arena, &clock, (Protocol){.min_run_time = cases[i].min_run_time}).block;
        CHECK_THAT(block == cases[i].block, "case %d has a block of %ld", i, block);
    }
}

static const Protocol autorange = {.min_run_time = 0.3};
static const Protocol fixed = {.warmup = 10, .iterations = 51, .trials = 3};

static void rounds_cover_the_time_asked_for(Arena *arena) {
    CHECK(timer_rounds(&autorange) == 4 && timer_rounds(&(Protocol){.min_run_time = 5}) == 10);
    FakeClock clock = {.call_cost = 7000};
    Timer timer = start(arena, &clock, autorange);
    CHECK(timer.block == 100 && timer.samples.count == 0);

    timer_round(&timer);
    CHECK(timer.samples.count == 110); // 22 slices of 3.5 ms are the first to reach 75 ms
    CHECK(is_near(timer.round_medians.items[0], 7e-6));

    clock.now += 1000000000; // other work, between two rounds
    clock.call_cost = 20000000;
    timer_round(&timer);
    CHECK(timer.samples.count == 111);
    CHECK(is_near(timer.round_medians.items[1], 0.02));
}

static void a_trial_is_the_mean_of_its_iterations(Arena *arena) {
    FakeClock clock = {.call_cost = 900000};
    Timer timer = start(arena, &clock, fixed);
    CHECK(clock.calls == 10 && timer_rounds(&fixed) == 3);
    for (int trial = 1; trial <= 3; trial++) {
        clock.call_cost = 1000L * trial;
        timer_round(&timer);
        CHECK(timer.samples.count == trial &&
              is_near(timer.samples.items[trial - 1], trial * 1e-6));
    }
    CHECK(clock.calls == 10 + 3 * 51 + 2); // one more warms each later trial
}

static void the_flush_is_never_timed(Arena *arena) {
    const Protocol protocols[] = {autorange, fixed};
    for (int i = 0; i < COUNT_OF(protocols); i++) {
        FakeClock clock = {.call_cost = 4000, .flush_cost = 10000000, .profiling_cost = 80};
        Timer timer = run_all_rounds(arena, &clock, protocols[i]);
        Spread spread = stats_spread(arena, timer.samples.items, timer.samples.count);
        CHECK(is_near(spread.least, 4e-6) && is_near(spread.greatest, 4e-6));
        CHECK(clock.flushes == timer.samples.count * timer.block + clock.profiles);
        CHECK(clock.flushes < 300);
        CHECK(is_near(timer_profile_overhead(&timer), 0.02));
    }
}

static void long_calls_are_profiled_less(Arena *arena) {
    FakeClock brief = {.call_cost = 1000000, .profiling_cost = 1};
    run_all_rounds(arena, &brief, autorange);
    CHECK(brief.profiles >= 100);
    FakeClock slow = {.call_cost = 10000000000, .profiling_cost = 1};
    run_all_rounds(arena, &slow, autorange);
    CHECK(slow.profiles == 2);
}

int main(void) {
    Arena *arena = arena_create();
    quartiles_interpolate(arena);
    block_is_the_least_that_will_do(arena);
    rounds_cover_the_time_asked_for(arena);
    a_trial_is_the_mean_of_its_iterations(arena);
    the_flush_is_never_timed(arena);
    long_calls_are_profiled_less(arena);
    arena_destroy(arena);
    return check_summary();
}
