// Runs an engine's steps under the conditions that the options ask for: warm or flushed caches, and
// one copy of the inputs or several in rotation.
#ifndef STEPC_STEPPER_H
#define STEPC_STEPPER_H

#include "cli/engine.h"
#include "runtime/measure/profile.h"
#include "runtime/measure/timer.h"

enum { BLIND_FLUSH_BYTES = 256 << 20 }; // for a cache whose size is unknown

typedef struct {
    size_t flush_bytes; // 0 for warm caches
    long input_copies;
} Conditions;

typedef struct {
    Runner *runner;
    Conditions conditions;
    char *flush_buffer;
    char *own_inputs;   // the runner's, and the first copy
    char *other_inputs; // the rest of them, `input_stride` bytes apart
    size_t input_stride;
    long steps;
    Mark *marks; // of the last profiled step
    Profile profile;
} Stepper;

// As --input-pool asks, or one with a warning if they would be too large.
long stepper_input_copies(Job *job, size_t copy_bytes);

// Stop it even if this fails, and before the engine is destroyed.
bool stepper_start(Job *job, const Engine *engine, Stepper *stepper);
void stepper_stop(Stepper *stepper);

// The profiled steps that are kept collect in `stepper->profile`.
Workload stepper_workload(Stepper *stepper);

#endif
