#include "cli/share.h"

#include <stdlib.h>
#include <string.h>

enum { FP32_BYTES = 4 };

static Count divide_up(Count amount, long parts) {
    return (amount + (Count)parts - 1) / (Count)parts;
}

// 0 if the model has no whole number called `batch`.
static long batch_of(const Model *model) {
    for (int i = 0; i < model->settings.count; i++) {
        if (strcmp(model->settings.items[i].name, "batch") != 0)
            continue;
        char *end = NULL;
        long batch = strtol(model->settings.items[i].json, &end, 10);
        return *end == '\0' && batch > 0 ? batch : 0;
    }
    return 0;
}

static bool shards(const Options *options, const char *what) {
    return options->shard && strcmp(options->shard, what) == 0;
}

static bool is_narrow(const Options *options) {
    return compile_float_bytes(options) < FP32_BYTES;
}

static bool describes_a_job(const Options *options) {
    return options->device || options->devices || options->micro_batch || options->shard ||
           is_narrow(options);
}

static void assume(const Job *job, Share *share, const char *assumption) {
    LIST_PUSH(job->arena, &share->assumptions, assumption);
}

Share share_whole(const Compilation *whole) {
    return (Share){.plan = whole->plan,
                   .devices = 1,
                   .micro_batch = batch_of(&whole->model),
                   .passes = 1,
                   .filled = 1,
                   .memory = whole->plan.memory,
                   .cache_bytes = whole->plan.totals.cache_bytes};
}

static bool split_batch(Job *job, const Model *model, Share *share) {
    long batch = batch_of(model), asked = job->options->micro_batch;
    long most = (long)divide_up((Count)batch, share->devices);
    if (asked && !batch)
        return diag_error(job->diag, "--micro-batch needs a setting `batch`, and %s has none",
                          model->name);
    if (asked > most)
        return diag_error(job->diag,
                          "--micro-batch %ld is more than the %ld that a device gets of the global "
                          "--batch %ld",
                          asked, most, batch);
    share->micro_batch = asked ? asked : most;
    share->passes =
        (batch ? (double)batch / (double)share->micro_batch : 1) / (double)share->devices;
    share->filled = 1;
    if (batch >= share->devices) { // the busiest device sets the pace, and no pass is a partial one
        share->passes = (double)divide_up((Count)most, share->micro_batch);
        share->filled = (double)most / (share->passes * (double)share->micro_batch);
    }
    if (batch)
        share->cache_bytes = divide_up(share->cache_bytes * (Count)most, batch);
    if (share->devices > 1 && batch < share->devices)
        assume(job, share,
               "devices outnumber samples: they split the work evenly, but each is "
               "charged the memory of a whole pass");
    return true;
}

// A pass adds to the gradients that are held. That moves what plain SGD moves when it adds to the
// weights, so SGD stands in for the optimizer, whose own traffic is counted once a step.
static bool plan_pass(Job *job, const Model *whole, Share *share) {
    if (!share->updates_apart && share->micro_batch == batch_of(whole))
        return true;
    Model model;
    if (!compile_model_at(job, share->micro_batch, &model))
        return false;
    model.graph->optimizer = (Optimizer){.kind = OPTIMIZER_SGD, .lr = 1};
    PlanOptions options = compile_plan_options(job->options);
    return pipeline_plan(model.graph, &options, &share->plan, job->diag);
}

static void hold_training_state(const Job *job, const Plan *whole, Share *share) {
    const Options *options = job->options;
    Count float_bytes = (Count)compile_float_bytes(options);
    Count trainable = whole->totals.trainable_parameters;
    Count moments = whole->memory.optimizer / float_bytes;
    Count masters = is_narrow(options) ? trainable : 0;
    share->memory.gradients = trainable * float_bytes;
    share->memory.optimizer = (moments + masters) * FP32_BYTES;

    // It reads the gradients, rewrites its state, and writes the weights, which it must read too
    // if there are no masters.
    share->update_bytes = share->memory.gradients * (masters ? 2 : 3) + 2 * share->memory.optimizer;
    assume(job, share,
           masters ? "every gradient is held, and the optimizer keeps fp32 master weights and state"
                   : "every gradient is held until the update");
}

static void shard_state(const Job *job, Share *share) {
    bool all = shards(job->options, "all");
    MemoryUse *memory = &share->memory;
    if (all) {
        memory->parameters = divide_up(memory->parameters, share->devices);
        memory->gradients = divide_up(memory->gradients, share->devices);
    }
    if (all || shards(job->options, "optimizer")) {
        memory->optimizer = divide_up(memory->optimizer, share->devices);
        share->update_bytes = divide_up(share->update_bytes, share->devices);
        assume(job, share,
               all ? "parameters, gradients and optimizer state are sharded evenly"
                   : "optimizer state is sharded evenly");
    } else if (share->devices > 1) {
        assume(job, share, "every device holds the whole model (see --shard)");
    }
}

bool share_of_job(Job *job, const Compilation *whole, Share *share) {
    const Options *options = job->options;
    *share = share_whole(whole);
    if (!describes_a_job(options))
        return true;
    share->devices = options->devices ? options->devices : 1;
    share->updates_apart = whole->plan.graph->training;
    assume(job, share,
           arena_printf(job->arena,
                        "tensors are %s, kernels are fused as stepc fuses them, and "
                        "there is no framework overhead",
                        options->dtype));
    if (!split_batch(job, &whole->model, share) || !plan_pass(job, &whole->model, share))
        return false;
    share->memory.activations = share->plan.memory.activations;
    if (share->updates_apart)
        hold_training_state(job, &whole->plan, share);
    shard_state(job, share);
    return true;
}
