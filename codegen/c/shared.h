// What the CPU's writer and the CUDA writer both write: names, headings and the table of tensors.
#ifndef STEPC_C_SHARED_H
#define STEPC_C_SHARED_H

#include "codegen/c/text.h"
#include "codegen/lower/place.h"

#define FORMAT(writer, ...) arena_printf((writer)->arena, __VA_ARGS__)

const char *c_type(const Node *node);
const char *c_variable(Arena *arena, const Node *node);
const char *c_constant(Arena *arena, const Node *node);
const char *c_kernel_name(Arena *arena, const Kernel *kernel);

// "STORED", "INPUT" or "ARENA"
const char *c_region(const Buffer *buffer);

// Where a fault is reported, as a string.
const char *c_place(Arena *arena, const Node *node);

// Comments with the kernel's source line, shape and steps.
void c_write_heading(Code *code, const Kernel *kernel);

// c_tensors.c

// Defines `tensors`.
void c_write_tensors(Code *code, const Lowering *low);

// Starts to define `step_program`, up to its functions.
void c_open_step_program(Code *code, const Plan *plan, const Placement *placement, int threads,
                         bool uses_blas, int64_t scratch_bytes);

#endif
