// Where the largest elements of each row are.
#include <inttypes.h>

#include "ir/ops/op.h"

static bool top_k_shape(Graph *graph, Node *node) {
    const Node *x = node->inputs[0];
    int64_t k = node->attr.integer;
    if (!op_check_dim(graph, x, 0))
        return false;
    if (!dtype_is_float(x->dtype))
        return op_fail(graph, "it ranks floats, but %s holds integers", op_shape_text(graph, x));
    node->dtype = DTYPE_INT64;
    node->shape = x->shape;
    node->shape.dim[x->shape.rank - 1] = k;
    return k <= shape_back(&x->shape, 1) ||
           op_fail(graph, "cannot take the %" PRId64 " largest along the last dimension of %s", k,
                   op_shape_text(graph, x));
}

DEFINE_OP(top_k, top_k_shape, op_no_gradient, op_cost_one_each);
