#include "ir/graph.h"

#include <inttypes.h>
#include <string.h>

Graph *graph_create(Arena *arena) {
    Graph *graph = ARENA_NEW(arena, Graph, 1);
    graph->arena = arena;
    graph->optimizer = (Optimizer){.kind = OPTIMIZER_ADAMW,
                                   .lr = 1e-3,
                                   .weight_decay = 0.01,
                                   .beta = {0.9, 0.999},
                                   .eps = 1e-8};
    return graph;
}

void graph_append(Graph *graph, Node *node) {
    node->id = graph->nodes.count;
    LIST_PUSH(graph->arena, &graph->nodes, node);
}

const char *phase_name(Phase phase) {
    static const char *const names[PHASE_COUNT] = {"forward", "backward", "optimizer"};
    return names[phase];
}

const char *leaf_part_name(Arena *arena, const Leaf *leaf, int64_t part) {
    const char *star = strrchr(leaf->name, '*');
    return arena_printf(arena, "%.*s%" PRId64 "%s", (int)(star - leaf->name), leaf->name, part,
                        star + 1);
}
