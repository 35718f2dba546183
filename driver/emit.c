// The step as C or CUDA, as the IR after one pass, or as a model file.
#include "driver/driver.h"
#include "driver/target.h"
#include "runtime/measure/machine.h"

static bool write_code(Text *out, const StepOptions *options, bool step_only, Subject *subject,
                       Diag *diag) {
    Machine machine = machine_probe(out->arena);
    EngineOptions chosen;
    PlannedStep step;
    if (!engine_choose(options, &machine, &chosen, diag) ||
        !compile_plan(out->arena, options, &step, diag))
        return false;
    *subject = step.subject;
    return chosen.target->write(out, &step.plan, &chosen, step_only, diag);
}

bool driver_emit(Text *out, const StepOptions *options, EmitForm form, int pass, Subject *subject,
                 Diag *diag) {
    if (form == EMIT_PROGRAM || form == EMIT_STEP)
        return write_code(out, options, form == EMIT_STEP, subject, diag);
    Model model;
    if (!compile_model(out->arena, options, &model, diag))
        return false;
    *subject = compile_subject(out->arena, options, &model);
    if (form == EMIT_MODEL)
        return frontend_write_model(out, &model, diag);
    PlanOptions plan = compile_plan_options(options);
    return pipeline_print_ir(out, model.graph, &plan, pass, diag);
}
