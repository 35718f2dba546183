// A model that is ready to step: compiled into this process, with its memory, its threads and the
// first values of its tensors.
#ifndef STEPC_ENGINE_H
#define STEPC_ENGINE_H

#include "cli/compile.h"
#include "runtime/blas.h"
#include "runtime/jit.h"
#include "runtime/runner.h"

typedef struct {
    Compilation compilation;
    CpuTarget target;
    const Isa *isa;
    Blas blas; // all zeros unless the step calls OpenBLAS
    Jit *jit;
    const StepProgram *program;
    Runner *runner;
    double compile_seconds; // from source text to machine code
} Engine;

// The engine lives in the job's arena, so destroy it first.
Engine *engine_create(Job *job);
void engine_destroy(Engine *engine);

// Fails if a step so far has met an index that was out of range.
bool engine_check(Job *job, const Engine *engine);

// False if the step computes no loss; otherwise reads that of the last step.
bool engine_loss(const Engine *engine, float *loss);

#endif
