// Takes a forward graph through every pass to a list of kernels, and writes those as C.
#ifndef STEPC_CODEGEN_H
#define STEPC_CODEGEN_H

#include "ir/passes/passes.h"

// What decides the graph and its kernels. All zeros is the default.
typedef struct {
    bool adamw_forloop;
    bool no_fuse;
    bool keep_gradients; // store every parameter's gradient, so that it can be read after a step
    bool for_cuda;       // a reduction fuses only if it runs along rows
    int float_bytes;     // for counting bytes; 0 means 4
} PlanOptions;

// One kernel's profiling range.
typedef struct {
    const char *name;   // its main layer, and what it does for it: "linear", "linear.grad_weight"
    const char *ops;    // everything that is fused in it: "matmul + add + gelu"
    const char *shapes; // of its main node's inputs: "[64, 256], [256, 256]"
    const Origin *origin;
    Phase phase;
    bool updates;    // the optimizer's update is fused in, and timed apart
    bool recomputed; // its FLOPs are not part of the model's
    Cost cost;       // bytes are those that it moves after fusion
} Range;

typedef struct {
    Count parameters; // with buffers
    Count gradients;  // the most that are in memory at once
    Count optimizer;
    Count activations; // the most at once, with inputs, outputs and constants
} MemoryUse;

typedef struct {
    Graph *graph;
    Totals totals;
    Count bytes_per_step;
    MemoryUse memory;
    LIST(Range) ranges; // one for each kernel of the step, in the order that they run
    struct Lowering *lowering;
} Plan;

// The names that `stop_after` takes, in order. The first is the frontend's own graph.
int codegen_pass_count(void);
const char *codegen_pass_name(int index);

// Runs the passes on `graph`, which it changes. Allocates nothing of the model's size.
bool codegen_plan(Graph *graph, const PlanOptions *options, Plan *plan, Diag *diag);

// Runs the passes up to `stop_after` and prints the IR.
bool codegen_print_ir(Text *out, Graph *graph, const PlanOptions *options, int stop_after,
                      Diag *diag);

// The machine that the C is specialised for. It is correct on any other.
typedef struct {
    int threads;
    bool openblas;
    int tile_rows, tile_columns; // the matmul's register tile
    long cache_bytes;            // one core's L2
    bool always_deals;           // in lots, even where that does not pay: for tests
} CpuTarget;

// The translation unit that libtcc compiles. It defines `step_program` (runtime/step.h).
bool codegen_write_step(Text *out, const Plan *plan, const CpuTarget *target, Diag *diag);

// A whole program: the step, the runtime that it needs, and a main function.
bool codegen_write_program(Text *out, const Plan *plan, const CpuTarget *target, uint64_t seed,
                           Diag *diag);

typedef struct {
    const char *precision; // "fp32", "tf32", "bf16" or "fp16"
    long chunk_elements;   // the most that a convolution or attention unfolds at once; 0 means 2^26
} CudaTarget;

// The kernels for NVRTC and the host side for libtcc (runtime/cuda/program.h), from a plan that was
// made `for_cuda`. In bf16 and fp16 the kernels need no header either.
bool codegen_write_cuda_step(Text *device, Text *host, const Plan *plan, const CudaTarget *target,
                             Diag *diag);

// One file for nvcc: SEED, the kernels, `static void (*const kernel_functions[])(GpuArguments)`,
// the host side, and then runtime/cuda/main.cu.
bool codegen_write_cuda_program(Text *out, const Plan *plan, const CudaTarget *target,
                                uint64_t seed, Diag *diag);

#endif
