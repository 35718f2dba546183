// What a step is compared with, as --peak-gflops and --device give it.
#ifndef STEPC_PEAK_H
#define STEPC_PEAK_H

#include "analysis/devices.h"
#include "cli/job.h"

// Of one device. What is not known is NaN or NULL.
typedef struct {
    double gflops;
    const char *source;
    double bandwidth; // bytes a second
    const Device *device;
    bool measured; // `gflops` is the best sample of a ceiling
} Peak;

// The device that --device names, or whose file it is.
const Device *peak_device(Job *job);

// It has no source if the options give none.
bool peak_given(Job *job, Peak *peak);

// Of the device that its driver calls `name`. It has no source if the table lacks that device, or
// its peak in the dtype.
Peak peak_in_table(Job *job, const char *name);

const Samples *peak_fastest_matmul(const Ceilings *ceilings);

#endif
