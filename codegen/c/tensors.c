// The tables through which the runtime finds a step's tensors. They are C and C++ alike.
#include <inttypes.h>

#include "codegen/c/shared.h"

static void write_values(Code *code, const Node *node) {
    Arena *arena = code->out->arena;
    const void *values = node->attr.leaf->init.values;
    bool integers = node->dtype == DTYPE_INT64;
    code_open(code, "static const %s values_%d[] =", integers ? "long" : "double", node->id);
    for (int64_t i = 0; i < shape_size(&node->shape); i++)
        code_line(code, "%s,",
                  integers ? c_long(arena, ((const int64_t *)values)[i])
                           : c_double(arena, ((const double *)values)[i]));
    code->depth--;
    code_line(code, "};\n");
}

static const char *fill_fields(Arena *arena, const Node *node) {
    static const char *const fills[] = {"CONSTANT", "NORMAL", "UNIFORM", "INDEX", "VALUES"};
    const Init *init = &node->attr.leaf->init;
    Text text = {.arena = arena};
    text_printf(&text, ", .fill = FILL_%s", fills[init->kind]);
    if (init->kind == INIT_VALUES)
        text_printf(&text, ", .values = values_%d", node->id);
    else if (init->kind == INIT_INDEX)
        text_printf(&text, ", .bound = %" PRId64, init->bound);
    else
        text_printf(&text, ", .a = %s, .b = %s", c_double(arena, init->a),
                    c_double(arena, init->b));
    if (node->attr.leaf->is_adapter)
        text_put(&text, ", .is_adapter = 1");
    if (init->has_zero_row)
        text_printf(&text, ", .zero_row = %" PRId64, init->zero_row + 1);
    return text_string(&text);
}

static const char *array_field(Arena *arena, const int64_t *items, int count) {
    Text text = {.arena = arena};
    for (int d = 0; d < count; d++)
        text_printf(&text, "%s%" PRId64, d ? ", " : "", items[d]);
    return count ? text_string(&text) : "0";
}

static void write_view(Code *code, const char *name, const char *role, const Node *node,
                       const View *view, int first_dim) {
    Arena *arena = code->out->arena;
    bool integers = node->dtype == DTYPE_INT64;
    int rank = node->shape.rank - first_dim;
    code_line(code,
              "{.name = %s, .role = ROLE_%s%s, .region = REGION_%s, .offset = %" PRId64
              ", .rank = %d, .shape = {%s}, .stride = {%s}%s},",
              c_string(arena, name ? name : ""), role, integers ? ", .dtype = DTYPE_INT64" : "",
              c_region(view->buffer), view->buffer->offset + view->offset * (integers ? 8 : 4),
              rank, array_field(arena, node->shape.dim + first_dim, rank),
              array_field(arena, view->stride + first_dim, rank),
              node->op == OP_LEAF ? fill_fields(arena, node) : "");
}

static void write_tensor(Code *code, const Lowering *low, const char *name, const char *role,
                         const Node *node) {
    write_view(code, name, role, node, &lowered(low, node)->view, 0);
}

// A leaf or its gradient. A stack of experts is a tensor for each.
static void write_parts(Code *code, const Lowering *low, const Leaf *leaf, const char *role,
                        const Node *node) {
    View view = lowered(low, node)->view;
    if (!leaf->active_parts)
        write_view(code, leaf->name, role, node, &view, 0);
    for (int64_t e = 0; leaf->active_parts && e < node->shape.dim[0]; e++) {
        write_view(code, leaf_part_name(low->graph->arena, leaf, e), role, node, &view, 1);
        view.offset += view.stride[0];
    }
}

void c_write_tensors(Code *code, const Lowering *low) {
    static const char *const roles[] = {[LEAF_INPUT] = "INPUT",
                                        [LEAF_PARAMETER] = "PARAMETER",
                                        [LEAF_BUFFER] = "BUFFER",
                                        [LEAF_LITERAL] = "LITERAL"};
    const Graph *graph = low->graph;
    for (int i = 0; i < graph->leaves.count; i++)
        if (graph->leaves.items[i]->attr.leaf->init.kind == INIT_VALUES)
            write_values(code, graph->leaves.items[i]);
    code_open(code, "static const StepTensor tensors[] =");
    for (int i = 0; i < graph->leaves.count; i++) {
        const Leaf *leaf = graph->leaves.items[i]->attr.leaf;
        if (leaf->kind != LEAF_MOMENT)
            write_parts(code, low, leaf, roles[leaf->kind], graph->leaves.items[i]);
        if (leaf->gradient && low->options.keep_gradients)
            write_parts(code, low, leaf, "GRADIENT", leaf->gradient);
    }
    for (int i = 0; i < graph->outputs.count; i++)
        write_tensor(code, low, graph->outputs.items[i].name, "OUTPUT",
                     graph->outputs.items[i].node);
    if (graph->loss)
        write_tensor(code, low, "loss", "LOSS", graph->loss);
    code->depth--;
    code_line(code, "};\n");
}

void c_open_step_program(Code *code, const Plan *plan, const Placement *placement, int threads,
                         bool uses_blas, int64_t scratch_bytes) {
    Arena *arena = plan->graph->arena;
    const double *beta = plan->graph->optimizer.beta;
    const int64_t *bytes = placement->bytes;
    code_open(code, "const StepProgram step_program =");
    code_line(code, ".threads = %d, .kernel_count = %d, .uses_blas = %d,", threads,
              plan->ranges.count, uses_blas);
    code_line(code,
              ".region_bytes = {%" PRId64 ", %" PRId64 ", %" PRId64 "}, .scratch_bytes = %" PRId64
              ",",
              bytes[STORAGE_STORED], bytes[STORAGE_INPUT], bytes[STORAGE_ARENA], scratch_bytes);
    code_line(code, ".beta = {%s, %s},", c_double(arena, beta[0]), c_double(arena, beta[1]));
    code_line(code, ".tensors = tensors, .tensor_count = sizeof tensors / sizeof tensors[0],");
}
