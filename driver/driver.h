// Each command's way from typed options to its figures. Nothing here prints or writes a file.
// Whatever a function returns lives in its arena.
#ifndef STEPC_DRIVER_H
#define STEPC_DRIVER_H

#include "driver/compile.h"
#include "runtime/measure/bench.h"
#include "runtime/tensors/safetensors.h"

// The speed of a job that ran elsewhere. At most one of them is not 0.
typedef struct {
    double step_seconds, tokens_per_second;
} GivenSpeed;

typedef struct {
    StepOptions step;
    ShareOptions share;
    GivenSpeed speed;
    Peak peak; // from peak_given
    TableOptions table;
} CountOptions;

// Allocates nothing of the model's size, and runs nothing.
bool driver_count(Arena *arena, const CountOptions *options, StepFigures *figures, Diag *diag);

typedef struct {
    StepOptions step;
    MeasureOptions measure;
    Peak peak; // from peak_given
    TableOptions table;
} RunOptions;

bool driver_run(Arena *arena, const RunOptions *options, RunFigures *figures, Diag *diag);

typedef LIST(SafeTensor) SafeTensors;

// With `keeps_results`, `results` gets copies of them, each under a name of its own.
bool driver_exec(Arena *arena, const StepOptions *options, long steps, ExecFigures *figures,
                 SafeTensors *results, Diag *diag);

typedef enum { EMIT_PROGRAM, EMIT_STEP, EMIT_IR, EMIT_MODEL } EmitForm;

// `pass` is the last that runs before EMIT_IR.
bool driver_emit(Text *out, const StepOptions *options, EmitForm form, int pass, Subject *subject,
                 Diag *diag);

// The device of that name. With none, the whole table and this machine's ceilings, on `threads`
// threads or with 0 on every core.
bool driver_devices(Arena *arena, const char *name, long threads, long ceiling_side,
                    DeviceFigures *figures, Diag *diag);

#endif
