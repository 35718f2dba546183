// Normalisation. The statistics are ordinary nodes; only the last step is an op, so that the
// gradient can take the short way and keep nothing but x.
#include <inttypes.h>

#include "ir/ops/op.h"

// The mean over what `norm` names, in a shape that broadcasts against x.
static Node *mean_over(Graph *graph, Node *x, Norm norm) {
    Node *mean = ir_mean(graph, x, norm.dims);
    if (!mean || !norm.groups)
        return mean;
    Shape grouped = SHAPE(mean->shape.dim[0], norm.groups, mean->shape.dim[1] / norm.groups);
    Node *of_groups = ir_mean(graph, ir_reshape(graph, mean, grouped), 1U << 2);
    return ir_reshape(graph, ir_expand(graph, of_groups, grouped), mean->shape);
}

// With y the result: scale * (g - mean(g) - y * mean(g * y))
static void normalize_gradient(Backward *back, Node *node, Node *g) {
    Graph *graph = backward_graph(back);
    Norm norm = node->attr.norm;
    Node *slope = mean_over(graph, IR_EW(graph, mul, g, backward_saved(back, node)), norm);
    Node *offset = norm.centred ? mean_over(graph, g, norm) : ir_real(graph, 0);
    Node *explained = IR_EW(graph, muladd, backward_saved(back, node), slope, offset);
    Node *scale = backward_saved(back, node->inputs[2]);
    backward_add(back, node->inputs[0], IR_EW(graph, standardize, g, explained, scale));
}

static Cost normalize_cost(const Node *node) {
    return (Cost){.elementwise = (Count)shape_size(&node->shape) * 2,
                  .bytes = op_moved_bytes(node)};
}

DEFINE_OP(normalize, op_shape_of_input, normalize_gradient, normalize_cost);

Normalized ir_normalize(Graph *graph, Node *x, Norm norm, double eps) {
    if (x && norm.groups &&
        (norm.groups < 0 || x->shape.rank < 2 || x->shape.dim[1] % norm.groups)) {
        op_fail(graph, "cannot split the %" PRId64 " channels of %s into %" PRId64 " equal groups",
                x->shape.dim[1], op_shape_text(graph, x), norm.groups);
        return (Normalized){0};
    }
    x = ir_cast(graph, x, DTYPE_FP32);
    // The variance is taken from the differences: mean(x^2) - mean(x)^2 would cancel.
    Node *values = ir_detach(graph, x);
    Node *mean = norm.centred ? mean_over(graph, values, norm) : ir_real(graph, 0);
    Node *apart = norm.centred ? IR_EW(graph, sub, values, mean) : values;
    Node *variance = mean_over(graph, IR_EW(graph, mul, apart, apart), norm);
    Node *scale = IR_EW(graph, rsqrt, IR_EW(graph, add, variance, ir_real(graph, eps)));
    Node *result = OP_BUILD(graph, ((Node){.op = OP_NORMALIZE, .attr.norm = norm}), x, mean, scale);
    return (Normalized){result, mean, variance};
}
