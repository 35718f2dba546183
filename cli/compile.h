// The compiler's stages, steered by a job's options.
#ifndef STEPC_COMPILE_H
#define STEPC_COMPILE_H

#include "cli/job.h"
#include "codegen/cpu/cpu.h"
#include "codegen/cuda/cuda.h"
#include "driver/pipeline.h"
#include "runtime/cpu/isa.h"

typedef struct {
    Model model;
    Plan plan;
} Compilation;

// Makes it the job's model, and prints its notes.
bool compile_model(Job *job, Model *model);

// Loads it quietly, at another `batch` unless that is 0.
bool compile_model_at(Job *job, long batch, Model *model);

Precision compile_precision(const Options *options);
int compile_float_bytes(const Options *options);
int compile_threads(const Job *job);

PlanOptions compile_plan_options(const Options *options);

// Loads the model and plans its kernels.
bool compile_plan(Job *job, Compilation *compilation);

// Fails with what the target `runs`, and points to `count`.
bool compile_refuse_dtype(Job *job, const char *runs);

// Describes this machine to the code generator. Returns the primitives that go with it, or NULL if
// the processor cannot run those, or the dtype, that were asked for.
const Isa *compile_target(Job *job, CpuTarget *target);

// The planned bytes of every kind together.
Count compile_total_memory(const MemoryUse *memory);

#endif
