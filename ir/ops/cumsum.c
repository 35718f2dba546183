// Running sums along rows.
#include "ir/ops/op.h"

static bool cumsum_shape(Graph *graph, Node *node) {
    const Node *x = node->inputs[0];
    node->shape = x->shape;
    return op_check_dim(graph, x, 0) &&
           (dtype_is_float(x->dtype) ||
            op_fail(graph, "it sums floats, but %s holds integers", op_shape_text(graph, x)));
}

static void cumsum_gradient(Backward *back, Node *node, Node *g) {
    backward_add(back, node->inputs[0],
                 ir_row_op(backward_graph(back), OP_CUMSUM, &g, 1, !node->attr.integer));
}

DEFINE_OP(cumsum, cumsum_shape, cumsum_gradient, op_cost_one_each);
