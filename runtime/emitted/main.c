// Runs the steps that were asked for and prints their results, then times some more. It is plain C
// that is also C++.
#ifndef STEP_NO_MAIN
#include <stdio.h>
#include <stdlib.h>

#include "runtime/emitted/target.h"

#ifndef SEED // as it is when this file stands alone
#define SEED 0
#endif

enum { MAX_TIMED_STEPS = 10000, MIN_TIMED_STEPS = 3, TIMED_MILLISECONDS = 300 };

// The sum of the sizes of the elements; for the loss, its value.
static double summary(Step *step, const StepTensor *tensor) {
    long size = tensor_size(tensor);
    void *data = calloc((size_t)size, sizeof(long));
    if (!data)
        return NAN;
    step_read(step, tensor, data, step_bytes(tensor));
    double sum = 0;
    for (long i = 0; i < size; i++) {
        double value =
            dtype_is_float(tensor->dtype) ? ((float *)data)[i] : (double)((long *)data)[i];
        sum += tensor->role == ROLE_LOSS ? value : fabs(value);
    }
    free(data);
    return sum;
}

static void print_results(Step *step, long number) {
    for (int i = step_program.tensor_count - 1; i >= 0; i--) {
        const StepTensor *tensor = &step_program.tensors[i];
        if (tensor->role == ROLE_LOSS)
            printf("step %ld loss %.9g\n", number, summary(step, tensor));
        else if (tensor->role == ROLE_OUTPUT && number == 1)
            printf("output %s sum %.9g\n", tensor->name, summary(step, tensor));
    }
}

static int compare_times(const void *a, const void *b) {
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median_milliseconds(Step *step) {
    static double times[MAX_TIMED_STEPS];
    size_t count = 0;
    for (double total = 0;
         count < MAX_TIMED_STEPS && (count < MIN_TIMED_STEPS || total < TIMED_MILLISECONDS);)
        total += times[count++] = target_milliseconds(step);
    qsort(times, count, sizeof times[0], compare_times);
    return (times[(count - 1) / 2] + times[count / 2]) / 2;
}

int main(int argc, char **argv) {
    char *rest = NULL;
    long steps = argc > 1 ? strtol(argv[1], &rest, 10) : 10;
    if (argc > 2 || (rest && *rest) || steps < 1) {
        fprintf(stderr, "usage: %s [STEPS]\n", argv[0]);
        return 2;
    }
    Step *step = step_create(SEED);
    if (!step) {
        perror("cannot start");
        return 1;
    }
    const char *fault = NULL;
    for (long number = 1; number <= steps && !fault; number++) {
        fault = step_run(step);
        print_results(step, number);
    }
    if (fault)
        fprintf(stderr, "%s\n", fault);
    else
        printf("median step %.6g ms\n", median_milliseconds(step));
    int status = fault ? 1 : 0;
    step_destroy(step);
    return status;
}
#endif
