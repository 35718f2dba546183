// stepc emit: the step as C or CUDA, as the IR after one pass, or as a model file.
#include <string.h>

#include "cli/commands.h"
#include "cli/output.h"
#include "cli/report.h"
#include "cli/target.h"

// The name was checked when the options were read.
static int pass_index(const char *name) {
    int index = 0;
    while (strcmp(pipeline_pass_name(index), name) != 0)
        index++;
    return index;
}

static bool write_ir(Job *job, Model *model, Text *out) {
    PlanOptions options = compile_plan_options(job->options);
    return compile_model(job, model) &&
           pipeline_print_ir(out, model->graph, &options, pass_index(job->options->ir), job->diag);
}

static bool write_model(Job *job, Model *model, Text *out) {
    return compile_model(job, model) && frontend_write_model(out, model, job->diag);
}

static bool write_code(Job *job, Compilation *compilation, Text *out) {
    if (job->options->as_model)
        return write_model(job, &compilation->model, out);
    if (job->options->ir)
        return write_ir(job, &compilation->model, out);
    return target_of(job->options)->write(job, compilation, out);
}

static long count_lines(const Text *text) {
    long lines = 0;
    for (size_t i = 0; i < text->length; i++)
        lines += text->data[i] == '\n';
    return lines;
}

cJSON *command_emit(Job *job) {
    const char *path = job->options->output;
    if (path && !output_check(job->arena, path, job->diag))
        return NULL;
    Compilation compilation;
    Text code = {.arena = job->arena};
    if (!write_code(job, &compilation, &code) || (path && !output_text(path, &code, job->diag)))
        return NULL;

    cJSON *report = report_create(&compilation.model);
    cJSON_ReplaceItemInObject(report, "dtype", cJSON_CreateString(job->options->dtype));
    json_add_number(report, "lines", (double)count_lines(&code));
    json_add_string(report, "path", path);
    json_add_string(report, "text", path ? NULL : text_string(&code));
    return report;
}
