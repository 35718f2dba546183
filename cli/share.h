// One device's share of a step: the plan that it runs, how often, and the memory that it holds.
// docs/counting.md gives the assumptions.
#ifndef STEPC_SHARE_H
#define STEPC_SHARE_H

#include "cli/compile.h"

typedef struct {
    Plan plan; // of one micro-batch
    long devices;
    long micro_batch; // 0 if the model has no `batch` setting
    double passes;    // of the plan in a step; below 1 if devices split a sample among them
    double filled;    // the share of those passes' samples that there really are

    // An ordinary job holds its gradients and then updates once, moving `update_bytes`, whereas
    // stepc's own step updates each parameter as soon as its gradient is known.
    bool updates_apart;
    Count update_bytes;

    MemoryUse memory;
    Count cache_bytes;
    LIST(const char *) assumptions;
} Share;

// The whole step on one device, as stepc runs it.
Share share_whole(const Compilation *whole);

// The share in the job that the options describe.
bool share_of_job(Job *job, const Compilation *whole, Share *share);

#endif
