#include "cli/engine.h"

#include "base/units.h"
#include "cli/target.h"
#include "runtime/tensors/load.h"

// Linux would grant the memory and kill the process once it was touched.
bool engine_fits_host(Job *job, Count bytes) {
    if (bytes <= (Count)job->machine.memory_bytes)
        return true;
    diag_error(job->diag, "this step needs %s of memory, and this process may use %s",
               units_scaled(job->arena, (double)bytes, "B"),
               units_scaled(job->arena, (double)job->machine.memory_bytes, "B"));
    diag_note(job->diag, "'stepc count' gives its FLOPs and memory without running it");
    return false;
}

Count engine_copied_bytes(const Job *job, const StepProgram *program) {
    Count bytes = 0;
    for (int i = 0; job->options->save && i < program->tensor_count; i++) {
        const StepTensor *tensor = &program->tensors[i];
        if (tensor->role != ROLE_INPUT && tensor->role != ROLE_LITERAL)
            bytes += load_tensor_bytes(tensor);
    }
    return bytes;
}

static bool load_and_prepare(Job *job, const Engine *engine) {
    TensorFiles files = job->options->files;
    files.folder = job->wants_own_weights ? engine->compilation.model.folder : NULL;
    if (!load_tensors(job->arena, &files, engine->program, engine->runner, job->diag))
        return false;
    diag_progress(job->diag, "preparing", 0, 0);
    engine->target->prepare(engine);
    return !job->diag->failed;
}

Engine *engine_create(Job *job) {
    Engine *engine = ARENA_NEW(job->arena, Engine, 1);
    engine->target = target_of(job->options);
    if (engine->target->start(job, engine) && load_and_prepare(job, engine))
        return engine;
    engine_destroy(engine);
    return NULL;
}

void engine_destroy(Engine *engine) {
    if (engine)
        engine->target->stop(engine);
}

bool engine_check(Job *job, const Engine *engine) {
    const Fault *fault = engine->target->fault(engine);
    if (!fault)
        return !job->diag->failed;
    if (!fault->count)
        return diag_error(job->diag, "%s: integer division by zero", fault->place);
    return diag_error(job->diag, "%s: index %ld is out of range: it must be 0 to %ld", fault->place,
                      fault->index, fault->count - 1);
}

bool engine_loss(const Engine *engine, float *loss) {
    for (int i = 0; i < engine->program->tensor_count; i++) {
        if (engine->program->tensors[i].role == ROLE_LOSS) {
            engine->target->read(engine, &engine->program->tensors[i], loss);
            return true;
        }
    }
    return false;
}
