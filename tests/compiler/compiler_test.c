// The compiled step against the interpreter, for the models in compiler/ and for random ones.
//
//   compiler_test              all of them
//   compiler_test FILE.model   one model
//   compiler_test SEED [LAST]  one random model, or a range
#include <stdio.h>

#include "tests/support/cases.h"

enum { RANDOM_MODELS = 270 };

// Each model runs in every variant. The instruction sets take turns.
static const Variant variants[] = {
    {.threads = 1, .plan = {.keep_gradients = true, .no_fuse = true}},
    {.threads = 1},
    {.threads = 2, .plan = {.keep_gradients = true}},
    {.threads = 2, .always_steals = true, .plan = {.keep_gradients = true}},
    {.threads = 3, .small_cache = true},
    {.threads = 3, .small_cache = true, .always_steals = true},
    {.threads = 7},
    {.threads = 7, .plan = {.no_fuse = true}},
    {.threads = 7, .always_steals = true, .plan = {.no_fuse = true}},
    {.threads = 64},
    {.threads = 2, .openblas = true},
    {.threads = 3, .plan = {.adamw_forloop = true, .keep_gradients = true}},
};

static bool has_padded_convolution(const Graph *graph) {
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        bool convolves =
            node->op == OP_CONV || node->op == OP_CONV_TRANSPOSE || node->op == OP_CONV_WEIGHT_GRAD;
        if (convolves && (node->attr.window->padding[0] || node->attr.window->padding[1]))
            return true;
    }
    return false;
}

static bool has_attention(const Graph *graph) {
    for (int id = 0; id < graph->nodes.count; id++)
        if (graph->nodes.items[id]->op == OP_ATTENTION)
            return true;
    return false;
}

// Taps that fall in the padding are counted, but the primitives skip them. Attention skips blocks
// and repeats a product, which attention_test.py counts by hand.
static const char *miscounted_flops(Arena *arena, const Compiled *compiled) {
    const Totals *totals = &compiled->plan.totals;
    long counted =
        (long)(totals->forward_flops + totals->backward_flops + totals->recomputed_flops);
    long executed = runner_executed_flops(compiled->runner);
    bool agrees =
        has_padded_convolution(compiled->plan.graph) ? executed <= counted : executed == counted;
    return agrees || has_attention(compiled->plan.graph)
               ? NULL
               : arena_printf(arena, "executed %ld FLOPs but counted %ld", executed, counted);
}

static const char *changed_bits(Arena *arena, const Case *c, const Variant *variant,
                                const Results *first) {
    Compiled *compiled = case_compile(arena, c, variant);
    Results second = results_of_compiled(compiled, first, variant->plan.keep_gradients);
    compiled_destroy(compiled);
    const char *change = results_mismatch(arena, &second, first, 0);
    return change ? arena_printf(arena, "a second run differs: %s", change) : NULL;
}

static const char *find_problem(Arena *arena, const Case *c, const Variant *variant,
                                const Results *expected) {
    Compiled *compiled = case_compile(arena, c, variant);
    Results actual = results_of_compiled(compiled, expected, variant->plan.keep_gradients);
    const char *problem = runner_fault(compiled->runner)
                              ? "an index was reported out of range"
                              : results_mismatch(arena, &actual, expected, TOLERANCE);
    if (!problem)
        problem = miscounted_flops(arena, compiled);
    compiled_destroy(compiled);
    if (!problem && variant->threads == 3)
        problem = changed_bits(arena, c, variant, &actual);
    return problem;
}

// Names the variant before it runs, so that a crash leaves that in the log.
static bool variant_passes(const Case *c, const Variant *variant, const Results *expected) {
    Arena *arena = arena_create();
    fprintf(stderr, "# %s: ", variant_text(arena, variant));
    const char *problem = find_problem(arena, c, variant, expected);
    fprintf(stderr, "%s\n", problem ? problem : "ok");
    arena_destroy(arena);
    return !problem;
}

static bool variants_pass(const Case *c, const Results *expected) {
    IsaList isas = available_isas();
    bool passed = true;
    for (int i = 0; i < COUNT_OF(variants); i++) {
        Variant variant = variants[i];
        variant.isa = isas.items[(c->turn + i) % isas.count];
        passed &= variant_passes(c, &variant, expected);
    }
    return passed;
}

int main(int argc, char **argv) {
    return cases_main(variants_pass, RANDOM_MODELS, argc, argv);
}
