// The model that figures are about, with no trace of the frontend that read it.
#pragma once

#include "base/precision.h"
#include "ir/graph.h"

typedef LIST(const Source *) SourceList;

typedef struct {
    const char *name;
    bool training;
    Precision precision;
    AttentionFlops attention_flops;
    bool decoding; // each new token also attends to `context` cached ones
    long context;
    SettingList settings;
    SourceList sources;    // its own file first
    Strings notes;         // for the user to read
    Count tokens_per_step; // 0 without a setting `batch`
    Count linear_products; // rows x in x out, summed over the calls of `linear`
} Subject;

static const char *const subject_attention_names[] = {
    [ATTENTION_FULL] = "full", [ATTENTION_HALF] = "half", [ATTENTION_EXACT] = "exact"};

// "train" or "infer"
const char *subject_mode(const Subject *subject);

// 0 if the model has no whole number called `batch`.
long subject_batch(const Subject *subject);
