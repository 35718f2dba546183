// Blocked autorange, after torch.utils.benchmark: calls are timed in blocks so long that reading
// the clock does not count, and yet short enough to leave many samples.
#ifndef STEPC_TIMER_H
#define STEPC_TIMER_H

#include "ir/arena.h"

// The clock is a parameter so that the tests can supply their own.
typedef struct {
    void (*call)(void *context);
    long (*nanoseconds)(void *context);
    void *context;
} Workload;

typedef struct {
    Arena *arena;
    Workload workload;
    long block;           // calls in one sample
    LIST(double) samples; // seconds for one call
} Timer;

// Chooses the block for a measurement of `min_run_time` seconds, which also warms the caches.
Timer timer_start(Arena *arena, Workload workload, double min_run_time);

// Adds at least one sample, and goes on until those added cover `seconds`. A measurement can be
// taken in parts, with other work between them.
void timer_sample(Timer *timer, double seconds);

#endif
