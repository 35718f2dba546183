#include "cli/job.h"

#include "cli/colour.h"

static void show_remark(void *progress, RemarkKind kind, const char *message) {
    progress_clear(progress);
    colour_print_remark(kind, message);
}

static void show_progress(void *progress, const char *activity, long index, long count) {
    progress_update(progress, activity, index, count);
}

Job job_start(Arena *arena, const Options *options, Diag *diag) {
    Progress *progress = progress_create(arena);
    diag->listener = (DiagListener){show_remark, show_progress, progress};
    return (Job){.arena = arena, .options = options, .diag = diag, .progress = progress};
}

void job_finish(Job *job) {
    job->diag->listener = (DiagListener){0};
    progress_destroy(job->progress);
}
