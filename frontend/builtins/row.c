// The ops of row_ops.def that have a signature there.
#include "frontend/builtins/builtin.h"

#include "ir/build.h"

// An op with several results gives a list.
static Value call_row_op(Evaluator *ev, Op op, const Value *args) {
    int given = ev->frame->block->parameters.count, count = 0;
    Node **inputs = ARENA_NEW(ev->scratch, Node *, given);
    for (; count < given && args[count].kind == VALUE_TENSOR; count++)
        inputs[count] = args[count].tensor;
    Node *node = ir_row_op(ev->graph, op, inputs, count, count < given ? args[count].integer : 0);
    if (!node || !node->next_result)
        return eval_tensor(ev, node);
    LIST(Value) results = {0};
    for (; node; node = node->next_result)
        LIST_PUSH(ev->scratch, &results, eval_tensor(ev, node));
    return value_list(ev->scratch, results.items, results.count);
}

#define ROW_OP(NAME, name, ...)                                 \
    static Value run_##name(Evaluator *ev, const Value *args) { \
        return call_row_op(ev, OP_##NAME, args);                \
    }
#include "base/tables/row_ops.def"
#undef ROW_OP

const Builtin builtins_row[] = {
#define ROW_OP(NAME, name, operands, signature) {signature, run_##name},
#include "base/tables/row_ops.def"
#undef ROW_OP
    {0},
};
