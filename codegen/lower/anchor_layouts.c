// The ways in which a primitive can want its operands laid out.
#include <string.h>

#include "base/tile_limits.h"
#include "codegen/lower/lowering.h"

#define TAPS_FIRST ((Order){{2, 3, 1, 0}})

// Of a product that is made as dot products.
enum { DOTTED_ROWS = 8, LONG_SUM = 128 };

enum { MANY_PRODUCTS = 16 };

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

static void hint_weight(const Node *node, Hint *hints) {
    if (node->phase == PHASE_FORWARD)
        hints[node->inputs[1]->id] = (Hint){.given = true, .order = ROW_MAJOR};
}

// Few rows spend their time on reading the weight, so each thread's columns should be one stream.
static void hint_matrix(const Node *node, Hint *hints) {
    const Shape *weight = &node->inputs[1]->shape;
    hint_weight(node, hints);
    if (node->phase == PHASE_FORWARD && weight->rank == 2 && weight->dim[0] >= LONG_SUM &&
        shape_size(&node->shape) <= DOTTED_ROWS * weight->dim[1])
        hints[node->inputs[1]->id].order = last_two_swapped(2);
}

static void hint_table(const Node *node, Hint *hints) {
    hints[node->inputs[0]->id] = (Hint){.given = true, .order = ROW_MAJOR, .passes_reshape = true};
}

static void hint_images(const Node *node, Hint *hints) {
    for (int i = 0; i < node->input_count; i++)
        hints[node->inputs[i]->id] = (Hint){.given = true, .order = window_input_order(node, i)};
}

// A primitive walks `dims` of this input with one stride.
static void need_merged(Lowering *low, Node *node, int input, DimSet dims) {
    const Node *x = node->inputs[input];
    if (!view_merges(view_of(low, x), &x->shape, dims, ROW_MAJOR))
        layout_copy_input(low, node, input, ROW_MAJOR);
}

// The result can lie either way round, since the transpose of a b is b' a'.
static AnchorLayout batched_layout(Lowering *low, Node *node, Hint hint) {
    (void)low;
    int rank = node->shape.rank;
    DimSet m = 1U << (rank - 2), n = 1U << (rank - 1);
    if (hint.given && hint.order.dim[rank - 1] == rank - 2)
        return (AnchorLayout){last_two_swapped(rank), .rows = n, .cols = m};
    return (AnchorLayout){ROW_MAJOR, .rows = m, .cols = n};
}

// Row-major, with the first `leading` dimensions as rows.
static AnchorLayout list_of_rows(const Node *node, int leading) {
    return (AnchorLayout){ROW_MAJOR, .rows = FIRST_DIMS(leading),
                          .cols = FIRST_DIMS(node->shape.rank) & ~FIRST_DIMS(leading)};
}

static AnchorLayout matmul_layout(Lowering *low, Node *node, Hint hint) {
    int rank = node->shape.rank;
    if (node->inputs[1]->shape.rank == rank)
        return batched_layout(low, node, hint);
    need_merged(low, node, 0, FIRST_DIMS(rank - 1));
    return list_of_rows(node, rank - 1);
}

// A job for each would cost more than the product. So they are listed, with a row for each result.
static bool are_small_products(const Lowering *low, const Node *node) {
    int rank = node->shape.rank;
    int64_t batch = dims_size(&node->shape, FIRST_DIMS(rank - 2));
    const Node *all[] = {node->inputs[0], node->inputs[1], node};
    for (int i = 0; i < COUNT_OF(all); i++) {
        const Shape *shape = &all[i]->shape;
        if (shape->rank != rank || shape_back(shape, 1) * shape_back(shape, 2) > SMALL_MATRIX ||
            (i < 2 && !view_merges(view_of(low, all[i]), shape, FIRST_DIMS(rank - 2), ROW_MAJOR)))
            return false;
    }
    return batch >= MANY_PRODUCTS && low->narrow == DTYPE_FP32;
}

static AnchorLayout matmul_or_list_layout(Lowering *low, Node *node, Hint hint) {
    return are_small_products(low, node) ? list_of_rows(node, node->shape.rank - 2)
                                         : matmul_layout(low, node, hint);
}

static AnchorLayout matrix_layout(Lowering *low, Node *node, Hint hint) {
    (void)low, (void)hint;
    return list_of_rows(node, 1);
}

static AnchorLayout attention_layout(Lowering *low, Node *node, Hint hint) {
    (void)low, (void)hint;
    return (AnchorLayout){node->op == OP_ATTENTION ? HEADS_INSIDE : ROW_MAJOR, .rows = 1U << 2,
                          .cols = 1U << 3};
}

static AnchorLayout rows_layout(Lowering *low, Node *node, Hint hint) {
    (void)hint;
    for (int i = 0; i < node->input_count; i++)
        need_merged(low, node, i, FIRST_DIMS(row_op_rank(node)));
    return list_of_rows(node, row_op_rank(node));
}

#define BATCH_OF_LISTS ((AnchorLayout){ROW_MAJOR, .rows = 1U << 1, .cols = 1U << 2})

static AnchorLayout take_layout(Lowering *low, Node *node, Hint hint) {
    (void)hint;
    if (node->inputs[0]->shape.rank == 3)
        return BATCH_OF_LISTS;
    need_merged(low, node, 1, FIRST_DIMS(node->shape.rank - 1));
    return list_of_rows(node, node->shape.rank - 1);
}

static AnchorLayout take_grad_layout(Lowering *low, Node *node, Hint hint) {
    for (int i = 0; i < node->input_count; i++)
        need_merged(low, node, i, FIRST_DIMS(node->inputs[1]->shape.rank));
    return node->shape.rank == 3 ? BATCH_OF_LISTS : matrix_layout(low, node, hint);
}

static AnchorLayout window_layout(Lowering *low, Node *node, Hint hint) {
    (void)hint;
    for (int i = 0; i < node->input_count; i++) {
        const Node *x = node->inputs[i];
        Order order = window_input_order(node, i);
        View given = *view_of(low, x), dense = view_dense(NULL, &x->shape, order);
        bool fits = node->op == OP_MAX_POOL_GRAD // whose two inputs share their strides
                        ? memcmp(given.stride, dense.stride, sizeof dense.stride) == 0
                        : given.stride[order.dim[3]] == dense.stride[order.dim[3]];
        if (!fits)
            layout_copy_input(low, node, i, order);
    }
    Order order = node->op == OP_CONV_WEIGHT_GRAD ? TAPS_FIRST : CHANNELS_LAST;
    DimSet cols = 1U << order.dim[3];
    return (AnchorLayout){order, .rows = FIRST_DIMS(4) & ~cols, .cols = cols};
}

static AnchorLayout collective_layout(Lowering *low, Node *node, Hint hint) {
    (void)hint;
    const Node *x = node->inputs[0];
    return (AnchorLayout){.order = view_order(view_of(low, x), &x->shape)};
}

const LayoutRule layout_collective = {.lay_out = collective_layout};
const LayoutRule layout_matmul = {.hint = hint_matrix, .lay_out = matmul_layout};
const LayoutRule layout_matmul_or_list = {.hint = hint_matrix, .lay_out = matmul_or_list_layout};
const LayoutRule layout_expert_matmul = {.hint = hint_weight, .lay_out = matrix_layout};
const LayoutRule layout_expert_outer = {.lay_out = batched_layout};
const LayoutRule layout_attention = {.lay_out = attention_layout};
const LayoutRule layout_window = {.hint = hint_images, .lay_out = window_layout};
const LayoutRule layout_rows = {.lay_out = rows_layout};
const LayoutRule layout_take = {.hint = hint_table, .lay_out = take_layout};
const LayoutRule layout_take_grad = {.lay_out = take_grad_layout};
