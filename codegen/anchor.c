// How each anchor wants its operands laid out.
#include <assert.h>

#include "codegen/layout.h"

static Order last_two_swapped(int rank) {
    Order order = ROW_MAJOR;
    order.dim[rank - 2] = (uint8_t)(rank - 1);
    order.dim[rank - 1] = (uint8_t)(rank - 2);
    return order;
}

void anchor_hint(const Node *node, Hint *hints) {
    if (node->op == OP_MATMUL && node->phase == PHASE_FORWARD)
        hints[node->inputs[1]->id] = (Hint){true, ROW_MAJOR};
    else if (node->op == OP_TAKE)
        hints[node->inputs[0]->id] = (Hint){true, ROW_MAJOR};
}

// A primitive walks `dims` of this input with one stride.
static void need_merged(Lowering *low, Node *node, int input, DimSet dims) {
    const Node *x = node->inputs[input];
    if (!view_merges(&value_of(low, x)->view, &x->shape, dims))
        layout_copy_input(low, node, input, ROW_MAJOR);
}

// The result can lie either way round, since the transpose of a b is b' a'.
static AnchorLayout matmul_layout(Lowering *low, Node *node, Hint hint) {
    int rank = node->shape.rank;
    DimSet m = 1U << (rank - 2), n = 1U << (rank - 1);
    if (node->inputs[1]->shape.rank < rank) {
        need_merged(low, node, 0, FIRST_DIMS(rank - 1));
        return (AnchorLayout){ROW_MAJOR, FIRST_DIMS(rank - 1), n};
    }
    if (hint.given && hint.order.dim[rank - 1] == rank - 2)
        return (AnchorLayout){last_two_swapped(rank), n, m};
    return (AnchorLayout){ROW_MAJOR, m, n};
}

// Every input is a list of rows, with or without a last dimension of its own.
static AnchorLayout rowwise_layout(Lowering *low, Node *node, int first_input, int leading) {
    for (int i = first_input; i < node->input_count; i++)
        need_merged(low, node, i, FIRST_DIMS(leading));
    return (AnchorLayout){ROW_MAJOR, FIRST_DIMS(leading),
                          FIRST_DIMS(node->shape.rank) & ~FIRST_DIMS(leading)};
}

AnchorLayout anchor_layout(Lowering *low, Node *node, Hint hint) {
    int rank = node->shape.rank;
    switch (node->op) {
    case OP_MATMUL: return matmul_layout(low, node, hint);
    case OP_TAKE: return rowwise_layout(low, node, 1, rank - 1);
    case OP_CROSS_ENTROPY: return rowwise_layout(low, node, 0, rank);
    case OP_CROSS_ENTROPY_GRAD:
    case OP_TOP_K: return rowwise_layout(low, node, 0, rank - 1);
    case OP_TAKE_GRAD:
        rowwise_layout(low, node, 0, node->inputs[1]->shape.rank);
        return (AnchorLayout){ROW_MAJOR, 1U << 0, 1U << 1};
    default: assert(!"an anchor needs a layout rule"); return (AnchorLayout){0};
    }
}
