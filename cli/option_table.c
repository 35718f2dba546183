#include "cli/options.h"

enum {
    FOR_ALL = FOR_RUN | FOR_COUNT | FOR_EXEC | FOR_EMIT,
    FOR_CODE = FOR_RUN | FOR_EXEC | FOR_EMIT,
};

#define INTO(kind, field) offsetof(Options, field), OPTION_##kind

// clang-format off
static const Option model[] = {
    {"-D", "NAME=VALUE", INTO(DEFINE, defines), FOR_ALL,
     .help = "Change one of the model's `const` settings"},
    {"--batch", "N", INTO(SETTING, defines), FOR_ALL, .help = "Short for -D batch=N"},
    {"--seq", "N", INTO(SETTING, defines), FOR_ALL, .help = "Short for -D seq=N"},
    {"--width", "N", INTO(SETTING, defines), FOR_ALL, .help = "Short for -D width=N"},
    {"--depth", "N", INTO(SETTING, defines), FOR_ALL, .help = "Short for -D depth=N"},
    {"--vocab", "N", INTO(SETTING, defines), FOR_ALL, .help = "Short for -D vocab=N"},
    {"--mode", "train|infer", INTO(CHOICE, mode), FOR_ALL,
     .help = "A model with a loss trains unless this says otherwise"},
    {"--seed", "N", INTO(SEED, seed), FOR_ALL,
     .help = "Decides every random value", .preset = "0"},
    {"--attention-flops", "full|half|exact", INTO(CHOICE, attention_flops), FOR_ALL,
     .help = "Count every query-key pair, half a causal square, or the unmasked", .preset = "full"},
    {"--lora-rank", "N", INTO(COUNT, lora_rank), FOR_ALL,
     .help = "Freeze the model and train adapters of this rank", .most = 1000000},
    {"--lora-targets", "NAME,...", INTO(PATH, lora_targets), FOR_ALL,
     .help = "The `linear` layers that get one (default: q_proj,v_proj)"},
};

static const Option code[] = {
    {"--threads", "N", INTO(COUNT, threads), FOR_CODE,
     .help = "Threads (default: the cores this process may use)", .most = 1024},
    {"--adamw", "fused|forloop", INTO(CHOICE, adamw), FOR_ALL,
     .help = "Update in one pass, or in one for each operation", .preset = "fused"},
    {"--no-fuse", NULL, INTO(FLAG, no_fuse), FOR_ALL,
     .help = "Give every operation a kernel of its own"},
    {"--gemm", "native|openblas", INTO(CHOICE, gemm), FOR_CODE,
     .help = "Who multiplies the matrices", .preset = "native"},
    {"--isa", "auto|avx512|avx2|generic", INTO(CHOICE, isa), FOR_CODE,
     .help = "The instruction set", .preset = "auto"},
};

static const Option timing[] = {
    {"--min-run-time", "SECONDS", INTO(POSITIVE, min_run_time), FOR_RUN,
     .help = "Time the step for at least this long", .preset = "0.3", .most = 86400},
    {"--peak-n", "N", INTO(COUNT, peak_n), FOR_RUN,
     .help = "The side of the ceiling's square matmul", .preset = "1024", .most = 65536},
    {"--peak-gflops", "X", INTO(POSITIVE, peak_gflops), FOR_RUN | FOR_COUNT,
     .help = "Compare with this peak", .most = 1000000000000},
};

static const Option profile[] = {
    {"--steps", "N", INTO(COUNT, steps), FOR_RUN,
     .help = "Steps to run under the schedule", .preset = "6", .most = 1000000},
    {"--schedule", "PART=N,...", INTO(SCHEDULE, schedule), FOR_RUN,
     .help = "Which of them are recorded",
     .preset = "skip_first=0,wait=1,warmup=1,active=3,repeat=1"},
    {"--trace-dir", "DIR", INTO(PATH, trace_dir), FOR_RUN,
     .help = "Write DIR/profile_step_trace.json, for Perfetto"},
};

static const Option table[] = {
    {"--group-by", "op|shape|module|line", INTO(CHOICE, group_by), FOR_RUN,
     .help = "What a row stands for", .preset = "op"},
    {"--sort-by", "self|total|flops|calls", INTO(CHOICE, sort_by), FOR_RUN,
     .help = "The column to sort by", .preset = "self"},
    {"--row-limit", "N", INTO(LIMIT, row_limit), FOR_RUN,
     .help = "The most rows to print, or -1 for all", .preset = "10"},
    {"--group-by", "op|shape|module|line", INTO(CHOICE, group_by), FOR_COUNT,
     .help = "What a row stands for", .preset = "module"},
    {"--sort-by", "self|total|flops|calls", INTO(CHOICE, sort_by), FOR_COUNT,
     .help = "Print a sorted list in place of the tree"},
    {"--row-limit", "N", INTO(LIMIT, row_limit), FOR_COUNT,
     .help = "The most rows to print, or -1 for all", .preset = "40"},
};

static const Option tensors[] = {
    {"--weights", "[SCOPE=]PATH", INTO(PATHS, weights), FOR_RUN | FOR_EXEC,
     .help = "Read parameters and buffers from safetensors; may be repeated"},
    {"--inputs", "FILE", INTO(PATH, inputs), FOR_RUN | FOR_EXEC,
     .help = "Read the inputs from a safetensors file"},
    {"--steps", "N", INTO(COUNT, steps), FOR_EXEC,
     .help = "Steps to run, all on the same inputs", .preset = "1", .most = 10000000},
    {"--save", "FILE", INTO(PATH, save), FOR_EXEC,
     .help = "Save the weights, losses, outputs and gradients"},
};

static const Option output[] = {
    {"-o", "FILE", INTO(PATH, output), FOR_EMIT, .help = "Write to FILE, not to standard output"},
    {"--step-only", NULL, INTO(FLAG, step_only), FOR_EMIT, .help = "Only what libtcc compiles"},
    {"--model", NULL, INTO(FLAG, as_model), FOR_EMIT,
     .help = "A .model file to edit, in place of C"},
    {"--ir", "PASS", INTO(PASS, ir), FOR_EMIT, .help = "The IR after a pass, in place of C"},
    {"--json", NULL, INTO(FLAG, json), FOR_ALL, .help = "Print the report as JSON"},
    {"--json-out", "FILE", INTO(PATH, json_out), FOR_ALL, .help = "Also write the JSON to FILE"},
    {"--help", NULL, INTO(FLAG, help), FOR_ALL, .help = "Show this page"},
};

const OptionGroup option_groups[] = {
    {"Model", model, COUNT_OF(model)},
    {"Code", code, COUNT_OF(code)},
    {"Timing", timing, COUNT_OF(timing)},
    {"Profile", profile, COUNT_OF(profile)},
    {"Table", table, COUNT_OF(table)},
    {"Tensors", tensors, COUNT_OF(tensors)},
    {"Output", output, COUNT_OF(output)},
};
// clang-format on

const int option_group_count = COUNT_OF(option_groups);
