// Describes each kernel for the profile: its name, its shapes and what it costs.
#include "codegen/lower/lowering.h"
#include "ir/ops/op.h"

static const char *range_name(const Lowering *low, const Kernel *kernel) {
    Arena *arena = low->graph->arena;
    const Node *main = kernel->ops.items[0];
    if (kernel->phase == PHASE_OPTIMIZER)
        return main->unfused ? arena_printf(arena, "adamw.%s", ir_node_name(main))
                             : ir_node_name(main);
    const char *layer = main->origin ? main->origin->layer : ir_node_name(main);
    if (kernel->phase == PHASE_FORWARD)
        return layer;
    const char *part = main->recomputed ? "recompute" : main->part ? main->part : "grad";
    return arena_printf(arena, "%s.%s", layer, part);
}

static bool read_earlier(const Kernel *kernel, int step, int input) {
    const Node *x = kernel->ops.items[step]->inputs[input];
    for (int s = 0; s <= step; s++)
        for (int i = 0; i < (s < step ? kernel->ops.items[s]->input_count : input); i++)
            if (kernel->ops.items[s]->inputs[i] == x)
                return true;
    return false;
}

// A step's traffic, less what fusion keeps in the cache.
static Count fused_bytes(const Lowering *low, const Kernel *kernel, int step) {
    const Node *node = kernel->ops.items[step];
    Count saved = buffer_of(low, node)->storage == STORAGE_NONE ? op_bytes(node) : 0;
    for (int i = 0; i < node->input_count; i++) {
        const Node *x = node->inputs[i];
        if (lowered(low, x)->kernel == kernel || buffer_of(low, x)->storage == STORAGE_SCALAR ||
            read_earlier(kernel, step, i))
            saved += op_bytes(x);
    }
    return node->cost.bytes > saved ? node->cost.bytes - saved : 0;
}

const char *kernel_ops_text(Arena *arena, const Kernel *kernel) {
    Text ops = {.arena = arena};
    for (int s = 0; s < kernel->ops.count; s++)
        text_printf(&ops, "%s%s", s ? " + " : "", ir_node_name(kernel->ops.items[s]));
    return text_string(&ops);
}

static Range describe(const Lowering *low, const Kernel *kernel) {
    Arena *arena = low->graph->arena;
    const Node *main = kernel->ops.items[0];
    Range range = {.name = range_name(low, kernel),
                   .origin = main->origin,
                   .phase = kernel->phase,
                   .recomputed = main->recomputed};
    Text shapes = {.arena = arena};
    for (int i = 0; i < main->input_count; i++)
        text_printf(&shapes, "%s%s", i ? ", " : "", shape_text(arena, &main->inputs[i]->shape));
    if (main->op == OP_CONV_WEIGHT_GRAD) // whose inputs do not show the size of the kernel
        text_printf(&shapes, ", %s", shape_text(arena, &main->shape));
    for (int s = 0; s < kernel->ops.count; s++) {
        const Node *step = kernel->ops.items[s];
        range.updates |= step->phase != kernel->phase;
        range.cost.flops += step->cost.flops;
        range.cost.elementwise += step->cost.elementwise;
        range.cost.bytes += fused_bytes(low, kernel, s);
    }
    range.ops = kernel_ops_text(arena, kernel);
    range.shapes = text_string(&shapes);
    return range;
}

void lower_ranges(const Lowering *low, Plan *plan) {
    for (int i = low->prepared_count; i < low->kernels.count; i++) {
        Range range = describe(low, low->kernels.items[i]);
        plan->bytes_per_step += range.cost.bytes;
        LIST_PUSH(low->graph->arena, &plan->ranges, range);
    }
}
