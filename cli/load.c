#include "cli/load.h"

#include <stdlib.h>

#include "ir/map.h"
#include "runtime/safetensors.h"

enum { MOST_MISFITS_SHOWN = 20, MOST_UNUSED_SHOWN = 3 };

typedef LIST(const StepTensor *) TensorList;

// One file, and the tensors that it has to supply.
typedef struct {
    Job *job;
    Runner *runner;
    const char *path;
    TensorList wanted;
    Safetensors *file;
} Supply;

Shape load_tensor_shape(const StepTensor *tensor) {
    Shape shape = {.rank = tensor->rank};
    for (int d = 0; d < tensor->rank; d++)
        shape.dim[d] = tensor->shape[d];
    return shape;
}

size_t load_tensor_bytes(const StepTensor *tensor) {
    return (size_t)tensor_size(tensor) * (tensor->is_integer ? sizeof(long) : sizeof(float));
}

// Why `stored` cannot be the value of `tensor`, or NULL if it can.
static const char *misfit(Arena *arena, const StepTensor *tensor, const SafeTensor *stored) {
    Shape shape = load_tensor_shape(tensor);
    if (!stored)
        return arena_printf(arena, "is missing; the model needs %s", shape_text(arena, &shape));
    if (!shape_equal(&stored->shape, &shape))
        return arena_printf(arena, "is %s, but the model needs %s",
                            shape_text(arena, &stored->shape), shape_text(arena, &shape));
    if (tensor->is_integer ? !stored->type->read_integer : !stored->type->read_float)
        return arena_printf(arena, "is %s, but the model needs %s", stored->type->name,
                            tensor->is_integer ? "integers" : "F32, F16, BF16 or F64");
    return NULL;
}

static bool check_fit(const Supply *supply) {
    Diag *diag = supply->job->diag;
    int misfits = 0;
    for (int i = 0; i < supply->wanted.count; i++) {
        const StepTensor *tensor = supply->wanted.items[i];
        const SafeTensor *stored = safetensors_find(supply->file, tensor->name);
        const char *why = misfit(supply->job->arena, tensor, stored);
        if (why && misfits++ == 0)
            diag_error(diag, "%s does not fit the model", supply->path);
        if (why && misfits <= MOST_MISFITS_SHOWN)
            diag_note(diag, "'%s' %s", tensor->name, why);
    }
    if (misfits > MOST_MISFITS_SHOWN)
        diag_note(diag, "and %d more", misfits - MOST_MISFITS_SHOWN);
    return misfits == 0;
}

static void note_unused(const Supply *supply) {
    Map used = {.arena = supply->job->arena};
    for (int i = 0; i < supply->wanted.count; i++)
        map_put(&used, supply->wanted.items[i]->name, supply->file);

    Text names = {.arena = supply->job->arena};
    int unused = 0;
    for (int i = 0; i < safetensors_count(supply->file); i++) {
        const char *name = safetensors_at(supply->file, i)->name;
        if (!map_get(&used, name) && unused++ < MOST_UNUSED_SHOWN)
            text_printf(&names, "%s'%s'", names.length ? ", " : "", name);
    }
    if (unused > MOST_UNUSED_SHOWN)
        text_printf(&names, " and %d more", unused - MOST_UNUSED_SHOWN);
    if (unused > 0)
        job_note(supply->job, "%s: skipped %s, which the model has no use for", supply->path,
                 text_string(&names));
}

// An ignored target passes here. If it is used as an index after all, the step reports a fault.
static bool check_bound(const Supply *supply, const StepTensor *tensor, const long *values) {
    long count = tensor->is_integer && tensor->bound > 0 ? tensor_size(tensor) : 0;
    for (long i = 0; i < count; i++)
        if ((values[i] < 0 || values[i] >= tensor->bound) && values[i] != IGNORED_TARGET)
            return diag_error(supply->job->diag,
                              "%s: element %ld of '%s' is %ld, but it must be 0 to %ld",
                              supply->path, i, tensor->name, values[i], tensor->bound - 1);
    return true;
}

static bool copy_tensor(const Supply *supply, const StepTensor *tensor) {
    const SafeTensor *stored = safetensors_find(supply->file, tensor->name);
    void *values = malloc(load_tensor_bytes(tensor));
    if (!values)
        return diag_error(supply->job->diag, "out of memory while reading '%s'", tensor->name);
    element_convert(stored->type, stored->data, tensor_size(tensor), values);
    bool in_range = check_bound(supply, tensor, values);
    if (in_range)
        runner_write(supply->runner, tensor, values);
    free(values);
    return in_range;
}

// A checkpoint from before the fine-tune has no adapters, so they start afresh.
static void start_new_adapters(Supply *supply) {
    int kept = 0;
    for (int i = 0; i < supply->wanted.count; i++) {
        const StepTensor *tensor = supply->wanted.items[i];
        if (tensor->is_adapter && !safetensors_find(supply->file, tensor->name))
            runner_fill(supply->runner, tensor);
        else
            supply->wanted.items[kept++] = tensor;
    }
    if (kept < supply->wanted.count)
        job_note(supply->job, "%s lacks %d of the adapters' tensors, which start afresh",
                 supply->path, supply->wanted.count - kept);
    supply->wanted.count = kept;
}

static bool read_supply(Supply *supply) {
    if (!supply->path)
        return true;
    supply->file = safetensors_create(supply->path, supply->job->diag);
    if (supply->file)
        start_new_adapters(supply);
    bool read = supply->file && check_fit(supply);
    for (int i = 0; read && i < supply->wanted.count; i++) {
        progress_update(supply->job->progress, "reading tensor", i, supply->wanted.count);
        read = copy_tensor(supply, supply->wanted.items[i]);
    }
    if (read)
        note_unused(supply);
    safetensors_destroy(supply->file);
    return read;
}

bool load_tensors(Job *job, const StepProgram *program, Runner *runner) {
    const PathList *paths = &job->options->weights;
    Supply weights = {.job = job, .runner = runner, .path = paths->count ? paths->items[paths->count - 1] : NULL};
    Supply inputs = {.job = job, .runner = runner, .path = job->options->inputs};
    for (int i = 0; i < program->tensor_count; i++) {
        const StepTensor *tensor = &program->tensors[i];
        progress_update(job->progress, "initialising tensor", i, program->tensor_count);
        if (weights.path && (tensor->role == ROLE_PARAMETER || tensor->role == ROLE_BUFFER))
            LIST_PUSH(job->arena, &weights.wanted, tensor);
        else if (inputs.path && tensor->role == ROLE_INPUT)
            LIST_PUSH(job->arena, &inputs.wanted, tensor);
        else if (tensor->fill != FILL_NONE)
            runner_fill(runner, tensor);
    }
    return read_supply(&inputs) && read_supply(&weights);
}
