#include "cli/commands.h"

#include <string.h>

#include "cli/cli.h"
#include "cli/output.h"

enum { MOST_MIB = 850 }; // for the graph of `count`, its kernels and its report together

static bool find_peak(const Job *job, Peak *peak) {
    const Options *options = job->options;
    return peak_given(job->arena, options->peak, options->step.precision, peak, job->diag);
}

static bool prepare_trace(const Job *job, const char **path) {
    const char *folder = job->options->trace_dir;
    if (!folder)
        return true;
    *path = arena_printf(job->arena, "%s/profile_step_trace.json", folder);
    return output_make_folder(job->arena, folder, job->diag) &&
           output_check(job->arena, *path, job->diag);
}

static bool save_trace(const Job *job, const char *path, const RunFigures *run) {
    OutputFile output;
    if (!output_open(job->arena, path, &output, job->diag))
        return false;
    report_write_trace(job->arena, output.file, run);
    return output_close(&output, job->diag);
}

bool command_run(Job *job, RunFigures *run) {
    const Options *options = job->options;
    Peak peak;
    const char *trace = NULL;
    if (!find_peak(job, &peak) || !prepare_trace(job, &trace) ||
        !driver_run(job->arena, &options->step, &options->measure, peak, options->table, run,
                    job->diag) ||
        (trace && !save_trace(job, trace, run)))
        return false;
    job->report = report_run(job->arena, run, trace, job->diag->warnings);
    return true;
}

static bool run(Job *job) {
    return command_run(job, &(RunFigures){0});
}

static bool count(Job *job) {
    const Options *options = job->options;
    arena_limit(job->arena, (size_t)MOST_MIB << 20,
                arena_printf(job->arena, "the model takes more than %d MiB to count", MOST_MIB));
    Peak peak;
    StepFigures step;
    if (!find_peak(job, &peak) || !driver_count(job->arena, &options->step, options->share, peak,
                                                options->table, &step, job->diag))
        return false;
    job->report = report_count(job->arena, &step, job->diag->warnings);
    return true;
}

static bool save_results(const Job *job, SafeTensors results) {
    OutputFile output;
    if (!output_open(job->arena, job->options->save, &output, job->diag))
        return false;
    safetensors_write(output.file, results.items, results.count);
    return output_close(&output, job->diag);
}

static bool exec(Job *job) {
    const char *path = job->options->save;
    StepOptions step = job->options->step;
    step.own_weights = true;
    step.keeps_results = path != NULL;
    ExecFigures figures;
    SafeTensors results = {0};
    if (!driver_exec(job->arena, &step, job->options->exec_steps, &figures, &results, job->diag) ||
        (path && !save_results(job, results)))
        return false;
    job->report = report_exec(job->arena, &figures, path, job->diag->warnings);
    return true;
}

static bool emit(Job *job) {
    const Options *options = job->options;
    Text code = {.arena = job->arena};
    Subject subject;
    if (!driver_emit(&code, &options->step, options->emit, &subject, job->diag) ||
        (options->output && !output_text(options->output, &code, job->diag)))
        return false;
    job->report = report_emit(&code, &subject, options->output);
    return true;
}

static bool compare(Job *job) {
    const char *const *paths = job->options->reports.items;
    StoredReport old = {0}, new = {0};
    Comparison comparison;
    if (report_read(job->arena, paths[0], &old, job->diag) &&
        report_read(job->arena, paths[1], &new, job->diag) &&
        compare_reports(job->arena, &old, &new, job->options->compare, &comparison, job->diag)) {
        job->report = report_comparison(job->arena, &comparison, job->diag->warnings);
        job->status = comparison.verdict == VERDICT_SLOWER ? STATUS_REGRESSION : STATUS_DONE;
    }
    cJSON_Delete(old.tree);
    cJSON_Delete(new.tree);
    return !job->diag->failed;
}

static bool devices(Job *job) {
    const Options *options = job->options;
    DeviceFigures figures;
    if (!driver_devices(job->arena, options->peak.device, options->step.code.threads,
                        options->measure.ceiling_side, &figures, job->diag))
        return false;
    job->report = report_devices(job->arena, &figures, job->diag->warnings);
    return true;
}

const Command command_table[] = {
    {
        .name = "run",
        .bit = FOR_RUN,
        .summary = "Compile a step, profile it, time it, and report its MFU",
        .examples = {"stepc run mlp", "stepc run mlp --batch 256 --width 1024 --json",
                     "stepc run mlp --adamw forloop --trace-dir traces",
                     "stepc run resnet18 --mode infer --group-by shape --sort-by flops"},
        .perform = run,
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
        .perform = count,
    },
    {
        .name = "exec",
        .bit = FOR_EXEC,
        .summary = "Run steps on given tensors and save the results",
        .examples = {"stepc exec mlp --steps 10 --save trained.safetensors",
                     "stepc exec mlp --weights trained.safetensors --inputs batch.safetensors"},
        .perform = exec,
    },
    {
        .name = "emit",
        .bit = FOR_EMIT,
        .summary = "Write the step as a standalone C or CUDA program",
        .examples = {"stepc emit mlp -o step.c && cc -O2 -march=native step.c -lm -pthread",
                     "stepc emit mlp --target cuda -o step.cu && nvcc step.cu -lcublas",
                     "stepc emit mlp --step-only", "stepc emit mlp --depth 1 --ir autograd"},
        .perform = emit,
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
        .perform = compare,
    },
    {
        .name = "devices",
        .bit = FOR_DEVICES,
        .summary = "List the known devices, and measure this machine's limits",
        .examples = {"stepc devices --threads 1", "stepc devices --device h100-sxm"},
        .perform = devices,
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
