// The order that each tensor's readers would like it in. Preferences travel backwards, from the
// anchors to the parameters and inputs, whose layout is ours to choose.
#include "codegen/lower/lowering.h"

static void hint_pieces(const Node *pack, Hint *hints) {
    for (int i = 0; i < pack->input_count; i++) {
        const Node *parameter = pack->attr.parameters[i];
        bool given = parameter && hints[parameter->id].given;
        hints[pack->inputs[i]->id] =
            (Hint){.given = true, .order = given ? hints[parameter->id].order : ROW_MAJOR};
    }
}

// A reshape that only adds or drops dimensions of size 1, as a convolution of sequences does,
// passes on a wish for another order than row-major. The dimensions of size 1 keep their places.
static void hint_before_reshape(const Node *reshape, Order order, Hint *hints) {
    const Shape *from = &reshape->inputs[0]->shape, *to = &reshape->shape;
    uint8_t source[MAX_RANK]; // of each longer dimension of the result
    int f = 0;
    for (int d = 0; d < to->rank; d++) {
        while (f < from->rank && from->dim[f] == 1)
            f++;
        if (to->dim[d] > 1 && (f == from->rank || from->dim[f] != to->dim[d]))
            return;
        source[d] = (uint8_t)(to->dim[d] > 1 ? f++ : 0);
    }
    Hint hint = {.order = ROW_MAJOR};
    for (int i = 0, place = 0; i < to->rank; i++) {
        if (to->dim[order.dim[i]] == 1)
            continue;
        while (from->dim[place] == 1)
            place++;
        hint.given |= source[order.dim[i]] != place;
        hint.order.dim[place++] = source[order.dim[i]];
    }
    if (hint.given)
        hints[reshape->inputs[0]->id] = hint;
}

static void pass_hint(const Lowering *low, const Node *node, Hint *hints) {
    Hint hint = hints[node->id];
    if (node->op == OP_PACK)
        hint_pieces(node, hints);
    if (node->op == OP_PACK || node->op == OP_UNPACK)
        return;
    if (node_is_anchor(node)) {
        const LayoutRule *rule = low->rules.anchor(node->op).layout;
        if (rule->hint)
            rule->hint(node, hints);
        return;
    }
    if (node_class(node) == CLASS_WRITE) {
        hint = hints[node->inputs[0]->id];
        hint = hint.given ? hint : (Hint){.given = true, .order = ROW_MAJOR};
    }
    if (node->op == OP_EXPAND && !hint.given && node->inputs[0]->op == OP_RESHAPE &&
        node->root->op == OP_LEAF)
        hint = (Hint){.given = true, .order = ROW_MAJOR, .passes_reshape = true};
    if (node->op == OP_RESHAPE && hint.passes_reshape)
        hints[node->inputs[0]->id] = hint;
    else if (node->op == OP_RESHAPE && hint.given)
        hint_before_reshape(node, hint.order, hints);
    if (!hint.given || node->op == OP_RESHAPE || node->op == OP_RESULT)
        return;
    hint.passes_reshape &= node->op == OP_EXPAND;
    for (int d = 0; node->op == OP_PERMUTE && d < node->shape.rank; d++)
        hint.order.dim[d] = (uint8_t)node->attr.order[hint.order.dim[d]];
    for (int i = 0; i < node->input_count; i++)
        if (node->inputs[i]->shape.rank == node->shape.rank)
            hints[node->inputs[i]->id] = hint;
}

// The earliest reader's preference wins. The second round hands each parameter's order to its
// gradient.
Hint *layout_collect_hints(const Lowering *low) {
    const Graph *graph = low->graph;
    Hint *hints = ARENA_NEW(graph->arena, Hint, graph->nodes.count);
    for (int round = 0; round < 2; round++)
        for (int i = graph->nodes.count - 1; i >= 0; i--)
            pass_hint(low, graph->nodes.items[i], hints);
    for (int i = 0; low->rules.pads && i < graph->nodes.count; i++)
        for (int k = 0; graph->nodes.items[i]->op == OP_MATMUL && k < 2; k++)
            hints[graph->nodes.items[i]->inputs[k]->root->id].is_factor = true;
    return hints;
}
