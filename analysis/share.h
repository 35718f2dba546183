// One device's share of a step: the plan that it runs, how often, and the memory that it holds.
// docs/counting.md gives the assumptions.
#ifndef STEPC_SHARE_H
#define STEPC_SHARE_H

#include "analysis/counts.h"

// The state that is divided among the devices. To say SHARD_NONE is to describe a job.
typedef enum { SHARD_UNSAID, SHARD_NONE, SHARD_OPTIMIZER, SHARD_ALL, SHARD_COUNT } Shard;

extern const char *const share_shard_names[SHARD_COUNT];

// Of a data-parallel job. What is not said is 0.
typedef struct {
    long devices, micro_batch;
    Shard shard;
} ShareOptions;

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
    Strings assumptions; // none unless it is of a job
} Share;

// The whole step on one device, as stepc runs it.
Share share_whole(const Subject *subject, const Plan *plan);

// The batch of one pass in a job, or 0 if the model has no `batch` setting.
bool share_micro_batch(const Subject *subject, ShareOptions options, long *micro_batch, Diag *diag);

// `options` has that micro-batch, and `pass` is the plan at it, with plain SGD for its optimizer.
Share share_of_job(Arena *arena, const Subject *subject, const Plan *whole, const Plan *pass,
                   ShareOptions options);

// With the cache of keys and values.
Count share_memory(const Share *share);

// Whether its floats take less room than fp32, which only a job elsewhere can have.
bool share_is_narrow(Precision precision);

#endif
