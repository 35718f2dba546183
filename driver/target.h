// All that differs between a step on the CPU and a step on a GPU.
#ifndef STEPC_TARGET_H
#define STEPC_TARGET_H

#include "driver/engine.h"
#include "runtime/measure/bench.h"

struct Target {
    // Fills in its own part of the options.
    bool (*choose)(const StepOptions *step, const Machine *machine, EngineOptions *options,
                   Diag *diag);

    // A whole program, or only what is compiled at run time.
    bool (*write)(Text *out, const Plan *plan, const EngineOptions *options, bool step_only,
                  Diag *diag);

    bool (*open)(Engine *engine);     // sets the processor
    bool (*compile)(Engine *engine);  // sets the program, unless the plan's memory cannot be had
    bool (*allocate)(Engine *engine); // sets the runner
    void (*close)(Engine *engine);    // after any of those, even one that failed

    // A failure in these is left in the engine's Diag, for engine_check.
    void (*prepare)(const Engine *engine); // once the runner's tensors have their values
    void (*step)(const Engine *engine);
    void (*read)(const Engine *engine, const StepTensor *tensor, void *data);
    const Fault *(*fault)(const Engine *engine);
    long (*executed_flops)(const Engine *engine);                         // in the last step
    Bench *(*bench)(const Engine *engine, const MeasureOptions *options); // NULL if it fails
};

// Fails with what the target `runs`, and points to `count`.
bool target_refuse_precision(Precision precision, const char *runs, Diag *diag);

// Refuses a step that needs more of the host's memory than this process may use. Once there is a
// program, the copies of the results that are to be kept count too.
bool target_fits_host(const Engine *engine, Count bytes);

// Adds to a refusal for lack of memory what can be done instead. Always returns false.
bool target_point_to_count(Diag *diag);

#endif
