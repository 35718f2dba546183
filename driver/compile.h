// From a source to a graph, and from a graph to a plan.
#ifndef STEPC_COMPILE_H
#define STEPC_COMPILE_H

#include "analysis/figures.h"
#include "driver/pipeline.h"
#include "frontend/frontend.h"
#include "runtime/tensors/load.h"

typedef enum { ISA_AUTO, ISA_AVX512, ISA_AVX2, ISA_GENERIC, ISA_CHOICE_COUNT } IsaChoice;

extern const char *const compile_isa_names[ISA_CHOICE_COUNT];

// All that decides a step, from its source to the first values of its tensors.
typedef struct {
    const char *model; // as frontend_load takes it
    FrontendOptions frontend;
    Precision precision;
    CodeOptions code;
    IsaChoice isa;
    TensorFiles files;
    bool own_weights;   // those in the model's folder, unless `files` has others
    bool keeps_results; // there must be room to copy them out, gradients included
} StepOptions;

// It also passes on the model's notes.
bool compile_model(Arena *arena, const StepOptions *options, Model *model, Diag *diag);

Subject compile_subject(Arena *arena, const StepOptions *options, const Model *model);

PlanOptions compile_plan_options(const StepOptions *options);

// Loads the model and plans its kernels.
bool compile_plan(Arena *arena, const StepOptions *options, PlannedStep *step, Diag *diag);

#endif
