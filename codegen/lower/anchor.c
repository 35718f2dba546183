// How each anchor wants its operands laid out.
#include <assert.h>
#include <string.h>

#include "codegen/lower/layout.h"

#define CHANNELS_LAST ((Order){{0, 2, 3, 1}})
#define TAPS_FIRST ((Order){{2, 3, 1, 0}})

bool node_slides(const Node *node) {
    return node->op >= OP_CONV && node->op <= OP_MAX_POOL_GRAD;
}

bool node_attends(const Node *node) {
    return node->op == OP_ATTENTION || node->op == OP_ATTENTION_GRAD;
}

const Node *attention_bias(const Node *node) {
    return node->input_count - (node->op == OP_ATTENTION_GRAD) > 3 ? node->inputs[3] : NULL;
}

// Each of these orders puts the dimension that vectors run along last.
static Order window_input_order(const Node *node, int input) {
    bool is_weight = input == 1 && (node->op == OP_CONV || node->op == OP_CONV_TRANSPOSE);
    return is_weight ? TAPS_FIRST : CHANNELS_LAST;
}

static Order last_two_swapped(int rank) {
    Order order = ROW_MAJOR;
    order.dim[rank - 2] = (uint8_t)(rank - 1);
    order.dim[rank - 1] = (uint8_t)(rank - 2);
    return order;
}

void anchor_hint(const Node *node, Hint *hints) {
    if ((node->op == OP_MATMUL || node->op == OP_EXPERT_MATMUL) && node->phase == PHASE_FORWARD)
        hints[node->inputs[1]->id] = (Hint){true, ROW_MAJOR};
    else if (node->op == OP_TAKE)
        hints[node->inputs[0]->id] = (Hint){true, ROW_MAJOR};
    for (int i = 0; node_slides(node) && i < node->input_count; i++)
        hints[node->inputs[i]->id] = (Hint){true, window_input_order(node, i)};
}

// A primitive walks `dims` of this input with one stride.
static void need_merged(Lowering *low, Node *node, int input, DimSet dims) {
    const Node *x = node->inputs[input];
    if (!view_merges(&lowered(low, x)->view, &x->shape, dims, ROW_MAJOR))
        layout_copy_input(low, node, input, ROW_MAJOR);
}

// The result can lie either way round, since the transpose of a b is b' a'.
static AnchorLayout matmul_layout(Lowering *low, Node *node, Hint hint) {
    int rank = node->shape.rank;
    DimSet m = 1U << (rank - 2), n = 1U << (rank - 1);
    if (node->op == OP_MATMUL && node->inputs[1]->shape.rank < rank) {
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

static AnchorLayout window_layout(Lowering *low, Node *node) {
    for (int i = 0; i < node->input_count; i++) {
        const Node *x = node->inputs[i];
        Order order = window_input_order(node, i);
        View given = lowered(low, x)->view, dense = view_dense(NULL, &x->shape, order);
        bool fits = node->op == OP_MAX_POOL_GRAD // whose two inputs share their strides
                        ? memcmp(given.stride, dense.stride, sizeof dense.stride) == 0
                        : given.stride[order.dim[3]] == dense.stride[order.dim[3]];
        if (!fits)
            layout_copy_input(low, node, i, order);
    }
    Order order = node->op == OP_CONV_WEIGHT_GRAD ? TAPS_FIRST : CHANNELS_LAST;
    DimSet cols = 1U << order.dim[3];
    return (AnchorLayout){order, FIRST_DIMS(4) & ~cols, cols};
}

AnchorLayout anchor_layout(Lowering *low, Node *node, Hint hint) {
    int rank = node->shape.rank;
    if (node_slides(node))
        return window_layout(low, node);
    switch (node->op) {
    case OP_MATMUL:
    case OP_EXPERT_OUTER: return matmul_layout(low, node, hint);
    case OP_EXPERT_MATMUL: return (AnchorLayout){ROW_MAJOR, 1U << 0, 1U << 1};
    case OP_ROUTE: return (AnchorLayout){ROW_MAJOR, 0, 1U << 0};
    // With heads inside positions, joining them again afterwards is a view.
    case OP_ATTENTION: return (AnchorLayout){{{0, 2, 1, 3}}, 1U << 2, 1U << 3};
    case OP_ATTENTION_GRAD: return (AnchorLayout){ROW_MAJOR, 0, 1U << 2};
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
