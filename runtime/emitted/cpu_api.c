// A Step on the CPU is a Runner.
#include <stdlib.h>

#include "runtime/cpu/runner.h"
#include "runtime/emitted/target.h"

#ifdef USE_OPENBLAS
extern Sgemm cblas_sgemm;
void openblas_set_num_threads(int threads);
#endif

Step *step_create(unsigned long seed) {
    void *blas = NULL;
#ifdef USE_OPENBLAS
    openblas_set_num_threads(1);
    blas = (void *)cblas_sgemm;
#endif
    Step *step = calloc(1, sizeof *step);
    if (step)
        step->target = runner_create(&step_program, seed, blas);
    if (!step || !step->target) {
        free(step);
        return NULL;
    }
    runner_fill_all(step->target);
    return step;
}

void step_destroy(Step *step) {
    if (step)
        runner_destroy(step->target);
    free(step);
}

void target_copy(Step *step, const StepTensor *tensor, void *data, int inwards) {
    if (inwards)
        runner_write(step->target, tensor, data);
    else
        runner_read(step->target, tensor, data);
}

void target_prepare(Step *step) {
    runner_prepare(step->target);
}

Fault target_step(Step *step) {
    for (int id = 0; id < step_program.threads; id++)
        team_worker(runner_team(step->target), id)->fault.place = NULL;
    runner_step(step->target);
    const Fault *fault = runner_fault(step->target);
    return fault ? *fault : (Fault){0};
}

double target_milliseconds(Step *step) {
    long start = clock_nanoseconds();
    runner_step(step->target);
    return (double)(clock_nanoseconds() - start) / 1e6;
}
