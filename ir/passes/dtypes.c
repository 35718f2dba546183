// Only sources and casts choose a dtype. Every other node's follows from its inputs.
#include <assert.h>

#include "ir/ops/op.h"
#include "ir/passes/passes.h"

void ir_assign_dtypes(Graph *graph, DType floats) {
    for (int i = 0; i < graph->nodes.count; i++) {
        Node *node = graph->nodes.items[i];
        if (!dtype_is_float(node->dtype))
            continue;
        if (node->op == OP_CAST)
            node->attr.dtype = floats;
        if (!node->input_count)
            node->dtype = floats;
        bool follows = op_infer(graph, node);
        assert(follows);
    }
}
