#include "runtime/tensors/load.h"

#include <string.h>

#include "runtime/tensors/supply.h"

typedef LIST(Supply) Supplies;

typedef struct {
    Arena *arena;
    Diag *diag;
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

static bool add_path(const Loader *loader, Supplies *supplies, const char *prefix,
                     const char *path) {
    Arena *arena = loader->arena;
    int i = 0;
    while (i < supplies->count && strcmp(supplies->items[i].prefix, prefix) != 0)
        i++;
    if (i == supplies->count)
        LIST_PUSH(arena, supplies,
                  (Supply){.arena = arena,
                           .diag = loader->diag,
                           .prefix = prefix,
                           .checkpoint = checkpoint_start(arena),
                           .used.arena = arena});
    return checkpoint_add(&supplies->items[i].checkpoint, path, loader->diag);
}

static bool add_folder(Loader *loader, const char *folder) {
    if (checkpoint_folder_has_weights(loader->arena, folder))
        return add_path(loader, &loader->weights, "", folder);
    diag_inform(loader->diag, "%s holds no weights, so the parameters start from the seed", folder);
    return true;
}

static bool open_files(Loader *loader, const TensorFiles *files) {
    if (files->inputs && !add_path(loader, &loader->inputs, "", files->inputs))
        return false;
    for (int i = 0; i < files->weights.count; i++) {
        WeightsPath weights = files->weights.items[i];
        if (!add_path(loader, &loader->weights, weights.prefix, weights.path))
            return false;
    }
    return files->weights.count || !files->folder || add_folder(loader, files->folder);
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
        diag_progress(loader->diag, "initialising tensor", i, program->tensor_count);
        bool is_weight = tensor->role == ROLE_PARAMETER || tensor->role == ROLE_BUFFER;
        Supply *supply =
            is_weight || tensor->role == ROLE_INPUT
                ? supply_for(is_weight ? loader->weights : loader->inputs, tensor->name)
                : NULL;
        if (supply)
            LIST_PUSH(loader->arena, &supply->wanted, (WantedTensor){.tensor = tensor});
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
            return diag_error(loader->diag,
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
        diag_warn(loader->diag,
                  "no scope of --weights holds %d of the tensors, which start from the seed",
                  seeded_weights);
    return true;
}

static void close_files(Supplies supplies) {
    for (int i = 0; i < supplies.count; i++)
        checkpoint_finish(&supplies.items[i].checkpoint);
}

bool load_tensors(Arena *arena, const TensorFiles *files, const StepProgram *program,
                  Runner *runner, Diag *diag) {
    Loader loader = {.arena = arena, .diag = diag};
    bool loaded = open_files(&loader, files) && fill_tensors(&loader, program, runner);
    close_files(loader.inputs);
    close_files(loader.weights);
    return loaded;
}
