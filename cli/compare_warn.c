// What makes two reports less than comparable.
#include "cli/compare.h"

#include <string.h>

#include "base/json_file.h"

static const char *const machine_keys[] = {"cpu", "gpu", "isa", "cores"};
static const char *const model_keys[] = {"model", "mode", "dtype", "attention_flops"};
static const char *const method_keys[] = {"threads", "timing_method", "flush_cache", "input_pool"};

bool compare_differs(Pair pair, const char *key) {
    const cJSON *old = json_get(pair.old, key), *new = json_get(pair.new, key);
    return (old || new) && !cJSON_Compare(old, new, true);
}

// The points of a sweep tend to differ in the same ways.
static void warn_once(Job *job, const char *warning) {
    for (int i = 0; i < job->diag->warnings.count; i++)
        if (strcmp(job->diag->warnings.items[i], warning) == 0)
            return;
    diag_warn(job->diag, "%s", warning);
}

// A key that only one report has says more about its command than about its model.
static void warn_of_key(Job *job, const char *subject, Pair pair, const char *key) {
    const cJSON *old = json_get(pair.old, key), *new = json_get(pair.new, key);
    if (old && new &&compare_differs(pair, key))
        warn_once(job,
                  arena_printf(job->arena, "the %s differ: %s was %s and is %s", subject, key,
                               json_file_quote(job->arena, old), json_file_quote(job->arena, new)));
}

static Pair members(Pair pair, const char *key) {
    return (Pair){json_file_member(pair.old, key), json_file_member(pair.new, key)};
}

static void warn_of_models(Job *job, Pair pair) {
    for (int i = 0; i < COUNT_OF(model_keys); i++)
        warn_of_key(job, "models", pair, model_keys[i]);
    Pair shapes = members(pair, "shape");
    const cJSON *setting = NULL;
    cJSON_ArrayForEach(setting, shapes.old) {
        warn_of_key(job, "models", shapes, setting->string);
    }
    // An edit to a model's file changes neither its name nor its settings.
    if (!compare_differs(pair, "model") && !compare_differs(pair, "mode") &&
        !compare_differs(pair, "shape"))
        warn_of_key(job, "models", pair, "flops_per_step");
}

static bool is_simulated(const cJSON *report) {
    return cJSON_IsTrue(json_get(report, "simulated"));
}

void compare_warn(Job *job, Pair pair) {
    if (is_simulated(pair.old) || is_simulated(pair.new))
        warn_once(job, "a GPU was a test double: its times are simulated, not measurements");
    for (int i = 0; i < COUNT_OF(machine_keys); i++)
        warn_of_key(job, "machines", members(pair, "machine"), machine_keys[i]);
    warn_of_models(job, pair);
    for (int i = 0; i < COUNT_OF(method_keys); i++)
        warn_of_key(job, "measurements", pair, method_keys[i]);
}
