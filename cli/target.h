// What --target chooses: all that differs between a step on the CPU and a step on a GPU.
#ifndef STEPC_TARGET_H
#define STEPC_TARGET_H

#include "cli/measure.h"
#include "report/json.h"

struct Target {
    // Plans the step, and writes what `emit` prints.
    bool (*write)(Job *job, Compilation *compilation, Text *out);

    // Compiles the step and gets its memory. `stop` follows even if this fails.
    bool (*start)(Job *job, Engine *engine);
    void (*stop)(Engine *engine);

    // A failure in these is left in the job's Diag, for engine_check.
    void (*prepare)(const Engine *engine); // once the runner's tensors have their values
    void (*step)(const Engine *engine);
    void (*read)(const Engine *engine, const StepTensor *tensor, void *data);
    const Fault *(*fault)(const Engine *engine);

    long (*executed_flops)(const Engine *engine); // in the last step
    Bench *(*bench)(Job *job, const Engine *engine, const MeasureOptions *options);

    // Its own keys of a report: what the step was compiled for, and the machine with its ceilings.
    void (*report_code)(const Job *job, cJSON *report, const Engine *engine);
    void (*report_limits)(const Job *job, cJSON *report, const Engine *engine,
                          const Measurement *measurement);
};

extern const Target target_cpu, target_cuda;

static inline const Target *target_of(const Options *options) {
    return options_for_cuda(options) ? &target_cuda : &target_cpu;
}

#endif
