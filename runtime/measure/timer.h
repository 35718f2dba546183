// The two ways to time a call. Blocked autorange, after torch.utils.benchmark, times calls in
// blocks so long that reading the clock does not count, and yet short enough to leave many samples.
// The fixed protocol of kernel benchmarks takes one sample from each trial: the mean of its calls.
// Either goes in rounds, so that other measurements can take turns with it.
#pragma once

#include "base/measurement.h"

typedef void WorkloadAction(void *context);

// All that the timer knows of a device. Only `call` and `nanoseconds` are required.
typedef struct {
    WorkloadAction *call;
    long (*nanoseconds)(void *context); // when all that was called has finished
    void *context;
    WorkloadAction *flush;         // runs before each timed call, and before the clock is read
    WorkloadAction *profiled_call; // takes turns with `call`, under the same conditions
    WorkloadAction *keep_profile;  // follows each of those, off the clock
} Workload;

typedef struct {
    Arena *arena;
    Workload workload;
    Protocol protocol;
    long block;            // calls in one sample
    Samples samples;       // seconds for one call
    Samples round_medians; // of each round's samples
    Samples slowdowns;     // each profiled call's time over that of the timed calls just before it
    double timed_seconds, profiled_seconds;
} Timer;

// How many times to call timer_round.
int timer_rounds(const Protocol *protocol);

// Warms up, and chooses the block.
Timer timer_start(Arena *arena, Workload workload, Protocol protocol);

// Adds at least one sample. The first round has at least one profiled call.
void timer_round(Timer *timer);

// The share that profiling adds to a call. NaN if no call was profiled.
double timer_profile_overhead(const Timer *timer);
