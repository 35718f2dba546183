#include "cli/stepper.h"

#include <string.h>

#include "base/units.h"

enum { CACHE_LINE = 64, LARGEST_POOL = 1 << 30 };

static size_t other_inputs_bytes(const Stepper *stepper) {
    return stepper->input_stride * (size_t)(stepper->conditions.input_copies - 1);
}

static bool fits_beside_step(const Job *job, const Engine *engine, size_t bytes) {
    Count step = compile_total_memory(&engine->compilation.plan.memory);
    return step + (Count)bytes <= (Count)job->machine.memory_bytes;
}

static char *create_pages(Job *job, const Engine *engine, size_t bytes, const char *option) {
    char *pages = fits_beside_step(job, engine, bytes) ? pages_create(bytes) : NULL;
    if (!pages)
        diag_error(job->diag, "there is no memory for the %s of %s",
                   units_scaled(job->arena, (double)bytes, "B"), option);
    return pages;
}

long stepper_input_copies(Job *job, size_t copy_bytes) {
    long copies = job->options->input_pool;
    double bytes = (double)copies * (double)copy_bytes;
    if (copies > 1 && bytes > LARGEST_POOL) {
        diag_warn(job->diag,
                  "--input-pool %ld would take %s, which is above 1 GiB, so one copy is used",
                  copies, units_scaled(job->arena, bytes, "B"));
        return 1;
    }
    return copies > 1 && copy_bytes > 0 ? copies : 1;
}

static bool fill_pool(Job *job, const Engine *engine, Stepper *stepper) {
    size_t bytes = (size_t)engine->program->region_bytes[REGION_INPUT];
    stepper->input_stride = (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    stepper->conditions.input_copies = stepper_input_copies(job, stepper->input_stride);
    size_t pool_bytes = other_inputs_bytes(stepper);
    if (pool_bytes == 0)
        return true;
    stepper->other_inputs = create_pages(job, engine, pool_bytes, "--input-pool");
    if (!stepper->other_inputs)
        return false;
    for (size_t offset = 0; offset < pool_bytes; offset += stepper->input_stride)
        memcpy(stepper->other_inputs + offset, stepper->own_inputs, bytes);
    return true;
}

// Twice the cache, since caches do not evict strictly the oldest line.
static bool fill_flush_buffer(Job *job, const Engine *engine, Stepper *stepper) {
    if (!job->options->flush_cache || job->options->no_flush_cache)
        return true;
    size_t cache = (size_t)job->machine.last_cache_bytes;
    size_t bytes = cache ? 2 * cache : BLIND_FLUSH_BYTES;
    stepper->flush_buffer = create_pages(job, engine, bytes, "--flush-cache");
    if (!stepper->flush_buffer)
        return false;
    stepper->conditions.flush_bytes = bytes;
    memset(stepper->flush_buffer, 1, bytes); // untouched pages are all one page of zeros
    return true;
}

bool stepper_start(Job *job, const Engine *engine, Stepper *stepper) {
    *stepper = (Stepper){.runner = engine->runner,
                         .own_inputs = runner_region(engine->runner, REGION_INPUT),
                         .profile = {.arena = job->arena,
                                     .threads = engine->program->threads,
                                     .kernel_count = engine->program->kernel_count}};
    stepper->marks = profile_new_marks(&stepper->profile);
    return fill_pool(job, engine, stepper) && fill_flush_buffer(job, engine, stepper);
}

void stepper_stop(Stepper *stepper) {
    runner_use_inputs(stepper->runner, stepper->own_inputs);
    pages_destroy(stepper->other_inputs, other_inputs_bytes(stepper));
    pages_destroy(stepper->flush_buffer, stepper->conditions.flush_bytes);
}

static void rotate_inputs(Stepper *stepper) {
    size_t copy = (size_t)(stepper->steps++ % stepper->conditions.input_copies);
    runner_use_inputs(stepper->runner,
                      copy ? stepper->other_inputs + (copy - 1) * stepper->input_stride
                           : stepper->own_inputs);
}

static void step(void *context) {
    Stepper *stepper = context;
    rotate_inputs(stepper);
    runner_step(stepper->runner);
}

static void profiled_step(void *context) {
    Stepper *stepper = context;
    rotate_inputs(stepper);
    runner_profile_step(stepper->runner, stepper->marks);
}

static void keep_profile(void *context) {
    Stepper *stepper = context;
    profile_record(&stepper->profile, stepper->steps - 1, stepper->marks);
}

// Every thread reads all of it, as each may have a last-level cache of its own. Writing would leave
// dirty lines for the step to pay for.
static void read_flush_buffer(Worker *w, void *context) {
    (void)w;
    const Stepper *stepper = context;
    const volatile char *buffer = stepper->flush_buffer;
    for (size_t i = 0; i < stepper->conditions.flush_bytes; i += CACHE_LINE)
        (void)buffer[i];
}

static void do_nothing(Worker *w, void *context) {
    (void)w, (void)context;
}

// The second job wakes the threads that finished early and fell asleep, so the step need not.
static void flush(void *context) {
    Stepper *stepper = context;
    team_run(runner_team(stepper->runner), read_flush_buffer, stepper);
    team_run(runner_team(stepper->runner), do_nothing, NULL);
}

static long read_clock(void *context) {
    (void)context;
    return clock_nanoseconds();
}

Workload stepper_workload(Stepper *stepper) {
    return (Workload){.call = step,
                      .nanoseconds = read_clock,
                      .context = stepper,
                      .flush = stepper->flush_buffer ? flush : NULL,
                      .profiled_call = profiled_step,
                      .keep_profile = keep_profile};
}
