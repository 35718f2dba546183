#include "runtime/measure/sampler.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "runtime/measure/timer.h"

// In seconds.
static const double window = 0.04;
static const double burst = 0.004;
static const double bandwidth_window = 0.2;

typedef double Burst(CeilingSampler *sampler, const Isa *isa);

static Blas load_blas_or_warn(Arena *arena, Diag *diag) {
    Blas blas = {0};
    Diag why = {.message.arena = arena};
    if (blas_load(&blas, &why))
        return blas;
    diag_warn_because(diag, "the ceiling is the native matmul's alone", &why);
    return (Blas){0};
}

bool sampler_start(CeilingSampler *sampler, const Machine *machine, Diag *diag) {
    Ceilings *ceilings = sampler->ceilings;
    long n = ceilings->side;
    if (3 * n * n * (long)sizeof(float) <= machine->memory_bytes)
        sampler->matrices = ceiling_create(sampler->team, n, sampler->spare);
    if (!sampler->matrices)
        return diag_error(diag, "there is no memory for the matrices of --peak-n %ld", n);
    sampler->widest_isa = isa_find("auto");
    sampler->blas = load_blas_or_warn(sampler->arena, diag);
    ceilings->isa = sampler->widest_isa->name;
    ceilings->blas_kernel = sampler->blas.kernel;
    ceilings->blas_version = sampler->blas.version;
    return true;
}

void sampler_stop(CeilingSampler *sampler) {
    ceiling_destroy(sampler->matrices);
}

static double native_burst(CeilingSampler *sampler, const Isa *isa) {
    return ceiling_native(sampler->matrices, isa, burst);
}

static double openblas_burst(CeilingSampler *sampler, const Isa *isa) {
    (void)isa;
    return ceiling_openblas(sampler->matrices, &sampler->blas, burst);
}

static double fma_burst(CeilingSampler *sampler, const Isa *isa) {
    return ceiling_fma(sampler->team, isa, burst);
}

// The best of several short bursts. The median of a short step leaves out the times that the
// scheduler took a core away; a long average would count them, and flatter the step.
static void sample(CeilingSampler *sampler, Samples *samples, Burst *run_burst, const Isa *isa) {
    long end = clock_nanoseconds() + (long)(window * 1e9);
    double best = 0;
    do {
        best = fmax(best, run_burst(sampler, isa));
    } while (clock_nanoseconds() < end);
    LIST_PUSH(sampler->arena, samples, best);
}

void sampler_round(CeilingSampler *sampler) {
    Ceilings *ceilings = sampler->ceilings;
    ceiling_take_turn(sampler->matrices);
    sample(sampler, &ceilings->native, native_burst, sampler->widest_isa);
    if (sampler->blas.sgemm)
        sample(sampler, &ceilings->openblas, openblas_burst, NULL);
    sample(sampler, &ceilings->fma, fma_burst, sampler->widest_isa);
    if (sampler->step_isa == sampler->widest_isa) {
        ceilings->isa_native = ceilings->native;
        ceilings->isa_fma = ceilings->fma;
    } else {
        sample(sampler, &ceilings->isa_native, native_burst, sampler->step_isa);
        sample(sampler, &ceilings->isa_fma, fma_burst, sampler->step_isa);
    }
}

static bool sample_alone(CeilingSampler *sampler, const Machine *machine, Diag *diag) {
    if (!sampler_start(sampler, machine, diag))
        return false;
    int rounds = timer_rounds(&(Protocol){0});
    for (int round = 0; round < rounds; round++) {
        diag_progress(diag, "timing round", round, rounds);
        sampler_round(sampler);
    }
    sampler_stop(sampler);
    diag_progress(diag, "measuring the bandwidth", 0, 0);
    sampler->ceilings->bandwidth = ceiling_bandwidth(sampler->team, bandwidth_window);
    return true;
}

bool sampler_measure_machine(Arena *arena, const Machine *machine, int threads, Ceilings *ceilings,
                             Diag *diag) {
    Team *team = team_create(threads, 0);
    if (!team)
        return diag_error(diag, "cannot start %d threads: %s", threads, strerror(errno));
    CeilingSampler sampler = {
        .arena = arena, .team = team, .step_isa = isa_find("auto"), .ceilings = ceilings};
    bool done = sample_alone(&sampler, machine, diag);
    team_destroy(team);
    return done;
}
