// The CUDA step, run by the test double, against the interpreter. It takes the arguments of
// compiler_test, and LD_LIBRARY_PATH must lead to the double, as it does under ctest.
#include <stdio.h>

#include "tests/support/cases.h"

enum { RANDOM_MODELS = 12, SMALL_CHUNK = 600 };

// A case has one of them, in turn, since compiling the kernels takes most of a second. For a file
// they go with AdamW, SGD with momentum, plain SGD and inference.
static const Variant variants[] = {
    {.for_cuda = true, .cuda = {PRECISION_FP32, 0}},
    {.for_cuda = true, .plan = {.keep_gradients = true}, .cuda = {PRECISION_FP32, SMALL_CHUNK}},
    {.for_cuda = true,
     .plan = {.keep_gradients = true, .no_fuse = true},
     .cuda = {PRECISION_FP32, 0}},
    {.for_cuda = true, .cuda = {PRECISION_FP32, SMALL_CHUNK}},
};

static bool passes(const Case *c, const Results *expected) {
    Arena *arena = arena_create();
    const Variant *variant = &variants[c->turn % COUNT_OF(variants)];
    fprintf(stderr, "# %s: ", variant_text(arena, variant));
    Compiled *compiled = case_compile(arena, c, variant);
    Results actual = results_of_compiled(compiled, expected, variant->plan.keep_gradients);
    const char *problem = compiled_fault(compiled)
                              ? "an index was reported out of range"
                              : results_mismatch(arena, &actual, expected, TOLERANCE);
    compiled_destroy(compiled);
    fprintf(stderr, "%s\n", problem ? problem : "ok");
    arena_destroy(arena);
    return !problem;
}

int main(int argc, char **argv) {
    return cases_main(passes, RANDOM_MODELS, argc, argv);
}
