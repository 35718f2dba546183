#include "cli/commands.h"

#include <string.h>

const Command command_table[] = {
    {
        .name = "run",
        .bit = FOR_RUN,
        .summary = "Compile a step, profile it, time it, and report its MFU",
        .examples = {"stepc run mlp", "stepc run mlp --batch 256 --width 1024 --json",
                     "stepc run mlp --adamw forloop --trace-dir traces",
                     "stepc run resnet18 --mode infer --group-by shape --sort-by flops"},
        .perform = command_run,
    },
    {
        .name = "count",
        .bit = FOR_COUNT,
        .summary = "Count FLOPs and memory, and give the MFU of a run made elsewhere",
        .examples =
            {"stepc count gpt2 --batch 512 --dtype bf16 --device l4 --devices 8 --step-time 2",
             "stepc count llama --seq 1 --context 2047 --dtype bf16 --device l4",
             "stepc count net.model -D hidden=512 --mode infer --json",
             "stepc count resnet18 --group-by op"},
        .perform = command_count,
    },
    {
        .name = "exec",
        .bit = FOR_EXEC,
        .summary = "Run steps on given tensors and save the results",
        .examples = {"stepc exec mlp --steps 10 --save trained.safetensors",
                     "stepc exec mlp --weights trained.safetensors --inputs batch.safetensors"},
        .perform = command_exec,
    },
    {
        .name = "emit",
        .bit = FOR_EMIT,
        .summary = "Write the step as a standalone C or CUDA program",
        .examples = {"stepc emit mlp -o step.c && cc -O2 -march=native step.c -lm -pthread",
                     "stepc emit mlp --target cuda -o step.cu && nvcc step.cu -lcublas",
                     "stepc emit mlp --step-only", "stepc emit mlp --depth 1 --ir autograd"},
        .perform = command_emit,
    },
    {
        .name = "sweep",
        .bit = FOR_SWEEP,
        .summary = "Run a model over a grid of settings",
        .examples = {"stepc sweep mlp -D batch=16,64,256 -D width=256,1024",
                     "stepc sweep mlp --threads 1,2 --adamw fused,forloop --csv grid.csv"},
        .perform = command_sweep,
    },
    {
        .name = "compare",
        .bit = FOR_COMPARE,
        .summary = "Say whether a second report is faster, slower or the same",
        .examples = {"stepc compare before.json after.json",
                     "stepc compare before.json after.json --metric memory --threshold 1%"},
        .perform = command_compare,
    },
    {
        .name = "devices",
        .bit = FOR_DEVICES,
        .summary = "List the known devices, and measure this machine's limits",
        .examples = {"stepc devices --threads 1", "stepc devices --device h100-sxm"},
        .perform = command_devices,
    },
};

const int command_table_count = COUNT_OF(command_table);

const Command *command_find(const char *name, Diag *diag) {
    const char *names[COUNT_OF(command_table)];
    for (int i = 0; i < command_table_count; i++) {
        if (strcmp(command_table[i].name, name) == 0)
            return &command_table[i];
        names[i] = command_table[i].name;
    }
    diag_error(diag, "unknown command '%s'", name);
    const char *nearest = diag_nearest(name, names, command_table_count);
    if (nearest)
        diag_note(diag, "did you mean '%s'?", nearest);
    return NULL;
}
