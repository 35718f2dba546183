// A model that is ready to step: compiled for its target, with its memory and the first
// values of its tensors.
#ifndef STEPC_ENGINE_H
#define STEPC_ENGINE_H

#include "cli/compile.h"
#include "runtime/cpu/blas.h"
#include "runtime/cuda/gpu.h"

typedef struct Target Target;

typedef struct {
    const Target *target;
    Compilation compilation;
    const StepProgram *program;
    Runner *runner;            // holds the tensors, or on a GPU their mirror
    const char *device, *arch; // "NVIDIA L4" and "sm_89"
    bool simulated;            // the device is a test double, whose times are made up
    double compile_seconds;    // from source text to machine code

    // The CPU's.
    CpuTarget cpu;
    const Isa *isa;
    Blas blas; // all zeros unless the step calls OpenBLAS
    Jit *jit;

    // A GPU's.
    Card *card;
    Gpu *gpu;
} Engine;

// The engine lives in the job's arena, so destroy it first.
Engine *engine_create(Job *job);
void engine_destroy(Engine *engine);

// Refuses a step that needs more of the host's memory than this process may use.
bool engine_fits_host(Job *job, Count bytes);

// What --save holds beside the step's own memory. 0 without it.
Count engine_copied_bytes(const Job *job, const StepProgram *program);

// Fails if the device has failed, or a step so far has met an index that was out of range.
bool engine_check(Job *job, const Engine *engine);

// False if the step computes no loss; otherwise reads that of the last step.
bool engine_loss(const Engine *engine, float *loss);

#endif
