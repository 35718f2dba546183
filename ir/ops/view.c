// The ops that rearrange elements without changing them.
#include <inttypes.h>

#include "ir/ops/op.h"

static void reshape_gradient(Backward *back, Node *node, Node *g) {
    Node *x = node->inputs[0];
    backward_add(back, x, ir_reshape(backward_graph(back), g, x->shape));
}

static bool reshape_shape(Graph *graph, Node *node) {
    const Node *x = node->inputs[0];
    if (shape_is_valid(&node->shape) && shape_size(&node->shape) == shape_size(&x->shape))
        return true;
    return op_fail(graph, "cannot reshape %s, which has %" PRId64 " elements, to %s",
                   op_shape_text(graph, x), shape_size(&x->shape), op_shape_text(graph, node));
}

DEFINE_OP(reshape, reshape_shape, reshape_gradient, op_cost_nothing);

Node *ir_reshape(Graph *graph, Node *x, Shape shape) {
    if (x && x->op == OP_RESHAPE && shape_is_valid(&shape) &&
        shape_size(&shape) == shape_size(&x->shape))
        x = x->inputs[0];
    if (!x || shape_equal(&x->shape, &shape))
        return x;
    return OP_BUILD(graph, ((Node){.op = OP_RESHAPE, .shape = shape}), x);
}

static bool check_order(Graph *graph, const Node *x, const int *order) {
    DimSet seen = 0;
    for (int d = 0; d < x->shape.rank; d++) {
        if (!op_check_dim(graph, x, order[d]))
            return false;
        if (seen >> order[d] & 1)
            return op_fail(graph, "the order names dimension %d of %s twice", order[d],
                           op_shape_text(graph, x));
        seen |= 1U << order[d];
    }
    return true;
}

static bool permute_shape(Graph *graph, Node *node) {
    const Node *x = node->inputs[0];
    if (!check_order(graph, x, node->attr.order))
        return false;
    node->shape.rank = x->shape.rank;
    for (int d = 0; d < x->shape.rank; d++)
        node->shape.dim[d] = x->shape.dim[node->attr.order[d]];
    return true;
}

static void permute_gradient(Backward *back, Node *node, Node *g) {
    int inverse[MAX_RANK] = {0};
    for (int d = 0; d < node->shape.rank; d++)
        inverse[node->attr.order[d]] = d;
    backward_add(back, node->inputs[0], ir_permute(backward_graph(back), g, inverse));
}

static void describe_permute(Text *out, const Node *node) {
    text_put(out, "order");
    for (int d = 0; d < node->shape.rank; d++)
        text_printf(out, " %d", node->attr.order[d]);
}

DEFINE_OP(permute, permute_shape, permute_gradient, op_cost_nothing, .describe = describe_permute);

Node *ir_permute(Graph *graph, Node *x, const int *order) {
    if (!x || !check_order(graph, x, order))
        return NULL;
    bool twice = x->op == OP_PERMUTE, moves = false;
    Node sketch = {.op = OP_PERMUTE};
    for (int d = 0; d < x->shape.rank; d++) {
        sketch.attr.order[d] = twice ? x->attr.order[order[d]] : order[d];
        moves |= sketch.attr.order[d] != d;
    }
    Node *from = twice ? x->inputs[0] : x;
    return moves ? OP_BUILD(graph, sketch, from) : from;
}

Node *ir_transpose(Graph *graph, Node *x, int a, int b) {
    if (!x || !op_check_dim(graph, x, a) || !op_check_dim(graph, x, b))
        return NULL;
    int order[MAX_RANK];
    for (int d = 0; d < MAX_RANK; d++)
        order[d] = d;
    order[a] = b;
    order[b] = a;
    return ir_permute(graph, x, order);
}

static bool slice_shape(Graph *graph, Node *node) {
    const Node *x = node->inputs[0];
    int dim = node->attr.slice.dim;
    int64_t start = node->attr.slice.start, end = start + node->shape.dim[dim];
    if (start >= 0 && start < end && end <= x->shape.dim[dim])
        return true;
    return op_fail(graph, "the slice %" PRId64 "..%" PRId64 " of dimension %d of %s is %s", start,
                   end, dim, op_shape_text(graph, x), start < end ? "out of range" : "empty");
}

static void slice_gradient(Backward *back, Node *node, Node *g) {
    backward_add_slice(back, node->inputs[0], g, node->attr.slice.dim, node->attr.slice.start);
}

static void describe_slice(Text *out, const Node *node) {
    text_printf(out, "dim %d from %" PRId64, node->attr.slice.dim, node->attr.slice.start);
}

DEFINE_OP(slice, slice_shape, slice_gradient, op_cost_nothing, .describe = describe_slice);

Node *ir_slice(Graph *graph, Node *x, int dim, int64_t start, int64_t end) {
    if (!x || !op_check_dim(graph, x, dim))
        return NULL;
    if (start == 0 && end == x->shape.dim[dim])
        return x;
    Node sketch = {.op = OP_SLICE, .shape = x->shape, .attr.slice = {dim, start}};
    sketch.shape.dim[dim] = end - start;
    return OP_BUILD(graph, sketch, x);
}

static bool expand_shape(Graph *graph, Node *node) {
    const Node *x = node->inputs[0];
    Shape both;
    if (shape_broadcast(&x->shape, &node->shape, &both) && shape_equal(&both, &node->shape))
        return true;
    return op_fail(graph, "cannot expand %s to %s: only a size of 1 can grow",
                   op_shape_text(graph, x), op_shape_text(graph, node));
}

static void expand_gradient(Backward *back, Node *node, Node *g) {
    backward_add(back, node->inputs[0], g);
}

DEFINE_OP(expand, expand_shape, expand_gradient, op_cost_nothing);

Node *ir_expand(Graph *graph, Node *x, Shape shape) {
    if (!x || shape_equal(&x->shape, &shape))
        return x;
    return OP_BUILD(graph, ((Node){.op = OP_EXPAND, .shape = shape}), x);
}

DEFINE_OP(detach, op_shape_of_input, op_no_gradient, op_cost_nothing);

Node *ir_detach(Graph *graph, Node *x) {
    return OP_BUILD(graph, (Node){.op = OP_DETACH}, x);
}

static bool concat_shape(Graph *graph, Node *node) {
    const Node *first = node->inputs[0];
    int dim = node->attr.dim;
    if (!op_check_dim(graph, first, dim))
        return false;
    node->shape = first->shape;
    for (int i = 1; i < node->input_count; i++) {
        Shape other = node->inputs[i]->shape;
        if (node->shape.dim[dim] <= MAX_ELEMENTS) // beyond that it is refused, and must not wrap
            node->shape.dim[dim] += other.dim[dim];
        other.dim[dim] = first->shape.dim[dim];
        if (!shape_equal(&other, &first->shape))
            return op_fail(graph, "cannot concat %s and %s: they must agree but for dimension %d",
                           op_shape_text(graph, first), op_shape_text(graph, node->inputs[i]), dim);
    }
    return true;
}

static void concat_gradient(Backward *back, Node *node, Node *g) {
    int dim = node->attr.dim;
    int64_t start = 0;
    for (int i = 0; i < node->input_count; i++) {
        Node *piece = node->inputs[i];
        int64_t end = start + piece->shape.dim[dim];
        if (backward_wants(back, piece))
            backward_add(back, piece, ir_slice(backward_graph(back), g, dim, start, end));
        start = end;
    }
}

static void describe_concat(Text *out, const Node *node) {
    text_printf(out, "dim %d", node->attr.dim);
}

DEFINE_OP(concat, concat_shape, concat_gradient, op_cost_moving, .describe = describe_concat);

Node *ir_concat(Graph *graph, Node *const *pieces, int count, int dim) {
    if (count < 1)
        return OP_REFUSE(graph, "concat needs at least one tensor");
    DType dtype = DTYPE_INT64;
    for (int i = 0; i < count; i++)
        if (pieces[i] && dtype_is_float(pieces[i]->dtype))
            dtype = pieces[i]->dtype;
    if (count == 1)
        return pieces[0] && op_check_dim(graph, pieces[0], dim) ? pieces[0] : NULL;
    Node **inputs = ARENA_NEW(graph->arena, Node *, count);
    for (int i = 0; i < count; i++)
        inputs[i] = ir_cast(graph, pieces[i], dtype);
    return op_build(graph, (Node){.op = OP_CONCAT, .attr.dim = dim}, inputs, count);
}
