#include "cli/yardsticks.h"

#include <math.h>

// In seconds.
static const double window = 0.04;
static const double burst = 0.004;

typedef double Burst(Bench *bench, const Isa *isa);

static Blas load_blas_or_warn(Job *job) {
    Blas blas = {0};
    Diag why = {.message.arena = job->arena};
    if (blas_load(&blas, &why))
        return blas;
    diag_warn_because(job->diag, "the ceiling is the native matmul's alone", &why);
    return (Blas){0};
}

bool yardsticks_start(Job *job, Team *team, const Isa *step_isa, Spare spare, Bench *bench) {
    long n = job->options->peak_n;
    bool fits = 3 * n * n * (long)sizeof(float) <= job->machine.memory_bytes;
    Ceiling *matrices = fits ? ceiling_create(team, n, spare) : NULL;
    if (!matrices)
        return diag_error(job->diag, "there is no memory for the matrices of --peak-n %ld", n);
    Ceilings ceilings = {.isa = isa_find("auto"), .blas = load_blas_or_warn(job)};
    *bench = (Bench){job->arena, team, matrices, step_isa, ceilings};
    return true;
}

static double native_burst(Bench *bench, const Isa *isa) {
    return ceiling_native(bench->matrices, isa, burst);
}

static double openblas_burst(Bench *bench, const Isa *isa) {
    (void)isa;
    return ceiling_openblas(bench->matrices, &bench->ceilings.blas, burst);
}

static double fma_burst(Bench *bench, const Isa *isa) {
    return ceiling_fma(bench->team, isa, burst);
}

void yardstick_add(Arena *arena, Yardstick *yardstick, double gflops) {
    LIST_PUSH(arena, &yardstick->samples, gflops);
    yardstick->best = fmax(yardstick->best, gflops);
}

// The best of several short bursts. The median of a short step leaves out the times that the
// scheduler took a core away; a long average would count them, and flatter the step.
static void sample(Bench *bench, Yardstick *yardstick, Burst *run_burst, const Isa *isa) {
    long end = clock_nanoseconds() + (long)(window * 1e9);
    double best = 0;
    do {
        best = fmax(best, run_burst(bench, isa));
    } while (clock_nanoseconds() < end);
    yardstick_add(bench->arena, yardstick, best);
}

void yardsticks_round(Bench *bench) {
    Ceilings *ceilings = &bench->ceilings;
    ceiling_take_turn(bench->matrices);
    sample(bench, &ceilings->native, native_burst, ceilings->isa);
    if (ceilings->blas.sgemm)
        sample(bench, &ceilings->openblas, openblas_burst, NULL);
    sample(bench, &ceilings->fma, fma_burst, ceilings->isa);
    if (bench->step_isa != ceilings->isa) {
        sample(bench, &ceilings->isa_native, native_burst, bench->step_isa);
        sample(bench, &ceilings->isa_fma, fma_burst, bench->step_isa);
    }
}

Ceilings yardsticks_finish(Bench *bench) {
    ceiling_destroy(bench->matrices);
    Ceilings ceilings = bench->ceilings;
    if (bench->step_isa == ceilings.isa) {
        ceilings.isa_native = ceilings.native;
        ceilings.isa_fma = ceilings.fma;
    }
    return ceilings;
}

const Yardstick *yardsticks_fastest_matmul(const Ceilings *ceilings) {
    if (ceilings->cublas.samples.count > 0)
        return &ceilings->cublas;
    bool native = ceilings->native.best >= ceilings->openblas.best;
    return native ? &ceilings->native : &ceilings->openblas;
}
