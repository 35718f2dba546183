// From a graph to a program that is ready to step: compiled for its target, with its memory and the
// first values of its tensors. The commands and the tests all run steps through it.
#ifndef STEPC_ENGINE_H
#define STEPC_ENGINE_H

#include "codegen/cpu/cpu.h"
#include "codegen/cuda/cuda.h"
#include "driver/compile.h"
#include "runtime/cuda/gpu.h"

typedef struct Target Target;

extern const Target target_cpu, target_cuda;

// All that decides a program, with nothing left to the machine.
typedef struct {
    const Target *target;
    PlanOptions plan;
    uint64_t seed;
    const Isa *isa; // this and the next are the CPU's
    CpuTarget cpu;
    CudaTarget cuda;
} EngineOptions;

// Fails if the target cannot run that precision, or this processor that instruction set.
bool engine_choose(const StepOptions *step, const Machine *machine, EngineOptions *options,
                   Diag *diag);

// It lives in its arena, and every failure goes to its Diag.
typedef struct Engine {
    Arena *arena;
    Diag *diag;
    EngineOptions options;
    Machine machine;
    Processor processor;
    Plan plan;
    const StepProgram *program;
    Runner *runner; // holds the tensors, or on a GPU their mirror
    Jit *jit;       // the CPU's
    Card *card;     // a GPU's, as is the next
    Gpu *gpu;
} Engine;

// The three stages, in order. The first finds the device, the second changes `graph`, and the third
// gets the memory. Stop the engine even if one of them fails.
bool engine_open(Engine *engine, Arena *arena, const Machine *machine, const EngineOptions *options,
                 Diag *diag);
bool engine_compile(Engine *engine, Graph *graph);
bool engine_load(Engine *engine, const TensorFiles *files);

// All three, from the step's source. `engine` must be all zeros.
bool engine_start(Engine *engine, Arena *arena, const StepOptions *options, Subject *subject,
                  Setup *setup, Diag *diag);

// False if anything has failed, as a device may even while it is given back.
bool engine_stop(Engine *engine);

void engine_step(const Engine *engine);

// As runner_read and runner_fault.
void engine_read(const Engine *engine, const StepTensor *tensor, void *data);
const Fault *engine_fault(const Engine *engine);

// Fails if the device has failed, or a step so far has met an index that was out of range.
bool engine_check(const Engine *engine);

// False if the step computes no loss; otherwise reads that of the last step.
bool engine_loss(const Engine *engine, float *loss);

#endif
