// Scaled dot-product attention, kept whole so that no target has to store its scores.
#include <inttypes.h>

#include "ir/ops/op.h"

enum { QUERY, KEY, VALUE, BIAS };

static bool attention_shape(Graph *graph, Node *node) {
    const Shape *q = &node->inputs[QUERY]->shape, *k = &node->inputs[KEY]->shape;
    const Shape *v = &node->inputs[VALUE]->shape;
    const char *why = NULL;
    if (q->rank != 4 || k->rank != 4 || v->rank != 4)
        why = "each must be [batch, heads, seq, dim]";
    else if (q->dim[0] != k->dim[0] || q->dim[0] != v->dim[0])
        why = "their batches differ";
    else if (k->dim[1] != v->dim[1] || k->dim[2] != v->dim[2])
        why = "k and v must have the same heads and length";
    else if (q->dim[1] % k->dim[1])
        why = "the heads of q must be a multiple of those of k";
    else if (q->dim[3] != k->dim[3])
        why = "q and k must have the same last dimension";
    else if (!shape_is_valid(&SHAPE(q->dim[0], q->dim[1], q->dim[2], k->dim[2])))
        why = "there are more than 2^60 scores";
    node->shape = SHAPE(q->dim[0], q->dim[1], q->dim[2], v->dim[3]);
    return !why ||
           op_fail(graph, "cannot attend with q %s, k %s and v %s: %s", shape_text(graph->arena, q),
                   shape_text(graph->arena, k), shape_text(graph->arena, v), why);
}

// An input's gradient as each query head makes it, before heads that share keys are added up.
static bool attention_grad_result(const Node *node, int index, Node *result) {
    if (index > (node->attr.attention->bias_gradient ? BIAS : VALUE))
        return false;
    result->shape = node->inputs[index]->shape;
    result->shape.dim[1] = node->inputs[QUERY]->shape.dim[1];
    return true;
}

static Node *sum_groups(Graph *graph, Node *g, const Shape *shape) {
    const int64_t *size = g->shape.dim;
    Shape grouped = SHAPE(size[0], shape->dim[1], size[1] / shape->dim[1], size[2], size[3]);
    Node *sum = ir_reduce(graph, REDUCE_SUM, ir_reshape(graph, g, grouped), 1U << 2);
    return ir_reshape(graph, sum, *shape);
}

static void attention_gradient(Backward *back, Node *node, Node *g) {
    Graph *graph = backward_graph(back);
    int count = node->input_count;
    Node *inputs[BIAS + 2];
    for (int i = 0; i < count; i++)
        inputs[i] = backward_saved(back, node->inputs[i]);
    inputs[count] = g;
    Attention *how = arena_copy(graph->arena, node->attr.attention, sizeof *how);
    how->bias_gradient = count > BIAS && backward_wants(back, node->inputs[BIAS]);
    Node sketch = {
        .op = OP_ATTENTION_GRAD, .shape = node->inputs[QUERY]->shape, .attr.attention = how};
    Node *part = op_build(graph, sketch, inputs, count + 1);
    for (int i = 0; part; i++, part = part->next_result)
        if (backward_wants(back, node->inputs[i]))
            backward_add(back, node->inputs[i], sum_groups(graph, part, &node->inputs[i]->shape));
}

// 1 + 2 + ... + n, with no term above `most`.
static Count capped_triangle(int64_t n, int64_t most) {
    Count rising = (Count)(n < most ? n : most);
    return rising * (rising + 1) / 2 + ((Count)n - rising) * (Count)most;
}

// Twice the query-key pairs of one head that the convention charges for.
static Count doubled_pairs(const Attention *attention, int64_t queries, int64_t keys) {
    if (!attention->causal || attention->flops == ATTENTION_FULL)
        return (Count)queries * (Count)keys * 2;
    int64_t square = queries < keys ? queries : keys, before = keys - square;
    if (attention->flops == ATTENTION_HALF)
        return (Count)square * (Count)square + (Count)square * (Count)before * 2;
    int64_t most = attention->window ? attention->window : keys;
    return (capped_triangle(keys, most) - capped_triangle(before, most)) * 2;
}

Count ir_cache_bytes(const Node *attention) {
    const Attention *how = attention->attr.attention;
    const int64_t *k = attention->inputs[KEY]->shape.dim, *v = attention->inputs[VALUE]->shape.dim;
    int64_t keys = k[2] + how->cached,
            kept = how->window && how->window < keys ? how->window : keys;
    Count elements = how->decodes ? (Count)(k[0] * k[1]) * kept * (k[3] + v[3]) : 0;
    return count_bytes(elements, attention->inputs[KEY]->dtype);
}

// Two products forward and four backward. The softmax takes about five FLOPs for each pair.
static Cost attention_cost(const Node *node) {
    const int64_t *q = node->inputs[QUERY]->shape.dim, *v = node->inputs[VALUE]->shape.dim;
    const Attention *how = node->attr.attention;
    Count pairs = doubled_pairs(how, q[2], v[2] + how->cached) * (Count)(q[0] * q[1]);
    if (node->op == OP_ATTENTION_GRAD)
        pairs *= 2;
    Cost cost = op_cost_moving(node);
    cost.flops = pairs * (Count)(q[3] + v[3]);
    cost.bytes += ir_cache_bytes(node);
    cost.elementwise = pairs / 2 * 5;
    return cost;
}

static void describe_attention(Text *out, const Node *node) {
    const Attention *attention = node->attr.attention;
    text_printf(out, "scale %g%s", attention->scale, attention->causal ? " causal" : "");
    if (attention->window)
        text_printf(out, " window %" PRId64, attention->window);
    if (attention->softcap)
        text_printf(out, " softcap %g", attention->softcap);
}

// As if nothing were masked, and values were as wide as keys.
static int64_t attention_depth(const Node *node) {
    return node->inputs[KEY]->shape.dim[2] * (node->op == OP_ATTENTION ? 2 : 4);
}

DEFINE_OP(attention, attention_shape, attention_gradient, attention_cost,
          .describe = describe_attention, .depth = attention_depth);
DEFINE_OP(attention_grad, op_shape_given, op_no_gradient, attention_cost,
          .describe = describe_attention, .result = attention_grad_result,
          .depth = attention_depth);

Node *ir_attention(Graph *graph, Node *q, Node *k, Node *v, Node *bias, Attention attention) {
    Node *inputs[] = {ir_cast(graph, q, DTYPE_FP32), ir_cast(graph, k, DTYPE_FP32),
                      ir_cast(graph, v, DTYPE_FP32), NULL};
    if (!q || !k || !v || !attention_shape(graph, &(Node){.inputs = inputs}))
        return NULL;
    Shape scores = SHAPE(q->shape.dim[0], q->shape.dim[1], q->shape.dim[2], k->shape.dim[2]);
    inputs[BIAS] = ir_expand(graph, ir_cast(graph, bias, DTYPE_FP32), scores);
    if (bias && !inputs[BIAS])
        return OP_REFUSE(graph, "the bias %s does not broadcast to the scores %s",
                         op_shape_text(graph, bias), shape_text(graph->arena, &scores));
    attention.causal |= attention.window > 0;
    Node sketch = {.op = OP_ATTENTION,
                   .attr.attention = arena_copy(graph->arena, &attention, sizeof attention)};
    return op_build(graph, sketch, inputs, bias ? BIAS + 1 : BIAS);
}
