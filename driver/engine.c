#include "driver/engine.h"

#include "driver/target.h"
#include "runtime/measure/machine.h"

bool engine_choose(const StepOptions *step, const Machine *machine, EngineOptions *options,
                   Diag *diag) {
    static const Target *const targets[] = {
        [TARGET_CPU] = &target_cpu, [TARGET_CUDA] = &target_cuda};
    *options = (EngineOptions){.target = targets[step->code.target],
                               .plan = compile_plan_options(step),
                               .seed = step->code.seed};
    return options->target->choose(step, machine, options, diag);
}

bool engine_open(Engine *engine, Arena *arena, const Machine *machine, const EngineOptions *options,
                 Diag *diag) {
    *engine = (Engine){.arena = arena, .diag = diag, .options = *options, .machine = *machine};
    return options->target->open(engine);
}

bool engine_compile(Engine *engine, Graph *graph) {
    return pipeline_plan(graph, &engine->options.plan, &engine->plan, engine->diag) &&
           engine->options.target->compile(engine);
}

bool engine_load(Engine *engine, const TensorFiles *files) {
    const Target *target = engine->options.target;
    if (!target->allocate(engine) ||
        !load_tensors(engine->arena, files, engine->program, engine->runner, engine->diag))
        return false;
    diag_progress(engine->diag, "preparing", 0, 0);
    target->prepare(engine);
    return !engine->diag->failed;
}

static Setup setup_of(const Engine *engine, CodeOptions code, long compile_start) {
    const Graph *graph = engine->plan.graph;
    code.threads = engine->options.cpu.threads;
    return (Setup){.code = code,
                   .has_adamw = graph->training && graph->optimizer.kind == OPTIMIZER_ADAMW,
                   .compile_seconds = (double)(clock_nanoseconds() - compile_start) / 1e9,
                   .processor = engine->processor,
                   .machine = engine->machine};
}

bool engine_start(Engine *engine, Arena *arena, const StepOptions *options, Subject *subject,
                  Setup *setup, Diag *diag) {
    Machine machine = machine_probe(arena);
    EngineOptions chosen;
    if (!engine_choose(options, &machine, &chosen, diag) ||
        !engine_open(engine, arena, &machine, &chosen, diag))
        return false;

    long start = clock_nanoseconds();
    diag_progress(diag, "compiling", 0, 0);
    Model model;
    if (!compile_model(arena, options, &model, diag) || !engine_compile(engine, model.graph))
        return false;
    *setup = setup_of(engine, options->code, start);
    *subject = compile_subject(arena, options, &model);

    TensorFiles files = options->files;
    files.folder = options->own_weights ? model.folder : NULL;
    return engine_load(engine, &files);
}

bool engine_stop(Engine *engine) {
    if (!engine->options.target)
        return false;
    runner_destroy(engine->runner);
    engine->options.target->close(engine);
    return !engine->diag->failed;
}

void engine_step(const Engine *engine) {
    engine->options.target->step(engine);
}

void engine_read(const Engine *engine, const StepTensor *tensor, void *data) {
    engine->options.target->read(engine, tensor, data);
}

const Fault *engine_fault(const Engine *engine) {
    return engine->options.target->fault(engine);
}

bool engine_check(const Engine *engine) {
    const Fault *fault = engine_fault(engine);
    if (!fault)
        return !engine->diag->failed;
    if (!fault->count)
        return diag_error(engine->diag, "%s: integer division by zero", fault->place);
    return diag_error(engine->diag, "%s: index %ld is out of range: it must be 0 to %ld",
                      fault->place, fault->index, fault->count - 1);
}

bool engine_loss(const Engine *engine, float *loss) {
    for (int i = 0; i < engine->program->tensor_count; i++) {
        if (engine->program->tensors[i].role == ROLE_LOSS) {
            engine_read(engine, &engine->program->tensors[i], loss);
            return true;
        }
    }
    return false;
}
