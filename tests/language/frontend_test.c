// Each language/NAME.model must give language/NAME.out: a summary of its graph, or its error.
// `frontend_test --update` rewrites those files; read the difference before keeping it.
// What fits on a line, or needs options or odd bytes, is in the tables here.
#include <glob.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "frontend/frontend.h"
#include "frontend/source.h"
#include "ir/passes/passes.h"
#include "tests/support/check.h"

static void write_leaf(Text *out, const Node *node) {
    static const char *const kinds[] = {"input", "param", "buffer", "moment", "literal"};
    const Leaf *leaf = node->attr.leaf;
    const Init *init = &leaf->init;
    text_printf(out, "%s %s: %s%s", kinds[leaf->kind], leaf->name,
                node->dtype == DTYPE_INT64 ? "int" : "float", shape_text(out->arena, &node->shape));
    if (init->kind == INIT_CONSTANT)
        text_printf(out, " = %g", init->a);
    if (init->kind == INIT_NORMAL || init->kind == INIT_UNIFORM)
        text_printf(out, " = %s(%g, %g)", init->kind == INIT_NORMAL ? "normal" : "uniform", init->a,
                    init->b);
    if (init->kind == INIT_INDEX)
        text_printf(out, " < %" PRId64, init->bound);
    if (init->has_zero_row)
        text_printf(out, ", row %" PRId64 " zero", init->zero_row);
    text_put(out, leaf->kind == LEAF_PARAMETER && !leaf->trainable ? ", frozen" : "");
    text_put(out, leaf->next ? ", assigned\n" : "\n");
}

static void write_origin(Text *out, const Node *node) {
    const Origin *origin = node->origin;
    text_printf(out, "line %d: %s(%s)%s%s", origin->place.line, origin->layer, origin->shapes,
                *origin->scope ? " in " : "", origin->scope);
    if (node->recompute)
        text_printf(out, ", recompute %d", node->recompute);
    text_put(out, "\n");
}

static void write_results(Text *out, const Graph *graph) {
    for (int i = 0; i < graph->outputs.count; i++) {
        const Node *node = graph->outputs.items[i].node;
        text_printf(out, "output %s: %s%s\n", graph->outputs.items[i].name,
                    node->dtype == DTYPE_INT64 ? "int" : "float",
                    shape_text(out->arena, &node->shape));
    }
    const Optimizer *o = &graph->optimizer;
    text_put(out, graph->loss ? "loss\n" : "");
    if (graph->training && o->kind == OPTIMIZER_SGD)
        text_printf(out, "sgd(%g, %g, %g)\n", o->lr, o->momentum, o->weight_decay);
    else if (graph->training)
        text_printf(out, "adamw(%g, [%g, %g], %g, %g)\n", o->lr, o->beta[0], o->beta[1], o->eps,
                    o->weight_decay);
}

static const char *summary(Arena *arena, const Model *model) {
    const Graph *graph = model->graph;
    const char *fault = ir_verify(model->graph);
    CHECK_THAT(!fault, "%s: %s", model->name, fault);
    Text out = {.arena = arena};
    for (int i = 0; i < model->settings.count; i++) {
        Setting setting = model->settings.items[i];
        text_printf(&out, "const %s = %s%s\n", setting.name, setting.json,
                    setting.changed ? ", changed" : "");
    }
    for (int i = 0; i < graph->leaves.count; i++)
        write_leaf(&out, graph->leaves.items[i]);
    const Origin *last = NULL;
    for (int i = 0; i < graph->nodes.count; i++) {
        const Node *node = graph->nodes.items[i];
        if (node->op != OP_LEAF && node->origin != last) {
            write_origin(&out, node);
            last = node->origin;
        }
    }
    write_results(&out, graph);
    return text_string(&out);
}

static const char *load(Arena *arena, const char *name) {
    Diag diag = {.message.arena = arena};
    Model model;
    bool ok = frontend_load(arena, name, &(FrontendOptions){0}, &model, &diag);
    return ok ? summary(arena, &model) : text_string(&diag.message);
}

static void check_golden(Arena *arena, const char *path, bool update) {
    const char *found = load(arena, path);
    const char *golden = arena_printf(arena, "language/%s.out", source_stem(arena, path));
    FILE *file = update ? fopen(golden, "w") : NULL;
    if (file) {
        fputs(found, file);
        fclose(file);
    }
    const Source *wanted = source_read(arena, golden, &(Diag){.message.arena = arena});
    CHECK_THAT(wanted && strcmp(found, wanted->text) == 0, "%s differs; found:\n%s", golden, found);
}

static void test_goldens(Arena *arena, bool update) {
    glob_t paths;
    if (!CHECK(glob("language/*.model", 0, NULL, &paths) == 0))
        return;
    for (size_t i = 0; i < paths.gl_pathc; i++)
        check_golden(arena, paths.gl_pathv[i], update);
    globfree(&paths);
}

// The summary or the error must hold `wanted`.
static void check_bytes(const char *bytes, size_t size, FrontendOptions options,
                        const char *wanted) {
    Arena *arena = arena_create();
    Diag diag = {.message.arena = arena};
    Model model;
    const Source *source = source_decode(arena, "t.model", bytes, size, &diag);
    bool ok = source && frontend_evaluate(arena, source, &options, &model, &diag);
    const char *found = ok ? summary(arena, &model) : text_string(&diag.message);
    CHECK_THAT(ok != diag.failed && strstr(found, wanted), "%.200s\nwanted: %s\nfound: %s", bytes,
               wanted, found);
    arena_destroy(arena);
}

static void check_text(const char *text, const char *wanted) {
    check_bytes(text, strlen(text), (FrontendOptions){0}, wanted);
}

static void test_errors(Arena *arena) {
    static const char *const cases[][2] = {
#include "tests/language/errors.def"
    };
    for (int i = 0; i < COUNT_OF(cases); i++)
        check_text(arena_printf(arena, "input x: float[2, 3]\n%s\n", cases[i][0]), cases[i][1]);
}

static const char *repeat(Arena *arena, const char *piece, int times) {
    Text text = {.arena = arena};
    for (int i = 0; i < times; i++)
        text_put(&text, piece);
    return text_string(&text);
}

static void test_deep_nesting(Arena *arena) {
    static const char *const pieces[] = {"(", "[", "-", "not ", "2**", "f(", "\"{", "1+", "1<"};
    for (int i = 0; i < COUNT_OF(pieces); i++)
        check_text(arena_printf(arena, "y = %s1", repeat(arena, pieces[i], 50000)), "nested more");
    check_text(repeat(arena, "if true {", 50000), "nested more than 200");
    check_text(repeat(arena, "if false {} else ", 50000), "nested more than 200");
    check_text(repeat(arena, "# padding\n", 500000), "larger than the limit of 4 MiB");
}

static void check_utf16(Arena *arena, const char *latin1, bool big_endian, const char *wanted) {
    size_t length = strlen(latin1);
    char *bytes = arena_alloc(arena, 2 * length + 2);
    bytes[big_endian] = '\xff';
    bytes[!big_endian] = '\xfe';
    for (size_t i = 0; i < length; i++)
        bytes[2 + 2 * i + big_endian] = latin1[i];
    check_bytes(bytes, 2 * length + 2, (FrontendOptions){0}, wanted);
}

static void test_encodings(Arena *arena) {
    const char *latin1 = "# caf\xe9\r\ninput \xe9t\xe9: float[2]\r\n\toutput \xe9t\xe9";
    const char *wanted = "output été: float[2]";
    check_text("\xef\xbb\xbf# café\r\ninput été: float[2]\r\n\toutput été", wanted);
    check_text(latin1, wanted);
    check_utf16(arena, latin1, false, wanted);
    check_utf16(arena, latin1, true, wanted);
    check_text("\r\n\r\né = é + 1", "t.model:3:5:");
    check_bytes("x\0=\0", 4, (FrontendOptions){0}, "not text");
    check_text("version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer");
    check_text("\n<!DOCTYPE html>", "HTML page");
}

static void check_define(const char *name, const char *value, const char *wanted) {
    const char *text = "const width = 4\nconst twice = 2 * width\nconst act = \"relu\"\n"
                       "const extra = none\ninput x: float[twice]\noutput x";
    Define defines[] = {{"width", "5"}, {name, value}};
    check_bytes(text, strlen(text), (FrontendOptions){.defines = defines, .define_count = 2},
                wanted);
}

static void test_defines(void) {
    check_define("width", "1_024", "const width = 1024, changed\nconst twice = 2048\n");
    check_define("width", "4", "const width = 4\n");
    check_define("act", "gelu", "const act = \"gelu\", changed");
    check_define("act", "\"a b\"", "const act = \"a b\", changed");
    check_define("extra", "[-1, .5, true]", "const extra = [-1, 0.5, true], changed");
    check_define("widht", "8", "did you mean `width`?\n  its settings are: width, twice, act");
    check_define("width", "eight", "must be a literal");
    check_define("width", "", "must be a literal");
    check_define("width", "1,5", "a fraction takes a point");
    check_define("width", "0", "a size must be a positive integer");
}

static void check_mode(const char *results, Mode mode, const char *wanted) {
    char text[200];
    snprintf(text, sizeof text, "const t = training\nparam w: float\n%s", results);
    check_bytes(text, strlen(text), (FrontendOptions){.mode = mode}, wanted);
}

static void test_modes(void) {
    check_mode("loss w", MODE_DEFAULT, "const t = true");
    check_mode("loss w", MODE_INFER, "const t = false");
    check_mode("loss w", MODE_INFER, "loss\n");
    check_mode("output w", MODE_DEFAULT, "const t = false");
    check_mode("output w\nif false { loss w }", MODE_DEFAULT, "const t = false");
    check_mode("output w\nif training { loss w }", MODE_DEFAULT, "loss\nadamw");
    check_mode("output w", MODE_TRAIN, "has no `loss`, so it cannot train");
}

static void test_example(Arena *arena) {
    Diag diag = {.message.arena = arena};
    Model model;
    if (!CHECK(frontend_load(arena, "mlp", &(FrontendOptions){.mode = MODE_INFER}, &model, &diag)))
        return;
    CHECK(strcmp(model.name, "mlp") == 0);
    CHECK(!model.graph->loss && !model.graph->training);
    CHECK(model.tokens_per_step == 64);
    CHECK(6 * model.linear_products == 125829120);
    CHECK(strstr(load(arena, "mpl"), "did you mean `mlp`?"));
    CHECK(strstr(load(arena, "language"), "cannot open language/config.json"));
}

int main(int argc, char **argv) {
    Arena *arena = arena_create();
    test_goldens(arena, argc > 1 && strcmp(argv[1], "--update") == 0);
    test_errors(arena);
    test_deep_nesting(arena);
    test_encodings(arena);
    test_defines();
    test_modes();
    test_example(arena);
    arena_destroy(arena);
    return check_summary();
}
