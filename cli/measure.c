#include "cli/measure.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "cli/breakdown.h"
#include "runtime/ceiling.h"

enum { FEWEST_ROUNDS = 4, BANDWIDTH_BYTES = 1 << 29 };

typedef enum { YARDSTICK_NATIVE, YARDSTICK_OPENBLAS, YARDSTICK_FMA } Yardstick;

// What the ceilings run on.
typedef struct {
    Team *team;
    Ceiling *matrices;
    const Ceilings *ceilings;
} Bench;

// In seconds.
static const double longest_round = 0.5;
static const double ceiling_window = 0.04;
static const double ceiling_burst = 0.004;
static const double bandwidth_window = 0.2;

// Interquartile ranges, as shares of the median, at which PyTorch's timer warns as well.
static const double wide_spread = 0.10;
static const double very_wide_spread = 0.25;

// A profiled step this many times as long as a timed one no longer describes it.
static const double distorted_profile = 1.5;

static void profile_steps(Job *job, const Engine *engine, Profile *profile) {
    const Options *options = job->options;
    *profile = (Profile){.arena = job->arena,
                         .threads = engine->program->threads,
                         .kernel_count = engine->program->kernel_count};
    Mark *marks = profile_new_marks(profile);
    for (long step = 0; step < options->steps; step++) {
        progress_update(job->progress, "profiling step", step, options->steps);
        ScheduleAction action = schedule_action(&options->schedule, step);
        if (action == SCHEDULE_WAIT)
            runner_step(engine->runner);
        else
            runner_profile_step(engine->runner, marks);
        if (action == SCHEDULE_RECORD)
            profile_record(profile, step, marks);
    }
}

static void call_step(void *runner) {
    runner_step(runner);
}

static long read_clock(void *runner) {
    (void)runner;
    return clock_nanoseconds();
}

static Blas load_blas_or_warn(Job *job) {
    Blas blas = {0};
    Diag why = {.message.arena = job->arena};
    if (blas_load(&blas, &why))
        return blas;
    const char *reason = strstr(text_string(&why.message), "error: ") + strlen("error: ");
    job_warn(job, "the ceiling is the native matmul's alone: %.*s", (int)strcspn(reason, "\n"),
             reason);
    return (Blas){0};
}

static double run_burst(const Bench *bench, Yardstick yardstick) {
    if (yardstick == YARDSTICK_NATIVE)
        return ceiling_native(bench->matrices, bench->ceilings->isa, ceiling_burst);
    if (yardstick == YARDSTICK_OPENBLAS)
        return ceiling_openblas(bench->matrices, &bench->ceilings->blas, ceiling_burst);
    return ceiling_fma(bench->team, bench->ceilings->isa, ceiling_burst);
}

// The best of several short bursts. The median of a short step leaves out the times that the
// scheduler took a core away; a long average would count them, and flatter the step.
static double sample_ceiling(const Bench *bench, Yardstick yardstick) {
    long end = clock_nanoseconds() + (long)(ceiling_window * 1e9);
    double best = 0;
    do {
        best = fmax(best, run_burst(bench, yardstick));
    } while (clock_nanoseconds() < end);
    return best;
}

// `timer` is NULL if there is no step to take turns with.
static void take_turns(Job *job, Team *team, Ceiling *matrices, Timer *timer, Ceilings *ceilings) {
    *ceilings = (Ceilings){.isa = isa_find("auto"), .blas = load_blas_or_warn(job)};
    const Bench bench = {team, matrices, ceilings};
    double seconds = job->options->min_run_time;
    int rounds = (int)fmax(FEWEST_ROUNDS, ceil(seconds / longest_round));
    double *native = ARENA_NEW(job->arena, double, rounds);
    double *openblas = ARENA_NEW(job->arena, double, rounds);
    double *fma = ARENA_NEW(job->arena, double, rounds);
    for (int round = 0; round < rounds; round++) {
        progress_update(job->progress, "timing round", round, rounds);
        if (timer)
            timer_sample(timer, seconds / rounds);
        native[round] = sample_ceiling(&bench, YARDSTICK_NATIVE);
        if (ceilings->blas.sgemm)
            openblas[round] = sample_ceiling(&bench, YARDSTICK_OPENBLAS);
        fma[round] = sample_ceiling(&bench, YARDSTICK_FMA);
    }
    ceilings->native = stats_spread(job->arena, native, rounds);
    ceilings->openblas = stats_spread(job->arena, openblas, rounds);
    ceilings->fma = stats_spread(job->arena, fma, rounds);
}

static Ceiling *create_matrices(Job *job, Team *team) {
    long n = job->options->peak_n;
    bool fits = 3 * n * n * (long)sizeof(float) <= job->machine.memory_bytes;
    Ceiling *matrices = fits ? ceiling_create(team, n) : NULL;
    if (!matrices)
        diag_error(job->diag, "there is no memory for the matrices of --peak-n %ld", n);
    return matrices;
}

static bool time_against_ceilings(Job *job, const Engine *engine, Measurement *measurement) {
    Team *team = runner_team(engine->runner);
    Ceiling *matrices = create_matrices(job, team);
    if (!matrices)
        return false;
    Timer *timer = &measurement->timer;
    Workload step = {call_step, read_clock, engine->runner};
    progress_update(job->progress, "warming up", 0, 0);
    *timer = timer_start(job->arena, step, job->options->min_run_time);
    take_turns(job, team, matrices, timer, &measurement->ceilings);
    measurement->step = stats_spread(job->arena, timer->samples.items, timer->samples.count);
    ceiling_destroy(matrices);
    return true;
}

static void warn_of_doubts(Job *job, const Engine *engine, const Measurement *measurement) {
    const Spread *step = &measurement->step;
    double spread = stats_iqr(step) / step->median;
    if (spread >= wide_spread)
        job_warn(job, "the step time %s: its IQR is %.0f%% of the median; is the machine busy?",
                 spread >= very_wide_spread ? "is unreliable" : "varies", 100 * spread);
    double slowdown = breakdown_kernel_seconds(&measurement->profile) / step->median;
    if (slowdown >= distorted_profile)
        job_warn(job, "the profile is rough: its steps took %.1f times as long as the timed ones",
                 slowdown);
    float loss = 0;
    if (engine_loss(engine, &loss) && !isfinite(loss))
        job_warn(job, "the loss is no longer finite, so the time may not be that of real training");
}

bool measure(Job *job, const Engine *engine, Measurement *measurement) {
    profile_steps(job, engine, &measurement->profile);
    measurement->executed_flops = runner_executed_flops(engine->runner);
    if (!engine_check(job, engine) || !time_against_ceilings(job, engine, measurement) ||
        !engine_check(job, engine))
        return false;
    measurement->bandwidth = ceiling_bandwidth(runner_team(engine->runner), 1 << 26, 0.04);
    warn_of_doubts(job, engine, measurement);
    return true;
}

// The copy must dwarf the caches, and still leave the machine most of its memory.
static double measure_bandwidth(const Job *job, Team *team) {
    double bytes = fmin(BANDWIDTH_BYTES, (double)job->machine.memory_bytes / 4);
    return ceiling_bandwidth(team, (size_t)bytes, bandwidth_window);
}

bool measure_limits(Job *job, int threads, Limits *limits) {
    Team *team = team_create(threads, 0);
    if (!team)
        return diag_error(job->diag, "cannot start %d threads: %s", threads, strerror(errno));
    Ceiling *matrices = create_matrices(job, team);
    if (matrices) {
        take_turns(job, team, matrices, NULL, &limits->ceilings);
        ceiling_destroy(matrices);
        progress_update(job->progress, "measuring the bandwidth", 0, 0);
        limits->bandwidth = measure_bandwidth(job, team);
    }
    team_destroy(team);
    return !job->diag->failed;
}

const Spread *measure_fastest_matmul(const Ceilings *ceilings) {
    bool native = ceilings->native.greatest >= ceilings->openblas.greatest;
    return native ? &ceilings->native : &ceilings->openblas;
}
