#include "runtime/timer.h"

#include <stdbool.h>

#include "runtime/stats.h"

enum { OVERHEAD_SAMPLES = 5, BLOCK_GROWTH = 10, LARGEST_BLOCK = 1000000000 };

static const double overhead_share = 1e-4; // the most of a block that the clock may take
static const double shortest_block = 1e-3; // as a share of the whole measurement

static double time_calls(const Workload *workload, long calls) {
    long start = workload->nanoseconds(workload->context);
    for (long i = 0; i < calls; i++)
        workload->call(workload->context);
    return (double)(workload->nanoseconds(workload->context) - start) / 1e9;
}

static double clock_overhead(Arena *arena, const Workload *workload) {
    double samples[OVERHEAD_SAMPLES];
    for (int i = 0; i < OVERHEAD_SAMPLES; i++)
        samples[i] = time_calls(workload, 0);
    return stats_spread(arena, samples, OVERHEAD_SAMPLES).median;
}

static bool is_long_enough(double block, double overhead, double min_run_time) {
    if (block > min_run_time)
        return true;
    return overhead <= overhead_share * block && block >= shortest_block * min_run_time;
}

Timer timer_start(Arena *arena, Workload workload, double min_run_time) {
    double overhead = clock_overhead(arena, &workload);
    long block = 1;
    while (block < LARGEST_BLOCK &&
           !is_long_enough(time_calls(&workload, block), overhead, min_run_time))
        block *= BLOCK_GROWTH;
    return (Timer){.arena = arena, .workload = workload, .block = block};
}

void timer_sample(Timer *timer, double seconds) {
    double covered = 0;
    do {
        double block = time_calls(&timer->workload, timer->block);
        LIST_PUSH(timer->arena, &timer->samples, block / (double)timer->block);
        covered += block;
    } while (covered < seconds);
}
