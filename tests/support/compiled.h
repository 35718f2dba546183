// A graph made ready to run by the commands' own engine, with errors handled as in graphs.h.
#pragma once

#include "codegen/cpu/cpu.h"
#include "codegen/cuda/cuda.h"
#include "driver/pipeline.h"
#include "runtime/cuda/gpu.h"
#include "tests/support/interpreter.h"

// One of the ways to compile a graph. All of them must give the same results.
typedef struct {
    const Isa *isa;
    int threads;
    bool openblas;
    bool small_cache;   // so that modest matmuls are blocked too
    bool always_steals; // work, even from small kernels
    bool for_cuda;
    PlanOptions plan; // but for its rules
    CudaTarget cuda;  // with for_cuda, it stands in for the rest
} Variant;

const char *variant_text(Arena *arena, const Variant *variant);

// Those that this processor can run, with isa_generic_wide.
typedef struct {
    const Isa *items[4];
    int count;
} IsaList;

IsaList available_isas(void);

typedef struct {
    struct Engine *engine; // whose parts the rest are
    Plan plan;
    const StepProgram *program;
    Runner *runner; // on a GPU, the mirror
    Gpu *gpu;       // NULL on the CPU
} Compiled;

// Its tensors have their initial values. It changes `graph`.
Compiled *compiled_create(Graph *graph, const Variant *variant);
void compiled_destroy(Compiled *compiled);

void compiled_step(const Compiled *compiled);

// As runner_fault.
const Fault *compiled_fault(const Compiled *compiled);

// The tensor must exist. The loss needs no name.
Element *compiled_read(const Compiled *compiled, Role role, const char *name);
void compiled_write_input(const Compiled *compiled, const char *name, const void *data);
