#include "cli/engine.h"

#include <errno.h>
#include <string.h>

#include "cli/load.h"
#include "cli/units.h"

// Linux would grant the memory and kill the process once it was touched.
static bool check_memory(Job *job, Count bytes) {
    if (bytes <= (Count)job->machine.memory_bytes)
        return true;
    diag_error(job->diag, "this step needs %s of memory, and this process may use %s",
               units_scaled(job->arena, (double)bytes, "B"),
               units_scaled(job->arena, (double)job->machine.memory_bytes, "B"));
    diag_note(job->diag, "'stepc count' gives its FLOPs and memory without running it");
    return false;
}

static Count program_bytes(const StepProgram *program) {
    Count bytes = (Count)program->scratch_bytes * (Count)program->threads;
    for (int region = 0; region < REGION_COUNT; region++)
        bytes += (Count)program->region_bytes[region];
    return bytes;
}

// The plan's memory is checked first, so that no code is written for a model that cannot run.
static bool compile(Job *job, Engine *engine) {
    long start = clock_nanoseconds();
    const Plan *plan = &engine->compilation.plan;
    Text source = {.arena = job->arena};
    progress_update(job->progress, "compiling", 0, 0);
    if (!compile_plan(job, &engine->compilation) ||
        !check_memory(job, compile_total_memory(&plan->memory)) ||
        !codegen_write_step(&source, plan, &engine->target, job->diag))
        return false;
    engine->jit = jit_create(text_string(&source), engine->isa, job->diag);
    if (!engine->jit)
        return false;
    engine->program = jit_program(engine->jit);
    engine->compile_seconds = (double)(clock_nanoseconds() - start) / 1e9;
    return true;
}

static bool start_runner(Job *job, Engine *engine) {
    int threads = engine->target.threads;
    if (!check_memory(job, program_bytes(engine->program)))
        return false;
    if (engine->target.openblas && !blas_load(&engine->blas, job->diag))
        return false;
    if (threads > job->machine.cores)
        job_warn(job, "%d threads will take turns, since this process may run only %d at once",
                 threads, job->machine.cores);
    engine->runner = runner_create(engine->program, job->options->seed, engine->blas.sgemm);
    if (!engine->runner)
        return diag_error(job->diag, "cannot get the step's memory and threads: %s",
                          strerror(errno));
    return true;
}

Engine *engine_create(Job *job) {
    Engine *engine = ARENA_NEW(job->arena, Engine, 1);
    engine->isa = compile_target(job, &engine->target);
    if (!engine->isa || !compile(job, engine) || !start_runner(job, engine) ||
        !load_tensors(job, &engine->compilation.model, engine->program, engine->runner)) {
        engine_destroy(engine);
        return NULL;
    }
    progress_update(job->progress, "preparing", 0, 0);
    runner_prepare(engine->runner);
    return engine;
}

void engine_destroy(Engine *engine) {
    if (!engine)
        return;
    if (engine->runner)
        runner_destroy(engine->runner);
    if (engine->jit)
        jit_destroy(engine->jit);
}

bool engine_check(Job *job, const Engine *engine) {
    const Fault *fault = runner_fault(engine->runner);
    if (fault && !fault->count)
        return diag_error(job->diag, "%s: integer division by zero", fault->place);
    return !fault || diag_error(job->diag, "%s: index %ld is out of range: it must be 0 to %ld",
                                fault->place, fault->index, fault->count - 1);
}

bool engine_loss(const Engine *engine, float *loss) {
    for (int i = 0; i < engine->program->tensor_count; i++) {
        if (engine->program->tensors[i].role == ROLE_LOSS) {
            runner_read(engine->runner, &engine->program->tensors[i], loss);
            return true;
        }
    }
    return false;
}
