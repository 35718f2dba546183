// Compiles a generated step in this process with libtcc, which needs no file to do it.
// Use it from one thread only.
#pragma once

#include "base/diag.h"
#include "runtime/cpu/isa.h"

typedef struct Jit Jit;

// clang-format off
#define JIT_SYMBOL(name) {#name, (void (*)(void))(name)}
// clang-format on

// Binds the step's calls to the primitives of `isa`.
Jit *jit_create(const char *source, const Isa *isa, Diag *diag);

// Binds them to `symbols` instead.
Jit *jit_create_with(const char *source, const IsaSymbol *symbols, int count, Diag *diag);
void jit_destroy(Jit *jit);

// Valid until the Jit is destroyed.
const StepProgram *jit_program(const Jit *jit);
const void *jit_find(const Jit *jit, const char *name);
