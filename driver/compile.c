#include "driver/compile.h"

#include "codegen/cpu/cpu.h"
#include "codegen/cuda/cuda.h"

const char *const compile_isa_names[] = {
    [ISA_AUTO] = "auto", [ISA_AVX512] = "avx512", [ISA_AVX2] = "avx2", [ISA_GENERIC] = "generic"};

bool compile_model(Arena *arena, const StepOptions *options, Model *model, Diag *diag) {
    if (!frontend_load(arena, options->model, &options->frontend, model, diag))
        return false;
    for (int i = 0; i < model->notes.count; i++)
        diag_inform(diag, "%s", model->notes.items[i]);
    return true;
}

Subject compile_subject(Arena *arena, const StepOptions *options, const Model *model) {
    Subject subject = {.name = model->name,
                       .training = model->graph->training,
                       .precision = options->precision,
                       .attention_flops = options->frontend.attention_flops,
                       .decoding = options->frontend.decoding,
                       .context = options->frontend.context,
                       .tokens_per_step = model->tokens_per_step,
                       .linear_products = model->linear_products};
    for (int i = 0; i < model->settings.count; i++) {
        Setting setting = model->settings.items[i];
        LIST_PUSH(arena, &subject.settings,
                  (SubjectSetting){setting.name, setting.json, setting.changed});
    }
    LIST_PUSH(arena, &subject.sources, model->source);
    for (int i = 0; i < model->used.count; i++)
        LIST_PUSH(arena, &subject.sources, model->used.items[i]);
    for (int i = 0; i < model->notes.count; i++)
        LIST_PUSH(arena, &subject.notes, model->notes.items[i]);
    return subject;
}

// A GPU stores every tensor in fp32, and narrows only the operands of products.
PlanOptions compile_plan_options(const StepOptions *options) {
    bool for_cuda = options->code.target == TARGET_CUDA;
    return (PlanOptions){.rules = for_cuda ? &cuda_rules : &cpu_rules,
                         .dtype = for_cuda ? DTYPE_FP32 : precision_dtype(options->precision),
                         .adamw_forloop = options->code.adamw == ADAMW_FORLOOP,
                         .no_fuse = options->code.no_fuse,
                         .keep_gradients = options->keeps_results};
}

bool compile_plan(Arena *arena, const StepOptions *options, PlannedStep *step, Diag *diag) {
    Model model;
    if (!compile_model(arena, options, &model, diag))
        return false;
    step->subject = compile_subject(arena, options, &model);
    PlanOptions plan = compile_plan_options(options);
    return pipeline_plan(model.graph, &plan, &step->plan, diag);
}
