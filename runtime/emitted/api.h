// ---- For a program of your own ----
//
// Build this file with -DSTEP_NO_MAIN beside yours. To get only these declarations there, define
// STEP_HEADER_ONLY and include it.
#pragma once

#ifdef __cplusplus
extern "C" {
#endif

typedef struct Step Step;
typedef struct StepTensor StepTensor;

// Its tensors have the first values that `seed` gives. Null if the CPU's memory or threads cannot
// be had; on a GPU, a failure ends the program.
Step *step_create(unsigned long seed);
void step_destroy(Step *step);

// An input, a parameter or a buffer by its name, an output as "output.NAME", or "loss". Null if
// there is none.
const StepTensor *step_find(const char *name);

// The size of its elements together: floats or longs, in the model's row-major order.
long step_bytes(const StepTensor *tensor);

// Both return 0, and do nothing, if the tensor is null or `bytes` is not its size.
int step_write(Step *step, const StepTensor *tensor, const void *data, long bytes);
int step_read(Step *step, const StepTensor *tensor, void *data, long bytes);

// Takes one step. Returns null, or what went wrong: an index out of range, or a division by zero.
const char *step_run(Step *step);

#ifdef __cplusplus
}
#endif
