#include "runtime/tensors/supply.h"

#include <stdlib.h>
#include <string.h>

#include "runtime/tensors/load.h"

enum { IGNORED_TARGET = -100 }; // PyTorch's ignore_index
enum { MOST_MISFITS_SHOWN = 20, MOST_UNUSED_SHOWN = 3 };

static const char *path_of(const Supply *supply) {
    return text_string(&supply->checkpoint.paths);
}

// A stored tensor serves once, so that a name that is only alike never stands in for a missing one.
static void offer(Supply *supply, WantedTensor *wanted, const SafeTensor *stored) {
    if (wanted->stored || !stored || map_get(&supply->used, stored->name))
        return;
    wanted->stored = stored;
    map_put(&supply->used, stored->name, wanted);
}

static void find_tensors(Supply *supply) {
    const Checkpoint *checkpoint = &supply->checkpoint;
    size_t scope = strlen(supply->prefix);
    WantedTensor *all = supply->wanted.items;
    for (int i = 0; i < supply->wanted.count; i++)
        offer(supply, &all[i], checkpoint_find(checkpoint, all[i].tensor->name + scope));
    for (int i = 0; i < supply->wanted.count; i++)
        offer(supply, &all[i], checkpoint_find(checkpoint, all[i].tensor->name));
    for (int i = 0; i < supply->wanted.count; i++)
        offer(supply, &all[i], checkpoint_find_alike(checkpoint, all[i].tensor->name + scope));
}

// Why `stored` cannot be the value of `tensor`, or NULL if it can.
static const char *misfit(Arena *arena, const StepTensor *tensor, const SafeTensor *stored) {
    Shape shape = load_tensor_shape(tensor);
    if (!stored && tensor->is_adapter) // a checkpoint from before the fine-tune has none
        return NULL;
    if (!stored)
        return arena_printf(arena, "is missing; the model needs %s", shape_text(arena, &shape));
    if (!shape_equal(&stored->shape, &shape))
        return arena_printf(arena, "is %s, but the model needs %s",
                            shape_text(arena, &stored->shape), shape_text(arena, &shape));
    if (tensor->dtype == DTYPE_INT64 ? !stored->type->read_integer : !stored->type->read_float)
        return arena_printf(arena, "is %s, but the model needs %s", stored->type->name,
                            tensor->dtype == DTYPE_INT64 ? "integers" : "F32, F16, BF16 or F64");
    return NULL;
}

bool supply_match(Supply *supply) {
    find_tensors(supply);
    Diag *diag = supply->diag;
    int misfits = 0;
    for (int i = 0; i < supply->wanted.count; i++) {
        WantedTensor wanted = supply->wanted.items[i];
        const char *why = misfit(supply->arena, wanted.tensor, wanted.stored);
        if (!why)
            continue;
        if (misfits == 0 && diag->failed)
            diag_note(diag, "nor does %s", path_of(supply));
        diag_error(diag, "%s does not fit the model", path_of(supply));
        if (misfits++ < MOST_MISFITS_SHOWN)
            diag_note(diag, "'%s' %s", wanted.tensor->name, why);
    }
    if (misfits > MOST_MISFITS_SHOWN)
        diag_note(diag, "and %d more", misfits - MOST_MISFITS_SHOWN);
    return misfits == 0;
}

static void note_unused(const Supply *supply) {
    Text names = {.arena = supply->arena};
    int unused = 0;
    for (int f = 0; f < supply->checkpoint.files.count; f++) {
        const Safetensors *file = supply->checkpoint.files.items[f];
        for (int i = 0; i < safetensors_count(file); i++) {
            const char *name = safetensors_at(file, i)->name;
            if (!map_get(&supply->used, name) && unused++ < MOST_UNUSED_SHOWN)
                text_printf(&names, "%s'%s'", names.length ? ", " : "", name);
        }
    }
    if (unused > MOST_UNUSED_SHOWN)
        text_printf(&names, " and %d more", unused - MOST_UNUSED_SHOWN);
    if (unused > 0)
        diag_inform(supply->diag, "%s: skipped %s, which the model has no use for", path_of(supply),
                    text_string(&names));
}

// An ignored target passes here. If it is used as an index after all, the step reports a fault.
static bool check_bound(const Supply *supply, const StepTensor *tensor, const long *values) {
    long count = tensor->dtype == DTYPE_INT64 && tensor->bound > 0 ? tensor_size(tensor) : 0;
    for (long i = 0; i < count; i++)
        if ((values[i] < 0 || values[i] >= tensor->bound) && values[i] != IGNORED_TARGET)
            return diag_error(supply->diag,
                              "%s: element %ld of '%s' is %ld, but it must be 0 to %ld",
                              path_of(supply), i, tensor->name, values[i], tensor->bound - 1);
    return true;
}

static bool copy_tensor(const Supply *supply, Runner *runner, const StepTensor *tensor,
                        const SafeTensor *stored) {
    void *values = malloc(load_tensor_bytes(tensor));
    if (!values)
        return diag_error(supply->diag, "out of memory while reading '%s'", tensor->name);
    element_convert(stored->type, stored->data, tensor_size(tensor), values);
    bool in_range = check_bound(supply, tensor, values);
    if (in_range)
        runner_write(runner, tensor, values);
    free(values);
    return in_range;
}

bool supply_copy(const Supply *supply, Runner *runner) {
    int new_adapters = 0;
    for (int i = 0; i < supply->wanted.count; i++) {
        diag_progress(supply->diag, "reading tensor", i, supply->wanted.count);
        WantedTensor wanted = supply->wanted.items[i];
        if (!wanted.stored) {
            runner_fill(runner, wanted.tensor);
            new_adapters++;
        } else if (!copy_tensor(supply, runner, wanted.tensor, wanted.stored)) {
            return false;
        }
    }
    if (new_adapters)
        diag_inform(supply->diag, "%s lacks %d of the adapters' tensors, which start afresh",
                    path_of(supply), new_adapters);
    note_unused(supply);
    return true;
}
