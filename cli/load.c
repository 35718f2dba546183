#include "cli/load.h"

#include <string.h>
#include <unistd.h>

#include "cli/supply.h"

typedef LIST(Supply) Supplies;

typedef struct {
    Job *job;
    Supplies weights; // one for each scope
    Supplies inputs;  // one at most
} Loader;

Shape load_tensor_shape(const StepTensor *tensor) {
    Shape shape = {.rank = tensor->rank};
    for (int d = 0; d < tensor->rank; d++)
        shape.dim[d] = tensor->shape[d];
    return shape;
}

size_t load_tensor_bytes(const StepTensor *tensor) {
    return (size_t)(tensor_size(tensor) * tensor_element_bytes(tensor));
}

static bool add_path(Job *job, Supplies *supplies, const char *prefix, const char *path) {
    int i = 0;
    while (i < supplies->count && strcmp(supplies->items[i].prefix, prefix) != 0)
        i++;
    if (i == supplies->count)
        LIST_PUSH(job->arena, supplies,
                  (Supply){.job = job,
                           .prefix = prefix,
                           .checkpoint = checkpoint_start(job->arena),
                           .used.arena = job->arena});
    return checkpoint_add(&supplies->items[i].checkpoint, path, job->diag);
}

// A path may have an `=` of its own, as in runs/lr=0.1/.
static bool add_weights(Loader *loader, const char *argument) {
    int length = (int)strcspn(argument, "=/");
    if (length == 0 || argument[length] != '=' || access(argument, F_OK) == 0)
        return add_path(loader->job, &loader->weights, "", argument);
    const char *prefix = arena_printf(loader->job->arena, "%.*s.", length, argument);
    return add_path(loader->job, &loader->weights, prefix, argument + length + 1);
}

static bool add_own_weights(Loader *loader, const char *folder) {
    Job *job = loader->job;
    if (checkpoint_folder_has_weights(job->arena, folder))
        return add_path(job, &loader->weights, "", folder);
    job_note(job, "%s holds no weights, so the parameters start from the seed", folder);
    return true;
}

static bool open_files(Loader *loader, const Model *model) {
    Job *job = loader->job;
    const Options *options = job->options;
    if (options->inputs && !add_path(job, &loader->inputs, "", options->inputs))
        return false;
    for (int i = 0; i < options->weights.count; i++)
        if (!add_weights(loader, options->weights.items[i]))
            return false;
    if (job->wants_own_weights && model->folder && !options->weights.count)
        return add_own_weights(loader, model->folder);
    return true;
}

// The one with the innermost scope around `name`, or NULL.
static Supply *supply_for(Supplies supplies, const char *name) {
    Supply *best = NULL;
    for (int i = 0; i < supplies.count; i++) {
        size_t length = strlen(supplies.items[i].prefix);
        if (strncmp(name, supplies.items[i].prefix, length) == 0 &&
            (!best || length > strlen(best->prefix)))
            best = &supplies.items[i];
    }
    return best;
}

// Fills the tensors that no file is meant to supply. Returns how many of those are weights.
static int share_out(Loader *loader, const StepProgram *program, Runner *runner) {
    int seeded_weights = 0;
    for (int i = 0; i < program->tensor_count; i++) {
        const StepTensor *tensor = &program->tensors[i];
        progress_update(loader->job->progress, "initialising tensor", i, program->tensor_count);
        bool is_weight = tensor->role == ROLE_PARAMETER || tensor->role == ROLE_BUFFER;
        Supply *supply =
            is_weight || tensor->role == ROLE_INPUT
                ? supply_for(is_weight ? loader->weights : loader->inputs, tensor->name)
                : NULL;
        if (supply)
            LIST_PUSH(loader->job->arena, &supply->wanted, (Wanted){.tensor = tensor});
        else if (tensor->fill != FILL_NONE)
            runner_fill(runner, tensor);
        seeded_weights += is_weight && !supply;
    }
    return seeded_weights;
}

static bool check_scopes(const Loader *loader) {
    for (int i = 0; i < loader->weights.count; i++) {
        const Supply *supply = &loader->weights.items[i];
        if (*supply->prefix && !supply->wanted.count)
            return diag_error(loader->job->diag,
                              "--weights: the model has no parameter whose name starts with '%s'",
                              supply->prefix);
    }
    return true;
}

// All are matched before any is copied, so that one error lists everything that is wrong.
static bool read_supplies(Supplies supplies, Runner *runner) {
    bool ok = true;
    for (int i = 0; i < supplies.count; i++)
        ok = supply_match(&supplies.items[i]) && ok;
    for (int i = 0; ok && i < supplies.count; i++)
        ok = supply_copy(&supplies.items[i], runner);
    return ok;
}

static bool fill_tensors(Loader *loader, const StepProgram *program, Runner *runner) {
    int seeded_weights = share_out(loader, program, runner);
    if (!check_scopes(loader) || !read_supplies(loader->inputs, runner) ||
        !read_supplies(loader->weights, runner))
        return false;
    if (seeded_weights && loader->weights.count)
        job_warn(loader->job,
                 "no scope of --weights holds %d of the tensors, which start from the seed",
                 seeded_weights);
    return true;
}

static void close_files(Supplies supplies) {
    for (int i = 0; i < supplies.count; i++)
        checkpoint_finish(&supplies.items[i].checkpoint);
}

bool load_tensors(Job *job, const Model *model, const StepProgram *program, Runner *runner) {
    Loader loader = {.job = job};
    bool loaded = open_files(&loader, model) && fill_tensors(&loader, program, runner);
    close_files(loader.inputs);
    close_files(loader.weights);
    return loaded;
}
