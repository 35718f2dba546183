#include "ir/graph.h"

#include <inttypes.h>
#include <string.h>

#include "ir/ops/op.h"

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
    node->root = op_def(node->op)->kind == KIND_VIEW ? node->inputs[0]->root : node;
    graph->concat_pieces += node->op == OP_CONCAT ? node->input_count : 0;
    LIST_PUSH(graph->arena, &graph->nodes, node);
}

int64_t graph_size(const Graph *graph) {
    return graph->nodes.count + graph->concat_pieces;
}

bool graph_check_size(const Graph *graph, Diag *diag) {
    return graph_size(graph) <= MAX_NODES ||
           diag_error(diag, "with its gradients and updates, the graph has more than %d nodes",
                      MAX_NODES);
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
