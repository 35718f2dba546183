// Runs the steps that were asked for and prints their results, then times some more.
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "runtime/cpu/runner.h"

#ifndef SEED // as they are when this file stands alone
#define SEED 0
extern const StepProgram step_program;
#endif

#ifdef USE_OPENBLAS
extern Sgemm cblas_sgemm;
void openblas_set_num_threads(int threads);
#endif

enum { MAX_TIMED_STEPS = 10000, MIN_TIMED_STEPS = 3, TIMED_NANOSECONDS = 300000000 };

// The sum of the sizes of the elements; for a scalar, its value.
static double summary(Runner *runner, const StepTensor *tensor) {
    long size = tensor_size(tensor);
    void *data = calloc((size_t)size, sizeof(long));
    if (!data)
        return NAN;
    runner_read(runner, tensor, data);
    double sum = 0;
    for (long i = 0; i < size; i++) {
        double value =
            tensor->dtype == DTYPE_INT64 ? (double)((long *)data)[i] : ((float *)data)[i];
        sum += tensor->role == ROLE_LOSS ? value : fabs(value);
    }
    free(data);
    return sum;
}

static void print_results(Runner *runner, long number) {
    for (int i = step_program.tensor_count - 1; i >= 0; i--) {
        const StepTensor *tensor = &step_program.tensors[i];
        if (tensor->role == ROLE_LOSS)
            printf("step %ld loss %.9g\n", number, summary(runner, tensor));
        else if (tensor->role == ROLE_OUTPUT && number == 1)
            printf("output %s sum %.9g\n", tensor->name, summary(runner, tensor));
    }
}

static int compare_times(const void *a, const void *b) {
    return (*(const long *)a > *(const long *)b) - (*(const long *)a < *(const long *)b);
}

static double median_milliseconds(Runner *runner) {
    static long times[MAX_TIMED_STEPS];
    size_t count = 0;
    for (long total = 0;
         count < MAX_TIMED_STEPS && (count < MIN_TIMED_STEPS || total < TIMED_NANOSECONDS);) {
        long start = clock_nanoseconds();
        runner_step(runner);
        total += times[count++] = clock_nanoseconds() - start;
    }
    qsort(times, count, sizeof times[0], compare_times);
    long middle_two = times[(count - 1) / 2] + times[count / 2];
    return (double)middle_two / 2e6;
}

int main(int argc, char **argv) {
    char *rest = "";
    long steps = argc > 1 ? strtol(argv[1], &rest, 10) : 10;
    if (argc > 2 || *rest || steps < 1) {
        fprintf(stderr, "usage: %s [STEPS]\n", argv[0]);
        return 2;
    }
    void *blas = NULL;
#ifdef USE_OPENBLAS
    openblas_set_num_threads(1);
    blas = (void *)cblas_sgemm;
#endif
    Runner *runner = runner_create(&step_program, SEED, blas);
    if (!runner) {
        perror("cannot start");
        return 1;
    }
    runner_fill_all(runner);
    runner_prepare(runner);
    for (long number = 1; number <= steps && !runner_fault(runner); number++) {
        runner_step(runner);
        print_results(runner, number);
    }
    const Fault *fault = runner_fault(runner);
    int failed = fault != NULL;
    if (fault && !fault->count)
        fprintf(stderr, "%s: integer division by zero\n", fault->place);
    else if (fault)
        fprintf(stderr, "%s: index %ld is outside 0..%ld\n", fault->place, fault->index,
                fault->count);
    else
        printf("median step %.6g ms\n", median_milliseconds(runner));
    runner_destroy(runner);
    return failed;
}
