// Gives a step's tensors their first values: from --weights and --inputs, or else from the seed.
// A file must hold every tensor of its kind and scope, so that nothing is left random by accident.
#ifndef STEPC_LOAD_H
#define STEPC_LOAD_H

#include "cli/job.h"
#include "runtime/cpu/runner.h"

bool load_tensors(Job *job, const Model *model, const StepProgram *program, Runner *runner);

Shape load_tensor_shape(const StepTensor *tensor);

// The size of what runner_read and runner_write exchange.
size_t load_tensor_bytes(const StepTensor *tensor);

#endif
