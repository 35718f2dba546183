#include "tests/support/graphs.h"

#include <stdio.h>
#include <stdlib.h>

#include "ir/passes/passes.h"

void require(bool succeeded, const Diag *diag) {
    if (succeeded)
        return;
    fputs(text_string(&diag->message), stderr);
    exit(EXIT_FAILURE);
}

void require_sound(Graph *graph) {
    const char *flaw = ir_verify(graph);
    if (!flaw)
        return;
    fprintf(stderr, "the graph is not sound: %s\n", flaw);
    exit(EXIT_FAILURE);
}

Graph *graph_from_text(Arena *arena, const char *text, Mode mode) {
    Source *source = ARENA_NEW(arena, Source, 1);
    *source = (Source){.path = "test.model", .text = text};
    Diag diag = {.message.arena = arena};
    Model model = {0};
    require(frontend_evaluate(arena, source, &(FrontendOptions){.mode = mode}, &model, &diag),
            &diag);
    require_sound(model.graph);
    return model.graph;
}

Graph *graph_by_hand(Arena *arena) {
    static const Source source = {.path = "test.model", .text = "by hand\n"};
    static const Origin origin = {
        .place = {.source = &source, .line = 1}, .scope = "", .layer = "test", .shapes = ""};
    Graph *graph = graph_create(arena);
    graph->origin = &origin;
    return graph;
}
