// stepc exec: runs steps for their results rather than for their speed.
#include <math.h>

#include "base/map.h"
#include "cli/commands.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/target.h"
#include "runtime/tensors/load.h"
#include "runtime/tensors/safetensors.h"

typedef struct {
    Job *job;
    Engine *engine;
    LIST(float) losses;
    LIST(SafeTensor) saved;
} Execution;

// Copies the tensors of one role as they are now, since the next step overwrites them.
static void keep(Execution *execution, Role role, const char *prefix) {
    Arena *arena = execution->job->arena;
    const StepProgram *program = execution->engine->program;
    for (int i = 0; i < program->tensor_count; i++) {
        const StepTensor *tensor = &program->tensors[i];
        if (tensor->role != role)
            continue;
        void *data = arena_alloc(arena, load_tensor_bytes(tensor));
        execution->engine->target->read(execution->engine, tensor, data);
        SafeTensor copy = {.name = arena_printf(arena, "%s%s", prefix, tensor->name),
                           .type = element_type_find(dtype_traits(tensor->dtype)->safetensors),
                           .shape = load_tensor_shape(tensor),
                           .data = data};
        LIST_PUSH(arena, &execution->saved, copy);
    }
}

static void keep_losses(Execution *execution) {
    SafeTensor losses = {.name = "loss",
                         .type = element_type_find("F32"),
                         .shape = SHAPE(execution->losses.count),
                         .data = execution->losses.items};
    if (execution->losses.count > 0)
        LIST_PUSH(execution->job->arena, &execution->saved, losses);
}

static bool run_steps(Execution *execution) {
    Job *job = execution->job;
    for (long step = 0; step < job->options->steps; step++) {
        diag_progress(job->diag, "step", step, job->options->steps);
        execution->engine->target->step(execution->engine);
        if (!engine_check(job, execution->engine))
            return false;
        float loss = 0;
        if (engine_loss(execution->engine, &loss))
            LIST_PUSH(job->arena, &execution->losses, loss);
        if (step == 0 && job->options->save) {
            keep(execution, ROLE_OUTPUT, "output.");
            keep(execution, ROLE_GRADIENT, "grad.");
        }
    }
    return true;
}

// A model is free to call a parameter "loss".
static bool check_names_differ(const Execution *execution) {
    Map seen = {.arena = execution->job->arena};
    for (int i = 0; i < execution->saved.count; i++) {
        SafeTensor *tensor = &execution->saved.items[i];
        if (map_get(&seen, tensor->name))
            return diag_error(execution->job->diag,
                              "two tensors would be saved as '%s'; rename the one in the model",
                              tensor->name);
        map_put(&seen, tensor->name, tensor);
    }
    return true;
}

static bool save(Execution *execution) {
    Job *job = execution->job;
    keep(execution, ROLE_PARAMETER, "");
    keep(execution, ROLE_BUFFER, "");
    keep_losses(execution);
    OutputFile output;
    if (!engine_check(job, execution->engine) || !check_names_differ(execution) ||
        !output_open(job->arena, job->options->save, &output, job->diag))
        return false;
    safetensors_write(output.file, execution->saved.items, execution->saved.count);
    return output_close(&output, job->diag);
}

static void add_losses(const Execution *execution, cJSON *report) {
    cJSON *losses = cJSON_AddArrayToObject(report, "losses");
    bool finite = true;
    for (int i = 0; i < execution->losses.count; i++) {
        float loss = execution->losses.items[i];
        if (finite && !isfinite(loss))
            diag_warn(execution->job->diag, "the loss of step %d is not finite", i + 1);
        finite = finite && isfinite(loss);
        cJSON_AddItemToArray(losses, cJSON_CreateNumber(loss));
    }
}

static cJSON *make_report(const Execution *execution) {
    const Job *job = execution->job;
    cJSON *report = report_create(&execution->engine->compilation.model);
    report_engine(job, report, execution->engine);
    json_add_number(report, "steps", (double)job->options->steps);
    add_losses(execution, report);
    json_add_string(report, "save_path", job->options->save);
    json_add_number(report, "saved_tensors",
                    job->options->save ? (double)execution->saved.count : NAN);
    report_warnings(job, report);
    return report;
}

cJSON *command_exec(Job *job) {
    const char *path = job->options->save;
    if (path && !output_check(job->arena, path, job->diag))
        return NULL;
    job->wants_own_weights = true;
    Execution execution = {.job = job, .engine = engine_create(job)};
    bool done = execution.engine && run_steps(&execution) && (!path || save(&execution));
    cJSON *report = done ? make_report(&execution) : NULL;
    engine_destroy(execution.engine);
    return report_unless_failed(job, report);
}
