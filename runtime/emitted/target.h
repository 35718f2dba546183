// What api.c and main.c need of a target, besides step_create and step_destroy.
#pragma once

#include "runtime/emitted/api.h"
#include "runtime/tensors/tensor.h"

extern const StepProgram step_program;

struct Step {
    void *target; // its own state
    int prepared; // the step's constants agree with its weights
    char fault[512];
};

RUNTIME void target_copy(Step *step, const StepTensor *tensor, void *data, int inwards);
RUNTIME void target_prepare(Step *step);

// The Fault has no place if this step had none.
RUNTIME Fault target_step(Step *step);

// Takes a step, and returns its time.
RUNTIME double target_milliseconds(Step *step);
