// The call with which each anchor computes its block.
#include <assert.h>
#include <inttypes.h>

#include "codegen/cpu/writer.h"

static View input_view(const Writer *w, const Node *node, int input) {
    return lowered(w->low, node->inputs[input])->view;
}

// Takes one dimension out of a view, which the primitive walks for itself. Returns its stride.
static int64_t take_out(View *view, int dim) {
    int64_t stride = view->stride[dim];
    view->stride[dim] = 0;
    return stride;
}

// An input whose leading dimensions are the domain's rows, and whose last is its own.
static const char *whole_rows(const Writer *w, const Node *node, int input) {
    View view = input_view(w, node, input);
    int64_t along = take_out(&view, node->inputs[input]->shape.rank - 1);
    Operand operand = c_view_operand(w, &view);
    operand.col = along;
    return c_arguments(w, operand);
}

// An input with one element for each row: "pointer, stride".
static const char *one_per_row(const Writer *w, const Node *node, int input) {
    View view = input_view(w, node, input);
    Operand operand = c_view_operand(w, &view);
    return FORMAT(w, "%s, %" PRId64, operand.pointer, operand.row);
}

static const char *block_of(const Writer *w, const Node *node) {
    return FORMAT(w, "%s, %s, %s", w->rows, w->cols, c_arguments(w, c_operand(w, node)));
}

// A matrix whose columns are the domain's, and whose rows are `dims` of its own.
static const char *matching_columns(const Writer *w, const Node *node, int input, DimSet dims) {
    const Node *x = node->inputs[input];
    View given = input_view(w, node, input),
         view = {.buffer = given.buffer, .offset = given.offset};
    view.stride[node->shape.rank - 1] = given.stride[x->shape.rank - 1];
    Operand operand = c_view_operand(w, &view);
    operand.row = view_merged_stride(&given, &x->shape, dims);
    return c_arguments(w, operand);
}

static void write_take(Writer *w, const Node *node) {
    code_line(&w->code, "%s(w, %s, %s, %s, %" PRId64 ", %s);", c_primitive(w, "take", node),
              c_place(w->arena, node), block_of(w, node), matching_columns(w, node, 0, 1U),
              node->inputs[0]->shape.dim[0], one_per_row(w, node, 1));
}

void c_write_take_grad(Writer *w, const Node *node) {
    const Shape *shape = &node->inputs[1]->shape;
    DimSet all = FIRST_DIMS(shape->rank);
    View ids = input_view(w, node, 1);
    code_line(&w->code, "tile_take_grad(%s, %s, %s, %" PRId64 ", %s, %" PRId64 ", %" PRId64 ");",
              block_of(w, node), c_first_row(w), matching_columns(w, node, 0, all),
              shape_size(shape), c_origin(w, node->inputs[1]), view_merged_stride(&ids, shape, all),
              node->attr.skipped);
}

static void write_cross_entropy(Writer *w, const Node *node) {
    Operand loss = c_operand(w, node);
    code_line(&w->code, "tile_cross_entropy(w, %s, %s, %" PRId64 ", %s, %" PRId64 ", %s, %s);",
              c_place(w->arena, node), w->rows, shape_back(&node->inputs[0]->shape, 1),
              loss.pointer, loss.row, whole_rows(w, node, 0), one_per_row(w, node, 1));
}

static void write_cross_entropy_grad(Writer *w, const Node *node) {
    code_line(&w->code, "tile_cross_entropy_grad(%s, %s, %s, %s, %s);", block_of(w, node),
              whole_rows(w, node, 0), one_per_row(w, node, 1), one_per_row(w, node, 2),
              one_per_row(w, node, 3));
}

static void write_top_k(Writer *w, const Node *node) {
    code_line(&w->code, "tile_top_k_long(%s, %" PRId64 ", %s);", block_of(w, node),
              shape_back(&node->inputs[0]->shape, 1), whole_rows(w, node, 0));
}

static void write_route(Writer *w, const Node *node) {
    int64_t n = node->inputs[0]->shape.dim[0];
    code_line(&w->code, "tile_route_long(%" PRId64 ", %" PRId64 ", %s, %s);", n,
              node->shape.dim[0] - 2 * n - 1, c_origin(w, node), c_origin(w, node->inputs[0]));
}

static bool is_written(const Writer *w, const Node *node) {
    for (int i = 0; i < w->kernel->accesses.count; i++)
        if (w->kernel->accesses.items[i].buffer == buffer_of(w->low, node))
            return w->kernel->accesses.items[i].writes;
    return false;
}

static void write_prefetches(Writer *w) {
    for (int i = w->tiling->prefetched.count - 1; i >= 0; i--) {
        const Node *node = w->tiling->prefetched.items[i];
        Operand tile = c_operand(w, node);
        code_line(&w->code, "tile_prefetch%s(w, %s, %s, %s, %" PRId64 ");",
                  is_written(w, node) ? "_to_write" : "", w->rows, w->cols, tile.pointer, tile.row);
    }
}

void c_write_anchor(Writer *w, const Node *node) {
    write_prefetches(w);
    switch (node->op) {
    case OP_MATMUL: c_write_matmul(w, node); break;
    case OP_EXPERT_MATMUL: c_write_expert_matmul(w, node); break;
    case OP_EXPERT_OUTER: c_write_expert_outer(w, node); break;
    case OP_ROUTE: write_route(w, node); break;
    case OP_ATTENTION:
    case OP_ATTENTION_GRAD: c_write_attention(w, node); break;
    case OP_TAKE: write_take(w, node); break;
    case OP_TAKE_GRAD: c_write_take_grad(w, node); break;
    case OP_CROSS_ENTROPY: write_cross_entropy(w, node); break;
    case OP_CROSS_ENTROPY_GRAD: write_cross_entropy_grad(w, node); break;
    case OP_TOP_K: write_top_k(w, node); break;
    default: assert(node_slides(node)); c_write_window(w, node);
    }
}
