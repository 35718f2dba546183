#include "cli/job.h"

#include <string.h>

#include "cli/colour.h"

Job job_start(Arena *arena, const Options *options, Diag *diag) {
    return (Job){.arena = arena,
                 .options = options,
                 .diag = diag,
                 .machine = machine_probe(arena),
                 .progress = progress_create(arena)};
}

void job_finish(Job *job) {
    progress_destroy(job->progress);
}

PRINTF_LIKE(3, 0)
static const char *remark(Job *job, const char *kind, const char *format, va_list args) {
    char *message = arena_vprintf(job->arena, format, args);
    text_disarm(message);
    progress_clear(job->progress);
    colour_print(arena_printf(job->arena, "stepc: %s: %s\n", kind, message));
    return message;
}

void job_note(Job *job, const char *format, ...) {
    va_list args;
    va_start(args, format);
    remark(job, "note", format, args);
    va_end(args);
}

void job_warn(Job *job, const char *format, ...) {
    va_list args;
    va_start(args, format);
    const char *warning = remark(job, "warning", format, args);
    va_end(args);
    LIST_PUSH(job->arena, &job->warnings, warning);
}

void job_warn_because(Job *job, const char *consequence, const Diag *cause) {
    const char *reason = strstr(text_string(&cause->message), "error: ") + strlen("error: ");
    job_warn(job, "%s: %.*s", consequence, (int)strcspn(reason, "\n"), reason);
}
