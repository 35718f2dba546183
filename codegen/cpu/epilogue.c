// The call that each op of an epilogue makes on a tile.
#include "codegen/cpu/writer.h"

// A tile of one column is passed as one row, which is the direction that vectors take.
static bool is_column(const CpuWriter *w, const Node *node) {
    return col_axis(w->tiling)->size == 1 ||
           (node->op != OP_REDUCE && kernel_op_is_per_row(w->kernel, node));
}

static const char *extent(const CpuWriter *w, const Node *node) {
    return is_column(w, node) ? FORMAT(w, "1, %s", w->rows) : FORMAT(w, "%s, %s", w->rows, w->cols);
}

static const char *arguments(const CpuWriter *w, const Node *node, CpuOperand operand) {
    if (is_column(w, node))
        operand = (CpuOperand){operand.pointer, 0, operand.row};
    // A single element has no stride of its own, and 1 is the fast one.
    if (shape_size(&node->shape) == 1 && node->op != OP_REDUCE)
        operand.col = 1;
    return cpu_arguments(w, operand);
}

// An input that is narrow in memory is first widened into a tile.
static const char *tile_of(CpuWriter *w, const Node *node, const Node *operand) {
    const char *given = arguments(w, node, cpu_operand(w, operand));
    if (!is_narrow(w->low, operand) || lowered(w->low, operand)->kernel == w->kernel)
        return given;
    int64_t offset = w->tiling->widened + w->widened++ * strip_bytes(w->tiling);
    CpuOperand wide = {FORMAT(w, "TILE(%" PRId64 ")", offset),
                       is_column(w, node) ? 1 : w->tiling->tile_row, 1};
    code_line(code_of(w), "tile_widen(%s, %s, %s);", extent(w, node), arguments(w, node, wide),
              given);
    return arguments(w, node, wide);
}

void cpu_store_narrow(CpuWriter *w, const Node *node) {
    if (is_narrow(w->low, node))
        code_line(code_of(w), "tile_narrow(%s, %s, %s);", extent(w, node),
                  arguments(w, node, cpu_stored_operand(w, node)), tile_of(w, node, node));
}

static void write_map(CpuWriter *w, const Node *node, const char *name, int first_input) {
    Text inputs = {.arena = w->arena};
    for (int i = first_input; i < node->input_count; i++)
        text_printf(&inputs, ", %s", tile_of(w, node, node->inputs[i]));
    code_line(code_of(w), "%s(%s, %s%s);", cpu_primitive(w, name, node), extent(w, node),
              tile_of(w, node, node), text_string(&inputs));
}

void cpu_write_elementwise(CpuWriter *w, const Node *node) {
    if (node_may_divide_by_zero(node))
        code_line(code_of(w), "tile_check_divisor(w, %s, %s, %s);", c_place(w->arena, node),
                  extent(w, node), tile_of(w, node, node->inputs[1]));
    write_map(w, node, node_name(node), 0);
}

void cpu_write_cast(CpuWriter *w, const Node *node) {
    write_map(w, node, "cast", 0);
}

void cpu_write_normalize(CpuWriter *w, const Node *node) {
    write_map(w, node, "standardize", 0);
}

void cpu_write_assign(CpuWriter *w, const Node *node) {
    write_map(w, node, "copy", 1);
}

// In the form of an operand.
static const char *positions(const CpuWriter *w, const Node *node) {
    View view = view_of_positions(node);
    int64_t first = node->op == OP_IOTA ? 0 : node->attr.dropout.first;
    return arguments(w, node, cpu_operand_from(w, first ? c_long(w->arena, first) : NULL, &view));
}

void cpu_write_iota(CpuWriter *w, const Node *node) {
    code_line(code_of(w), "tile_iota_long(%s, %s, %s);", extent(w, node), tile_of(w, node, node),
              positions(w, node));
}

void cpu_write_dropout(CpuWriter *w, const Node *node) {
    code_line(code_of(w), "tile_dropout(s, %s, %s, %s, %s, %s, %s);", c_stream(w->function, node),
              c_float(w->arena, node->attr.dropout.p), extent(w, node), tile_of(w, node, node),
              tile_of(w, node, node->inputs[0]), positions(w, node));
}

void cpu_write_random(CpuWriter *w, const Node *node) {
    code_line(code_of(w), "tile_random(s, %s, %s, %s, %s);", c_stream(w->function, node),
              extent(w, node), tile_of(w, node, node), positions(w, node));
}

// Whether this tile is the first to reach its elements of the result.
static const char *is_first(const CpuWriter *w, const Node *node) {
    Text test = {.arena = w->arena};
    for (int i = 0; i < w->tiling->axis_count; i++)
        if (w->start[i] && w->tiling->axes[i].dims & node->attr.reduce.dims)
            text_printf(&test, "%s%s == 0", test.length ? " && " : "", w->start[i]);
    return test.length ? text_string(&test) : "1";
}

void cpu_write_reduce(CpuWriter *w, const Node *node) {
    View view = view_in(w->low, w->kernel, node);
    bool partial = w->place->partial != NULL;
    CpuOperand result =
        partial ? cpu_operand_from(w, cpu_own_part(w, w->place), &view) : cpu_operand(w, node);
    const char *name = node_name(node), *results = arguments(w, node, result);
    if (w->place->carry) {
        name = "sum_compensated";
        results = FORMAT(w, "%s, %s", results,
                         cpu_operand_from(w, cpu_own_carry(w, w->place), &view).pointer);
    }
    code_line(code_of(w), "%s(%s, %s, %s, %s);", cpu_primitive(w, name, node), extent(w, node),
              results, tile_of(w, node, node->inputs[0]), partial ? "0" : is_first(w, node));
}

void cpu_write_update(CpuWriter *w, const Node *node) {
    Text rest = {.arena = w->arena};
    for (int i = 2; i < node->input_count; i++)
        text_printf(&rest, "%s, ", cpu_operand(w, node->inputs[i]).pointer);
    if (node->input_count == 2)
        text_put(&rest, "0, ");
    code_line(code_of(w), "tile_%s(%s, %s, %s, %s&optimizer, s->correction);", node_name(node),
              extent(w, node), tile_of(w, node, node), tile_of(w, node, node->inputs[1]),
              text_string(&rest));
}
