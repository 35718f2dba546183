// The calls of convolutions and pools, and the geometry that they are given.
#include <inttypes.h>

#include "codegen/cpu/writer.h"

// The node's result and inputs, by their parts in the window's geometry.
typedef struct {
    const Node *x, *y, *weight;
} Sides;

static Sides sides_of(const Node *node) {
    const Node *first = node->inputs[0], *last = node->inputs[node->input_count - 1];
    switch (node->op) {
    case OP_CONV: return (Sides){first, node, last};
    case OP_CONV_TRANSPOSE: return (Sides){node, first, last};
    case OP_CONV_WEIGHT_GRAD: return (Sides){first, last, NULL};
    case OP_AVG_POOL_GRAD:
    case OP_MAX_POOL_GRAD: return (Sides){node, first, NULL};
    default: return (Sides){first, node, NULL};
    }
}

static const char *pair(const Writer *w, const int64_t *values) {
    return FORMAT(w, "{%" PRId64 ", %" PRId64 "}", values[0], values[1]);
}

static void declare_side(Writer *w, const char *name, const Node *side, int64_t groups) {
    const int64_t *stride = lowered(w->low, side)->view.stride;
    code_line(&w->code,
              ".%s_channels = %" PRId64 ", .%s_size = %s, .%s_stride = {%" PRId64 ", %" PRId64
              ", %" PRId64 "},",
              name, side->shape.dim[1] / groups, name, pair(w, side->shape.dim + 2), name,
              stride[0], stride[2], stride[3]);
}

void c_declare_slide(Writer *w, const Node *node) {
    const Window *window = node->attr.window;
    Sides sides = sides_of(node);
    code_open(&w->code, "static const Slide slide =");
    code_line(&w->code,
              ".batch = %" PRId64 ", .kernel = %s, .stride = %s, .padding = %s, .dilation = %s,",
              sides.x->shape.dim[0], pair(w, window->kernel), pair(w, window->stride),
              pair(w, window->padding), pair(w, window->dilation));
    declare_side(w, "x", sides.x, window->groups);
    declare_side(w, "y", sides.y, window->groups);
    if (sides.weight) {
        const int64_t *stride = lowered(w->low, sides.weight)->view.stride;
        code_line(&w->code, ".w_stride = {%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 "},",
                  stride[0], stride[1], stride[2], stride[3]);
    }
    w->code.depth--;
    code_line(&w->code, "};");
}

void c_write_window(Writer *w, const Node *node) {
    Text inputs = {.arena = w->arena};
    for (int i = 0; i < node->input_count; i++)
        text_printf(&inputs, ", %s", c_origin(w, node->inputs[i]));
    Operand out = c_operand(w, node);
    code_line(&w->code, "tile_%s(%s&slide, %s, %s, %s, %s, %s, %" PRId64 "%s);", ir_node_name(node),
              node->cost.flops ? "w, " : "", c_first_row(w), w->rows, c_first_col(w), w->cols,
              out.pointer, out.row, text_string(&inputs));
}
