#include "cli/compile.h"

#include <string.h>

enum { USUAL_CACHE_BYTES = 1 << 20 };

static Mode mode_of(const char *word) {
    if (!word)
        return MODE_DEFAULT;
    return strcmp(word, "train") == 0 ? MODE_TRAIN : MODE_INFER;
}

static AttentionFlops attention_flops_of(const char *word) {
    if (strcmp(word, "full") == 0)
        return ATTENTION_FULL;
    return strcmp(word, "half") == 0 ? ATTENTION_HALF : ATTENTION_EXACT;
}

bool compile_model(Job *job, Model *model) {
    const Options *options = job->options;
    FrontendOptions frontend = {.mode = mode_of(options->mode),
                                .defines = options->defines.items,
                                .define_count = options->defines.count,
                                .attention_flops = attention_flops_of(options->attention_flops),
                                .lora_rank = options->lora_rank,
                                .lora_targets = options->lora_targets ? options->lora_targets
                                                                      : "q_proj,v_proj"};
    return frontend_load(job->arena, options->model, &frontend, model, job->diag);
}

PlanOptions compile_plan_options(const Options *options) {
    return (PlanOptions){.adamw_forloop = strcmp(options->adamw, "forloop") == 0,
                         .no_fuse = options->no_fuse,
                         .keep_gradients = options->save != NULL};
}

bool compile_plan(Job *job, Compilation *compilation) {
    PlanOptions options = compile_plan_options(job->options);
    *compilation = (Compilation){0};
    return compile_model(job, &compilation->model) &&
           codegen_plan(compilation->model.graph, &options, &compilation->plan, job->diag);
}

const Isa *compile_target(Job *job, CpuTarget *target) {
    const Options *options = job->options;
    const Isa *isa = isa_find(options->isa);
    if (!isa) {
        diag_error(job->diag, "this processor lacks %s; the widest that it has is %s", options->isa,
                   isa_find("auto")->name);
        return NULL;
    }
    *target = (CpuTarget){
        .threads = options->threads ? (int)options->threads : job->machine.cores,
        .openblas = strcmp(options->gemm, "openblas") == 0,
        .tile_rows = isa->tile_rows,
        .tile_columns = isa->tile_columns,
        .cache_bytes = job->machine.cache_bytes ? job->machine.cache_bytes : USUAL_CACHE_BYTES,
    };
    return isa;
}

Count compile_total_memory(const Plan *plan) {
    const MemoryUse *memory = &plan->memory;
    return memory->parameters + memory->gradients + memory->optimizer + memory->activations;
}
