// The compiled step against the interpreter, for the models in compiler/ and for random ones.
//
//   compiler_test              all of them
//   compiler_test FILE.model   one model
//   compiler_test SEED [LAST]  one random model, or a range
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "tests/support/check.h"
#include "tests/support/graphs.h"
#include "tests/support/isolate.h"
#include "tests/support/random_model.h"
#include "tests/support/results.h"

enum { STEPS = 3, RANDOM_MODELS = 270, EXIT_FRAGILE = 77 };

// Each model runs in every variant. The instruction sets take turns.
static const Variant variants[] = {
    {.threads = 1, .plan = {.keep_gradients = true, .no_fuse = true}},
    {.threads = 1},
    {.threads = 2, .plan = {.keep_gradients = true}},
    {.threads = 3, .small_cache = true},
    {.threads = 7},
    {.threads = 7, .plan = {.no_fuse = true}},
    {.threads = 2, .openblas = true},
    {.threads = 3, .plan = {.adamw_forloop = true, .keep_gradients = true}},
};

// The last line of a model. Without an optimizer, it runs in `infer`.
static const char *const optimizers[] = {
    "optimizer adamw(lr = 0.003, betas = [0.8, 0.9], eps = 1e-3, weight_decay = 0.5)\n",
    "optimizer sgd(lr = 0.02, momentum = 0.7, weight_decay = 0.1)\n",
    "optimizer sgd(lr = 0.02)\n",
    NULL,
};

typedef struct {
    const char *text;
    Mode mode;
    long turn;           // which instruction set goes first
    bool may_be_fragile; // nobody chose its numbers with care
} Case;

static Compiled *compile(Arena *arena, const Case *c, const Variant *variant) {
    return compiled_create(graph_from_text(arena, c->text, c->mode), variant);
}

static Results interpret(Arena *arena, const Case *c, bool rounds_to_float) {
    Graph *graph = graph_from_text(arena, c->text, c->mode);
    Diag diag = {.message.arena = arena};
    require(ir_autograd(graph, &diag), &diag);
    ir_optimizer(graph, false);
    ir_prune(graph);
    require_sound(graph);

    Interpreter *interpreter = interpreter_create(graph);
    interpreter->rounds_to_float = rounds_to_float;
    Compiled *source = compile(arena, c, &(Variant){.isa = isa_find("auto"), .threads = 1});
    Results results = results_of_interpreter(interpreter, source, STEPS);
    compiled_destroy(source);
    return results;
}

// Whether rounding alone uses up so much of the tolerance that no fp32 code could be held to it.
static bool is_fragile(Arena *arena, const Case *c, const Results *exact) {
    Results rounded = interpret(arena, c, true);
    return results_mismatch(arena, &rounded, exact, TOLERANCE / 20) != NULL;
}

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
    Compiled *compiled = compile(arena, c, variant);
    Results second = results_of_compiled(compiled, first, variant->plan.keep_gradients);
    compiled_destroy(compiled);
    const char *change = results_mismatch(arena, &second, first, 0);
    return change ? arena_printf(arena, "a second run differs: %s", change) : NULL;
}

static const char *find_problem(Arena *arena, const Case *c, const Variant *variant,
                                const Results *expected) {
    Compiled *compiled = compile(arena, c, variant);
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

static int run_variants(const Case *c, const Results *expected) {
    IsaList isas = available_isas();
    int status = EXIT_SUCCESS;
    for (int i = 0; i < COUNT_OF(variants); i++) {
        Variant variant = variants[i];
        variant.isa = isas.items[(c->turn + i) % isas.count];
        if (!variant_passes(c, &variant, expected))
            status = EXIT_FAILURE;
    }
    return status;
}

static int run_case(const void *context) {
    const Case *c = context;
    Arena *arena = arena_create();
    Results expected = interpret(arena, c, false);
    bool fragile = c->may_be_fragile && is_fragile(arena, c, &expected);
    int status = fragile ? EXIT_FRAGILE : run_variants(c, &expected);
    arena_destroy(arena);
    return status;
}

// False if the model was too fragile to check.
static bool check_case(Arena *arena, const char *name, Case c, const char *optimizer) {
    c.text = arena_printf(arena, "%s%s", c.text, optimizer ? optimizer : "");
    c.mode = optimizer ? MODE_TRAIN : MODE_INFER;
    Text log = {.arena = arena};
    int status = isolate(run_case, &c, &log);
    if (status == EXIT_FRAGILE)
        return false;
    CHECK_THAT(status == EXIT_SUCCESS, "%s in %s\n%s%s", name, optimizer ? "train" : "infer",
               c.text, text_string(&log));
    return true;
}

static const char *read_model(Arena *arena, const char *path) {
    Diag diag = {.message.arena = arena};
    Model model = {0};
    require(frontend_load(arena, path, &(FrontendOptions){0}, &model, &diag), &diag);
    return model.source->text;
}

static void check_file(const char *path) {
    Arena *arena = arena_create();
    const char *text = read_model(arena, path);
    for (int i = 0; i < COUNT_OF(optimizers); i++)
        check_case(arena, path, (Case){.text = text, .turn = i}, optimizers[i]);
    arena_destroy(arena);
}

static void check_files(const char *pattern) {
    glob_t files;
    if (!CHECK_THAT(glob(pattern, 0, NULL, &files) == 0, "no file matches %s", pattern))
        return;
    for (size_t i = 0; i < files.gl_pathc; i++)
        check_file(files.gl_pathv[i]);
    globfree(&files);
}

static void check_seeds(long first, long last) {
    long fragile = 0;
    for (long seed = first; seed <= last; seed++) {
        Arena *arena = arena_create();
        // Every tenth model is large; this gives those each optimizer too.
        const char *optimizer = optimizers[(seed + seed / 20) % COUNT_OF(optimizers)];
        Case c = {.text = random_model(arena, seed), .turn = seed / 3, .may_be_fragile = true};
        fragile += !check_case(arena, arena_printf(arena, "seed %ld", seed), c, optimizer);
        arena_destroy(arena);
    }
    long count = last - first + 1;
    printf("%ld of %ld random models were too fragile to check\n", fragile, count);
    CHECK(fragile <= 1 + count / 10);
}

int main(int argc, char **argv) {
    if (argc == 1) {
        check_files("compiler/*.model");
        check_seeds(1, RANDOM_MODELS);
    } else if (strstr(argv[1], ".model")) {
        check_files(argv[1]);
    } else {
        check_seeds(strtol(argv[1], NULL, 10), strtol(argv[argc - 1], NULL, 10));
    }
    return check_summary();
}
