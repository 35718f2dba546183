// The primitives under `moe` in library/layers.model.
#include "frontend/builtins/builtin.h"

#include <string.h>

#include "frontend/language/limits.h"
#include "ir/build.h"

// Gives each row's choices, then the three parts of their Routing.
static Value run_route(Evaluator *ev, const Value *args) {
    Node *scores = ir_cast(ev->graph, args[0].tensor, DTYPE_FP32);
    Node *choices = ir_row_op(ev->graph, OP_TOP_K, &scores, 1, args[1].integer);
    Routing routing = ir_route(ev->graph, choices, shape_back(&scores->shape, 1));
    if (!routing.starts)
        return eval_tensor(ev, NULL);
    Value items[] = {eval_tensor(ev, choices), eval_tensor(ev, routing.order),
                     eval_tensor(ev, routing.places), eval_tensor(ev, routing.starts)};
    return value_list(ev->scratch, arena_copy(ev->scratch, items, sizeof items), COUNT_OF(items));
}

// A linear layer for each expert, from a parameter [experts, out, in] with a * in its name.
static Value run_expert_linear(Evaluator *ev, const Value *args) {
    Node *weights = args[1].tensor;
    Leaf *leaf = weights->op == OP_LEAF ? weights->attr.leaf : NULL;
    if (!leaf || leaf->kind != LEAF_PARAMETER || !strchr(leaf->name, '*') || args[3].integer < 1 ||
        args[3].integer > weights->shape.dim[0])
        return eval_failure(ev, "the weights must be a parameter with a * in its name");
    ev->expert_matrices += leaf->active_parts ? 0 : weights->shape.dim[0];
    if (ev->expert_matrices > MAX_EXPERT_MATRICES)
        return eval_failure(ev, "the experts have more than %d matrices in all",
                            MAX_EXPERT_MATRICES);
    if (leaf->active_parts < args[3].integer)
        leaf->active_parts = args[3].integer;
    weights = ir_transpose(ev->graph, weights, 1, 2);
    return eval_tensor(ev, ir_expert_matmul(ev->graph, args[0].tensor, weights, args[2].tensor));
}

const Builtin builtins_experts[] = {
    {"_route(scores: tensor, top_k: int)", run_route},
    {"_expert_linear(x: tensor, weights: tensor, starts: tensor, top_k: int)", run_expert_linear},
    {0},
};
