// The lowered graph as text, for `emit --ir`.
#include <inttypes.h>

#include "codegen/lower/lowering.h"

static void print_view(Text *out, const Lowering *low, const Node *node) {
    const View *view = view_of(low, node);
    text_printf(out, "      in %%%d + %" PRId64 ", strides [", view->buffer->node->id,
                view->offset);
    for (int d = 0; d < node->shape.rank; d++)
        text_printf(out, "%s%" PRId64, d ? ", " : "", view->stride[d]);
    const Lowered *own = lowered(low, node);
    text_printf(out, "]%s%s\n", own->prepared ? ", the same at every step" : "",
                own->waits ? ", waits for its scatter" : "");
}

void lowering_print_views(Text *out, const Lowering *low) {
    for (int i = 0; i < low->graph->nodes.count; i++) {
        ir_print_node(out, low->graph->nodes.items[i]);
        text_put(out, "\n");
        print_view(out, low, low->graph->nodes.items[i]);
    }
}

static void print_range(Text *out, const Range *range) {
    text_printf(out, "  range %s (%s), %s flops, %s bytes\n", range->name, range->shapes,
                count_text(out->arena, range->cost.flops),
                count_text(out->arena, range->cost.bytes));
}

static const char *section(const Kernel *kernel) {
    return kernel->prepared ? "prepare" : phase_name(kernel->phase);
}

void lowering_print_kernels(Text *out, const Lowering *low, const Plan *plan) {
    text_put(out, "# A value marked * is stored in memory; the others exist a tile at a time.\n");
    for (int i = 0; i < low->kernels.count; i++) {
        const Kernel *kernel = low->kernels.items[i];
        bool ranged = plan->ranges.count && !kernel->prepared;
        if (i == 0 || section(kernel) != section(low->kernels.items[i - 1]))
            text_printf(out, "%s%s:\n", ranged ? "range " : "", section(kernel));
        if (ranged)
            print_range(out, &plan->ranges.items[i - low->prepared_count]);
        text_printf(out, "  kernel %d over %s\n", i, shape_text(out->arena, &kernel->domain));
        for (int op = 0; op < kernel->ops.count; op++) {
            for (const Node *node = kernel->ops.items[op]; node; node = node->next_result) {
                text_put(out, buffer_of(low, node)->storage == STORAGE_NONE ? "      " : "    * ");
                ir_print_node(out, node);
                text_put(out, "\n");
            }
        }
    }
}
