// A step, set up to be measured on one kind of device. It is all that the measuring loop
// (driver/measure.h) knows of that device.
#pragma once

#include "base/diag.h"
#include "runtime/measure/schedule.h"
#include "runtime/measure/timer.h"
#include "runtime/step.h"

enum { BLIND_FLUSH_BYTES = 256 << 20 }; // for a cache whose size is unknown

typedef struct {
    Protocol protocol; // where a number is not given, `warmup` is -1 and the others are 0
    bool flush_cache;
    long input_copies; // 0 means 1
    long ceiling_side;
    long profile_steps;
    Schedule schedule;
} MeasureOptions;

// A device's own struct begins with one, and is the context of the workload and of every hook. A
// failure in any of them is left in `diag`.
typedef struct {
    Arena *arena;
    const MeasureOptions *options;
    Diag *diag;

    Workload workload; // its `profiled_call` fills `marks`, and the loop sets `keep_profile`
    Mark *marks;       // [thread][kernel]
    bool fixed_trials; // it is never timed by autorange, and a long step is repeated less
    bool on_host;      // its threads compete with other processes

    bool (*start_ceilings)(void *context);
    WorkloadAction *sample_ceilings; // it may overwrite the step's results

    // The rest are optional. A profiler that must be started slows every step that follows.
    WorkloadAction *start_profiler;
    bool (*changed_clock)(void *context); // since it was last asked, which spoils the profile
    WorkloadAction *stop;

    Measurement result; // the device sets its conditions, its kernel clock and its ceilings
} Bench;

// With room for the marks of one step, and no hooks.
Bench bench_start(Arena *arena, const MeasureOptions *options, int threads, int kernel_count,
                  Diag *diag);

// As many as were asked for, or one with a warning if they would be too large.
long bench_input_copies(const Bench *bench, size_t copy_bytes);

// Copies the marks, so that every step writes to the same ones and the warm-up has paged them in.
void bench_keep_marks(const Bench *bench, long number, Profile *profile);
