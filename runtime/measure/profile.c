#include "runtime/measure/profile.h"

#include <stdlib.h>

#include "base/stats.h"

// What all the threads together did in one kernel, in nanoseconds.
typedef struct {
    long end, busy, update;
} KernelWork;

static size_t step_bytes(const Profile *profile) {
    return sizeof(Mark) * (size_t)profile->threads * (size_t)profile->kernel_count;
}

Mark *profile_new_marks(const Profile *profile) {
    return arena_alloc(profile->arena, step_bytes(profile));
}

void profile_record(Profile *profile, long number, const Mark *marks) {
    ProfiledStep step = {number, arena_copy(profile->arena, marks, step_bytes(profile))};
    LIST_PUSH(profile->arena, &profile->steps, step);
}

Profile profile_take(Profile *profile) {
    Profile taken = *profile;
    *profile = (Profile){
        .arena = taken.arena, .threads = taken.threads, .kernel_count = taken.kernel_count};
    return taken;
}

const Mark *profile_thread_marks(const Profile *profile, const ProfiledStep *step, int thread) {
    return step->marks + (long)thread * profile->kernel_count;
}

long profile_step_start(const Profile *profile, const ProfiledStep *step) {
    long first = step->marks[0].start;
    for (int thread = 1; thread < profile->threads; thread++) {
        long start = profile_thread_marks(profile, step, thread)->start;
        first = start < first ? start : first;
    }
    return first;
}

static KernelWork kernel_work(const Profile *profile, const ProfiledStep *step, int kernel,
                              long previous_end) {
    KernelWork work = {.end = previous_end};
    for (int thread = 0; thread < profile->threads; thread++) {
        const Mark *mark = &profile_thread_marks(profile, step, thread)[kernel];
        work.end = mark->end > work.end ? mark->end : work.end;
        work.busy += mark->end - mark->start;
        work.update += mark->update;
    }
    return work;
}

// Adds the step at `index` to seconds[group][index].
static void charge_step(const Profile *profile, int index, const Charge *charges,
                        double **seconds) {
    const ProfiledStep *step = &profile->steps.items[index];
    long now = profile->kernel_count > 0 ? profile_step_start(profile, step) : 0;
    for (int kernel = 0; kernel < profile->kernel_count; kernel++) {
        KernelWork work = kernel_work(profile, step, kernel, now);
        double wall = (double)(work.end - now) / 1e9;
        double update = work.busy > 0 ? wall * (double)work.update / (double)work.busy : 0;
        seconds[charges[kernel].own][index] += wall - update;
        seconds[charges[kernel].update][index] += update;
        now = work.end;
    }
}

double *profile_medians(const Profile *profile, const Charge *charges, int group_count) {
    Arena *arena = profile->arena;
    double **seconds = ARENA_NEW(arena, double *, group_count);
    for (int group = 0; group < group_count; group++)
        seconds[group] = ARENA_NEW(arena, double, profile->steps.count);
    for (int index = 0; index < profile->steps.count; index++)
        charge_step(profile, index, charges, seconds);

    double *medians = ARENA_NEW(arena, double, group_count);
    for (int group = 0; group < group_count; group++)
        medians[group] = stats_spread(arena, seconds[group], profile->steps.count).median;
    return medians;
}

typedef struct {
    const ProfiledStep *step;
    long nanoseconds; // from the first thread's start to the last one's end
} Span;

static Span span_of(const Profile *profile, const ProfiledStep *step) {
    long start = profile_step_start(profile, step);
    return (Span){step, kernel_work(profile, step, profile->kernel_count - 1, start).end - start};
}

static int shortest_first(const void *left, const void *right) {
    const Span *a = left, *b = right;
    return (a->nanoseconds > b->nanoseconds) - (a->nanoseconds < b->nanoseconds);
}

// Adds `weight` times one step, and returns the part of it that the threads spent between kernels.
static double charge_threads(const Profile *profile, Span span, const Charge *charges,
                             double weight, double *seconds) {
    double scale = weight / 1e9 / profile->threads;
    long idle = span.nanoseconds * profile->threads;
    for (int kernel = 0; kernel < profile->kernel_count; kernel++) {
        KernelWork work = kernel_work(profile, span.step, kernel, 0);
        seconds[charges[kernel].own] += scale * (double)(work.busy - work.update);
        seconds[charges[kernel].update] += scale * (double)work.update;
        idle -= work.busy;
    }
    return scale * (double)idle;
}

void profile_thread_time(const Profile *profile, const Charge *charges, int waiting,
                         double *seconds) {
    if (profile->kernel_count == 0)
        return;
    int count = profile->steps.count, trimmed = (count - 1) * 2 / 5, kept = count - 2 * trimmed;
    Span *spans = ARENA_NEW(profile->arena, Span, count);
    for (int i = 0; i < count; i++)
        spans[i] = span_of(profile, &profile->steps.items[i]);
    qsort(spans, (size_t)count, sizeof *spans, shortest_first);
    for (int i = trimmed; i < trimmed + kept; i++) {
        double idle = charge_threads(profile, spans[i], charges, 1.0 / kept, seconds);
        seconds[waiting] += idle;
    }
}
