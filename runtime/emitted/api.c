// The part of api.h that is the same on every target. It is plain C that is also C++.
#include <stdio.h>

#include "runtime/emitted/target.h"

// From the end, so that an input that is called "loss" does not hide the loss.
const StepTensor *step_find(const char *name) {
    for (int i = step_program.tensor_count - 1; i >= 0; i--) {
        const StepTensor *tensor = &step_program.tensors[i];
        const char *prefix = tensor->role == ROLE_OUTPUT ? "output." : "";
        if (tensor->role != ROLE_LITERAL && strncmp(name, prefix, strlen(prefix)) == 0 &&
            strcmp(name + strlen(prefix), tensor->name) == 0)
            return tensor;
    }
    return NULL;
}

long step_bytes(const StepTensor *tensor) {
    return tensor ? tensor_size(tensor) * tensor_element_bytes(tensor) : 0;
}

int step_write(Step *step, const StepTensor *tensor, const void *data, long bytes) {
    if (!tensor || bytes != step_bytes(tensor))
        return 0;
    target_copy(step, tensor, (void *)data, 1);
    if (tensor->role != ROLE_INPUT)
        step->prepared = 0;
    return 1;
}

int step_read(Step *step, const StepTensor *tensor, void *data, long bytes) {
    if (!tensor || bytes != step_bytes(tensor))
        return 0;
    target_copy(step, tensor, data, 0);
    return 1;
}

const char *step_run(Step *step) {
    if (!step->prepared)
        target_prepare(step);
    step->prepared = 1;
    Fault fault = target_step(step);
    if (!fault.place)
        return NULL;
    if (fault.count)
        snprintf(step->fault, sizeof step->fault, "%s: index %ld is outside 0..%ld", fault.place,
                 fault.index, fault.count);
    else
        snprintf(step->fault, sizeof step->fault, "%s: integer division by zero", fault.place);
    return step->fault;
}
