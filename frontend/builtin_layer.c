// Ops that the IR keeps whole, and the primitives under library/layers.model.
#include "frontend/builtin.h"

#include "ir/build.h"

static Value run_cross_entropy(Evaluator *ev, const Value *args) {
    return eval_tensor(ev, ir_cross_entropy(ev->graph, args[0].tensor, args[1].tensor));
}

static Value run_take(Evaluator *ev, const Value *args) {
    return eval_tensor(ev, ir_take(ev->graph, args[0].tensor, args[1].tensor, args[2].integer));
}

static Value run_with_zero_row(Evaluator *ev, const Value *args) {
    Init init = value_init(args[0]);
    init.has_zero_row = true;
    init.zero_row = args[1].integer;
    return value_of_init(ev->scratch, init);
}

// The rule of thumb is counted here, apart from the graph, so that each can check the other.
static Value run_tally_linear(Evaluator *ev, const Value *args) {
    ev->model->linear_products +=
        (Count)shape_size(&args[0].tensor->shape) * (Count)args[1].integer;
    return NONE;
}

static Value run_assign(Evaluator *ev, const Value *args) {
    if (!args[0].buffer)
        return eval_failure(ev, "only a buffer can be assigned");
    const Node *buffer = ev->graph->leaves.items[args[0].buffer - 1];
    Node *value = args[1].tensor;
    if (value->dtype != buffer->dtype || !shape_equal(&value->shape, &buffer->shape))
        return eval_failure(ev, "cannot store %s in %s", value_describe(ev->scratch, args[1]),
                            value_describe(ev->scratch, args[0]));
    buffer->attr.leaf->next = ir_detach(ev->graph, value);
    return NONE;
}

const Builtin builtins_layer[] = {
    {"cross_entropy(logits: tensor, targets: tensor)", run_cross_entropy},
    {"_take(table: tensor, ids: tensor, skipped: int = -1)", run_take},
    {"_with_zero_row(init: init or float, row: int)", run_with_zero_row},
    {"_tally_linear(x: tensor, out: int)", run_tally_linear},
    {"_assign(buffer: tensor, value: tensor)", run_assign},
    {0},
};
