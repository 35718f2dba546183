#include "cli/compile.h"

#include <string.h>

enum { USUAL_CACHE_BYTES = 1 << 20 };

static Mode mode_of(const Options *options) {
    if (!options->mode)
        return options->context.given ? MODE_INFER : MODE_DEFAULT;
    return strcmp(options->mode, "train") == 0 ? MODE_TRAIN : MODE_INFER;
}

static AttentionFlops attention_flops_of(const char *word) {
    if (strcmp(word, "full") == 0)
        return ATTENTION_FULL;
    return strcmp(word, "half") == 0 ? ATTENTION_HALF : ATTENTION_EXACT;
}

static DefineList defines_at(const Job *job, long batch) {
    DefineList defines = {0};
    for (int i = 0; i < job->options->defines.count; i++)
        LIST_PUSH(job->arena, &defines, job->options->defines.items[i]);
    if (batch)
        LIST_PUSH(job->arena, &defines, (Define){"batch", arena_printf(job->arena, "%ld", batch)});
    return defines;
}

bool compile_model_at(Job *job, long batch, Model *model) {
    const Options *options = job->options;
    DefineList defines = defines_at(job, batch);
    FrontendOptions frontend = {.mode = mode_of(options),
                                .defines = defines.items,
                                .define_count = defines.count,
                                .attention_flops = attention_flops_of(options->attention_flops),
                                .recompute_layers = options->recompute,
                                .decoding = options->context.given,
                                .context = options->context.value,
                                .lora_rank = options->lora_rank,
                                .lora_targets = options->lora_targets ? options->lora_targets
                                                                      : "q_proj,v_proj"};
    return frontend_load(job->arena, options->model, &frontend, model, job->diag);
}

bool compile_model(Job *job, Model *model) {
    if (!compile_model_at(job, 0, model))
        return false;
    job->model = arena_copy(job->arena, model, sizeof *model);
    for (int i = 0; i < model->notes.count; i++)
        diag_inform(job->diag, "%s", model->notes.items[i]);
    return true;
}

Precision compile_precision(const Options *options) {
    Precision precision = PRECISION_FP32;
    while (strcmp(precision_name(precision), options->dtype) != 0)
        precision++;
    return precision;
}

int compile_float_bytes(const Options *options) {
    return (int)count_bytes(1, precision_dtype(compile_precision(options)));
}

int compile_threads(const Job *job) {
    return job->options->threads ? (int)job->options->threads : job->machine.cores;
}

// A GPU stores every tensor in fp32, and narrows only the operands of products.
PlanOptions compile_plan_options(const Options *options) {
    bool for_cuda = options_for_cuda(options);
    return (PlanOptions){.adamw_forloop = strcmp(options->adamw, "forloop") == 0,
                         .no_fuse = options->no_fuse,
                         .keep_gradients = options->save != NULL,
                         .rules = for_cuda ? &cuda_rules : &cpu_rules,
                         .dtype =
                             for_cuda ? DTYPE_FP32 : precision_dtype(compile_precision(options))};
}

bool compile_plan(Job *job, Compilation *compilation) {
    PlanOptions options = compile_plan_options(job->options);
    *compilation = (Compilation){0};
    return compile_model(job, &compilation->model) &&
           pipeline_plan(compilation->model.graph, &options, &compilation->plan, job->diag);
}

bool compile_refuse_dtype(Job *job, const char *runs) {
    const char *dtype = job->options->dtype;
    diag_error(job->diag, "%s, not %s", runs, dtype);
    diag_note(job->diag, "'stepc count --dtype %s' counts the step without running it", dtype);
    return false;
}

const Isa *compile_target(Job *job, CpuTarget *target) {
    const Options *options = job->options;
    if (strcmp(options->dtype, "fp32") != 0) {
        compile_refuse_dtype(job, "the CPU runs only fp32");
        return NULL;
    }
    const Isa *isa = isa_find(options->isa);
    if (!isa) {
        diag_error(job->diag, "this processor lacks %s; the widest that it has is %s", options->isa,
                   isa_find("auto")->name);
        return NULL;
    }
    *target = (CpuTarget){
        .threads = compile_threads(job),
        .openblas = strcmp(options->gemm, "openblas") == 0,
        .tile_rows = isa->tile_rows,
        .tile_columns = isa->tile_columns,
        .cache_bytes = job->machine.cache_bytes ? job->machine.cache_bytes : USUAL_CACHE_BYTES,
    };
    return isa;
}

Count compile_total_memory(const MemoryUse *memory) {
    return memory->parameters + memory->gradients + memory->optimizer + memory->activations;
}
