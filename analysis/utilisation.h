// How much of its devices a step of a known time uses. What cannot be known is NaN.
#ifndef STEPC_UTILISATION_H
#define STEPC_UTILISATION_H

#include "analysis/roofline.h"

typedef struct {
    double seconds;
    double gflops;       // of one device
    double tokens_per_s; // of all of them
    double mfu, hfu, mbu;
} Utilisation;

Utilisation utilisation_create(double seconds, const Subject *subject, const Counts *counts,
                               const Share *share, const Peak *peak, const Roofline *roofline);

// The summary in the form of kernel benchmarks.
typedef struct {
    const char *name;
    double target_tflops, actual_tflops, percent_of_target;
    const char *device, *arch; // where the step was timed; NULL if that is not known
    bool is_model;             // it has parameters
    bool is_compiled;          // by stepc
} Experiment;

// `processor` is NULL for a step that was timed elsewhere, on the peak's device.
Experiment utilisation_experiment(Arena *arena, const Utilisation *utilisation,
                                  const Subject *subject, const Counts *counts, const Peak *peak,
                                  const Processor *processor);

// Warns if a time that the user gave is one that the devices cannot reach.
void utilisation_warn_of_given_time(const Utilisation *utilisation, Precision precision,
                                    Diag *diag);

#endif
