// How the CPU lowers each op. One that is missing here fails the build.
#include <assert.h>

#include "codegen/cpu/writer.h"

// clang-format off
CpuOp cpu_op(Op op) {
    switch (op) {
    case OP_LEAF: case OP_CONSTANT: case OP_CORRECTION:
    case OP_RESHAPE: case OP_PERMUTE: case OP_SLICE: case OP_EXPAND: case OP_DETACH:
    case OP_SHARE: case OP_UNPACK: case OP_CONCAT: case OP_PACK: case OP_RESULT:
    case OP_COUNT: break; // these compute nothing

    case OP_ELEMENTWISE: return (CpuOp){.write = cpu_write_elementwise};
    case OP_CAST:        return (CpuOp){.write = cpu_write_cast};
    case OP_IOTA:        return (CpuOp){.write = cpu_write_iota};
    case OP_NORMALIZE:   return (CpuOp){.write = cpu_write_normalize};
    case OP_DROPOUT:     return (CpuOp){.write = cpu_write_dropout};
    case OP_RANDOM:      return (CpuOp){.write = cpu_write_random};
    case OP_REDUCE:      return (CpuOp){.write = cpu_write_reduce};
    case OP_ASSIGN:      return (CpuOp){.write = cpu_write_assign};
    case OP_ADAMW:
    case OP_SGD:         return (CpuOp){.write = cpu_write_update};

#define ROW_OP(NAME, ...) case OP_##NAME:
#include "base/tables/row_ops.def"
#undef ROW_OP
        return (CpuOp){{.layout = &layout_rows}, cpu_block_rows, NULL, cpu_write_rows};

    case OP_MATMUL:
        return (CpuOp){{.layout = &layout_matmul_or_list}, cpu_block_matmul, NULL,
                       cpu_write_matmul};
    case OP_EXPERT_MATMUL:
        return (CpuOp){{.layout = &layout_expert_matmul}, cpu_block_product, NULL,
                       cpu_write_expert_matmul};
    case OP_EXPERT_OUTER:
        return (CpuOp){{.layout = &layout_expert_outer}, cpu_block_product, NULL,
                       cpu_write_expert_outer};
    case OP_ATTENTION: case OP_ATTENTION_GRAD:
        return (CpuOp){{&layout_attention, .stores_result = op == OP_ATTENTION_GRAD},
                       cpu_block_attention, cpu_declare_heads, cpu_write_attention};
    case OP_CONV: case OP_CONV_TRANSPOSE: case OP_CONV_WEIGHT_GRAD:
        return (CpuOp){{.layout = &layout_window}, cpu_block_conv, cpu_declare_slide,
                       cpu_write_window};

    case OP_AVG_POOL: case OP_AVG_POOL_GRAD:
    case OP_MAX_POOL: case OP_MAX_POOL_TAP: case OP_MAX_POOL_GRAD:
        return (CpuOp){{.layout = &layout_window}, cpu_block_tall, cpu_declare_slide,
                       cpu_write_window};

    case OP_TAKE:
        return (CpuOp){{.layout = &layout_take}, cpu_block_tiles, NULL, cpu_write_take};
    case OP_TAKE_GRAD:
        return (CpuOp){{.layout = &layout_take_grad}, cpu_block_scatter, NULL,
                       cpu_write_take_grad};

    case OP_COLLECTIVE: case OP_WAIT:
        return (CpuOp){{&layout_collective, .stores_result = true}, .write = cpu_write_exchange};
    }
    assert(!"no kernel holds this op");
    return (CpuOp){0};
}
// clang-format on

static AnchorRule anchor_rule(Op op) {
    return cpu_op(op).rule;
}

// A row is widened into the packing memory, which has room for LEFT_FLOATS (runtime/step.h).
static bool reads_narrow(const Node *anchor, int input) {
    enum { LONGEST_ROW = 1 << 19 };
    switch (anchor->op) {
    case OP_MATMUL:
    case OP_EXPERT_MATMUL:
    case OP_EXPERT_OUTER:
    case OP_ATTENTION:
    case OP_ATTENTION_GRAD:
        return input < 3 || (input == anchor->input_count - 1 && anchor->op == OP_ATTENTION_GRAD);
    case OP_TAKE: return true;
    default:
        return node_class(anchor) == CLASS_ROW && input == 0 &&
               shape_back(&anchor->inputs[0]->shape, 1) <= LONGEST_ROW;
    }
}

const TargetRules cpu_rules = {
    .anchor = anchor_rule,
    .reads_narrow = reads_narrow,
    .fusion = {.epilogues = true, .reductions = true, .updates = true, .scatters = true}};
