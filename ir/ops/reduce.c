// The ops that turn many elements into few.
#include <inttypes.h>

#include "ir/ops/op.h"

static bool reduce_shape(Graph *graph, Node *node) {
    const Node *x = node->inputs[0];
    node->shape = x->shape;
    for (int d = 0; d < MAX_RANK; d++) {
        if (!(node->attr.reduce.dims >> d & 1))
            continue;
        if (!op_check_dim(graph, x, d))
            return false;
        node->shape.dim[d] = 1;
    }
    return true;
}

static void reduce_gradient(Backward *back, Node *node, Node *g) {
    Node *x = node->inputs[0];
    if (node->attr.reduce.kind == REDUCE_SUM)
        backward_add(back, x, ir_expand(backward_graph(back), g, x->shape));
}

static Cost reduce_cost(const Node *node) {
    Cost cost = op_cost_moving(node);
    if (dtype_is_float(node->dtype))
        cost.elementwise = (Count)shape_size(&node->inputs[0]->shape);
    return cost;
}

static void describe_reduce(Text *out, const Node *node) {
    text_put(out, "over");
    for (int d = 0; d < node->shape.rank; d++)
        if (node->attr.reduce.dims >> d & 1)
            text_printf(out, " %d", d);
}

DEFINE_OP(reduce, KIND_COMPUTE, reduce_shape, reduce_gradient, reduce_cost, describe_reduce);

Node *ir_reduce(Graph *graph, Reduction kind, Node *x, DimSet dims) {
    if (kind == REDUCE_MAX)
        x = ir_cast(graph, x, DTYPE_FP32);
    if (!x)
        return NULL;
    for (int d = 0; d < x->shape.rank; d++)
        if (x->shape.dim[d] == 1)
            dims &= ~(1U << d);
    if (!dims)
        return kind == REDUCE_MAX ? ir_detach(graph, x) : x;
    return OP_BUILD(graph, ((Node){.op = OP_REDUCE, .attr.reduce = {kind, dims}}), x);
}

Node *ir_mean(Graph *graph, Node *x, DimSet dims) {
    x = ir_cast(graph, x, DTYPE_FP32);
    Node *sum = ir_reduce(graph, REDUCE_SUM, x, dims);
    if (sum == x || !sum)
        return sum;
    int64_t count = shape_size(&x->shape) / shape_size(&sum->shape);
    return IR_EW(graph, div, sum, ir_real(graph, (double)count));
}

static bool top_k_shape(Graph *graph, Node *node) {
    const Node *x = node->inputs[0];
    int64_t k = shape_back(&node->shape, 1);
    node->dtype = DTYPE_INT64;
    return k <= shape_back(&x->shape, 1) ||
           op_fail(graph, "cannot take the %" PRId64 " largest along the last dimension of %s", k,
                   op_shape_text(graph, x));
}

static Cost top_k_cost(const Node *node) {
    Cost cost = op_cost_moving(node);
    cost.elementwise = (Count)shape_size(&node->inputs[0]->shape);
    return cost;
}

DEFINE_OP(top_k, KIND_COMPUTE, top_k_shape, op_no_gradient, top_k_cost, NULL);

Node *ir_top_k(Graph *graph, Node *x, int64_t k) {
    x = ir_cast(graph, x, DTYPE_FP32);
    if (!x || !op_check_dim(graph, x, 0))
        return NULL;
    Node sketch = {.op = OP_TOP_K, .shape = x->shape};
    sketch.shape.dim[x->shape.rank - 1] = k;
    return OP_BUILD(graph, sketch, x);
}
