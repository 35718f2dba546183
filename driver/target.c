#include "driver/target.h"

#include "base/units.h"

bool target_refuse_precision(Precision precision, const char *runs, Diag *diag) {
    const char *name = precision_name(precision);
    diag_error(diag, "%s, not %s", runs, name);
    diag_note(diag, "'stepc count --dtype %s' counts the step without running it", name);
    return false;
}

bool target_point_to_count(Diag *diag) {
    diag_note(diag, "'stepc count' gives its FLOPs and memory without running it");
    return false;
}

static Count result_bytes(const StepProgram *program) {
    Count bytes = 0;
    for (int i = 0; i < program->tensor_count; i++) {
        const StepTensor *tensor = &program->tensors[i];
        if (tensor->role != ROLE_INPUT && tensor->role != ROLE_LITERAL)
            bytes += load_tensor_bytes(tensor);
    }
    return bytes;
}

// Linux would grant the memory and kill the process once it was touched.
bool target_fits_host(const Engine *engine, Count bytes) {
    if (engine->program && engine->options.plan.keep_gradients)
        bytes += result_bytes(engine->program);
    if (bytes <= (Count)engine->machine.memory_bytes)
        return true;
    diag_error(engine->diag, "this step needs %s of memory, and this process may use %s",
               units_scaled(engine->arena, (double)bytes, "B"),
               units_scaled(engine->arena, (double)engine->machine.memory_bytes, "B"));
    return target_point_to_count(engine->diag);
}
