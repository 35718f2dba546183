#include "cli/measure.h"

#include <errno.h>
#include <math.h>
#include <string.h>

// Seconds for the bandwidth: beside a step, and when the machine itself is the subject.
static const double brief_window = 0.04;
static const double full_window = 0.2;

Protocol measure_fixed_protocol(const Options *options) {
    return (Protocol){.warmup = options->warmup >= 0 ? options->warmup : USUAL_WARMUP,
                      .iterations = options->iterations ? options->iterations : USUAL_ITERATIONS,
                      .trials = options->trials ? options->trials : USUAL_TRIALS};
}

static Protocol protocol_of(const Options *options) {
    if (options->warmup < 0 && !options->iterations && !options->trials)
        return (Protocol){.min_run_time = options->min_run_time};
    return measure_fixed_protocol(options);
}

static void follow_schedule(Job *job, const Workload *workload) {
    const Options *options = job->options;
    for (long step = 0; step < options->steps; step++) {
        diag_progress(job->diag, "profiling step", step, options->steps);
        ScheduleAction action = schedule_action(&options->schedule, step);
        if (workload->flush)
            workload->flush(workload->context);
        (action == SCHEDULE_WAIT ? workload->call : workload->profiled_call)(workload->context);
        if (action == SCHEDULE_RECORD)
            workload->keep_profile(workload->context);
    }
}

bool measure_diverged(const Engine *engine) {
    float loss = 0;
    return engine_loss(engine, &loss) && !isfinite(loss);
}

// The ceilings may overwrite the arena, so the loss is looked at before them.
static void take_turns(Job *job, const Engine *engine, Timer *timer, Bench *bench,
                       Measurement *measurement) {
    int rounds = timer_rounds(&timer->protocol);
    for (int round = 0; round < rounds; round++) {
        diag_progress(job->diag, "timing round", round, rounds);
        timer_round(timer);
        measurement->diverged = measure_diverged(engine);
        yardsticks_round(bench);
    }
}

static bool time_against_ceilings(Job *job, const Engine *engine, Workload workload,
                                  Measurement *measurement) {
    Bench bench;
    Spare arena = {runner_region(engine->runner, REGION_ARENA),
                   (size_t)engine->program->region_bytes[REGION_ARENA]};
    if (!yardsticks_start(job, runner_team(engine->runner), engine->isa, arena, &bench))
        return false;
    diag_progress(job->diag, "warming up", 0, 0);
    Timer timer = timer_start(job->arena, workload, protocol_of(job->options));
    CpuUse before = machine_cpu_use(job->arena, "");
    take_turns(job, engine, &timer, &bench, measurement);
    measurement->cpu_use = machine_cpu_use_between(before, machine_cpu_use(job->arena, ""));
    measurement->ceilings = yardsticks_finish(&bench);
    measurement->timer = timer;
    measurement->step = stats_spread(job->arena, timer.samples.items, timer.samples.count);
    return true;
}

static bool measure_steps(Job *job, const Engine *engine, Stepper *stepper,
                          Measurement *measurement) {
    Workload workload = stepper_workload(stepper);
    measurement->conditions = stepper->conditions;
    follow_schedule(job, &workload);
    measurement->profile = profile_take(&stepper->profile);
    measurement->executed_flops = runner_executed_flops(engine->runner);
    if (!engine_check(job, engine) || !time_against_ceilings(job, engine, workload, measurement))
        return false;
    measurement->interleaved = profile_take(&stepper->profile);
    return engine_check(job, engine);
}

static Peak measured_peak(const Job *job, const Ceilings *ceilings, double bandwidth) {
    const Yardstick *fastest = yardsticks_fastest_matmul(ceilings);
    bool native = fastest == &ceilings->native;
    const char *source =
        arena_printf(job->arena, "matmul ceiling (%s %s, n = %ld)", native ? "native" : "OpenBLAS",
                     native ? ceilings->isa->name : ceilings->blas.kernel, job->options->peak_n);
    return (Peak){
        .gflops = fastest->best, .source = source, .bandwidth = bandwidth, .measured = true};
}

bool measure_cpu(Job *job, const Engine *engine, Measurement *measurement) {
    diag_progress(job->diag, "measuring the bandwidth", 0, 0);
    double bandwidth = ceiling_bandwidth(runner_team(engine->runner), brief_window);
    Stepper stepper;
    bool done =
        stepper_start(job, engine, &stepper) && measure_steps(job, engine, &stepper, measurement);
    stepper_stop(&stepper);
    if (done)
        measurement->peak = measured_peak(job, &measurement->ceilings, bandwidth);
    return done;
}

static bool measure_team(Job *job, Team *team, Limits *limits) {
    Bench bench;
    if (!yardsticks_start(job, team, isa_find("auto"), (Spare){0}, &bench))
        return false;
    int rounds = timer_rounds(&(Protocol){.min_run_time = job->options->min_run_time});
    for (int round = 0; round < rounds; round++) {
        diag_progress(job->diag, "timing round", round, rounds);
        yardsticks_round(&bench);
    }
    limits->ceilings = yardsticks_finish(&bench);
    diag_progress(job->diag, "measuring the bandwidth", 0, 0);
    limits->bandwidth = ceiling_bandwidth(team, full_window);
    return true;
}

bool measure_limits(Job *job, int threads, Limits *limits) {
    Team *team = team_create(threads, 0);
    if (!team)
        return diag_error(job->diag, "cannot start %d threads: %s", threads, strerror(errno));
    bool done = measure_team(job, team, limits);
    team_destroy(team);
    return done;
}
