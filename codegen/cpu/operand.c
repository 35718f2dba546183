// Names and addresses of tiles.
#include "codegen/cpu/writer.h"

const char *cpu_primitive(const CpuWriter *w, const char *name, const Node *result) {
    return FORMAT(w, "tile_%s%s", name, dtype_is_float(result->dtype) ? "" : "_long");
}

static void add_term(Text *sum, const char *index, int64_t stride) {
    if (index && stride)
        text_printf(sum, "%s%s", sum->length ? " + " : "", index);
    if (index && stride > 1)
        text_printf(sum, " * %" PRId64, stride);
}

CpuOperand cpu_operand_from(const CpuWriter *w, const char *base, const View *view) {
    const Tiling *tiling = w->tiling;
    Text pointer = {.arena = w->arena};
    text_put(&pointer, base ? base : "");
    for (int i = 0; i < tiling->axis_count; i++)
        add_term(&pointer, w->start[i], axis_stride(&tiling->axes[i], view));
    return (CpuOperand){pointer.length ? pointer.data : "0", axis_stride(row_axis(tiling), view),
                        axis_stride(col_axis(tiling), view)};
}

CpuOperand cpu_view_operand(const CpuWriter *w, const View *view) {
    const Node *node = view->buffer->node;
    if (view->buffer->storage != STORAGE_SCALAR)
        return cpu_operand_from(w, c_parameter(w->function, view), view);
    return (CpuOperand){FORMAT(w, "NUMBER(%s, %s)", c_type(node), c_scalar(w->arena, node)), 0, 0};
}

const char *cpu_origin(const CpuWriter *w, const Node *node) {
    const View *view = view_of(w->low, node);
    return cpu_view_operand(w, &(View){.buffer = view->buffer, .offset = view->offset}).pointer;
}

CpuOperand cpu_stored_operand(const CpuWriter *w, const Node *node) {
    View view = view_in(w->low, w->kernel, node);
    return cpu_view_operand(w, &view);
}

CpuOperand cpu_operand(const CpuWriter *w, const Node *node) {
    if (lowered(w->low, node)->kernel != w->kernel || !is_made_in_tile(w->low, node))
        return cpu_stored_operand(w, node);
    const char *name = c_local(w->function, node);
    if (kernel_op_is_per_row(w->kernel, node))
        return (CpuOperand){name, 1, 0};
    if (node != w->kernel->anchor || !w->tiling->block_row)
        return (CpuOperand){name, w->tiling->tile_row, 1};
    Text pointer = {.arena = w->arena};
    text_put(&pointer, name);
    add_term(&pointer, w->strip_row, w->tiling->block_row);
    add_term(&pointer, w->strip_col, 1);
    return (CpuOperand){text_string(&pointer), w->tiling->block_row, 1};
}

const char *cpu_own_part(const CpuWriter *w, const OpPlace *place) {
    return function_add(w->function, (Variable){.key = place, .name = "part"});
}

const char *cpu_arguments(const CpuWriter *w, CpuOperand x) {
    if (x.row + x.col <= 1)
        return FORMAT(w, "%s(%s)", x.row ? "COLUMN" : x.col ? "ROW" : "SCALAR", x.pointer);
    if (x.col == 1)
        return FORMAT(w, "ROWS(%s, %" PRId64 ")", x.pointer, x.row);
    if (x.row == 1)
        return FORMAT(w, "COLUMNS(%s, %" PRId64 ")", x.pointer, x.col);
    return FORMAT(w, "STRIDED(%s, %" PRId64 ", %" PRId64 ")", x.pointer, x.row, x.col);
}

const char *cpu_matrix(const CpuWriter *w, CpuOperand x) {
    return FORMAT(w, "MATRIX(%s, %" PRId64 ")", x.pointer, x.row);
}

const char *cpu_precision(const CpuWriter *w, const Node *product, const Node *left,
                          const Node *right) {
    Text set = {.arena = w->arena};
    if (cpu_multiplies_in_bf16(w->low, product))
        text_put(&set, " | IN_BF16");
    if (left && is_narrow(w->low, left))
        text_put(&set, " | NARROW_LEFT");
    if (right && is_narrow(w->low, right))
        text_put(&set, " | NARROW_RIGHT");
    return set.length ? text_string(&set) + 3 : NULL;
}

const char *cpu_first_row(const CpuWriter *w) {
    const char *start = w->start[w->tiling->axis_count - 2];
    return start ? start : "0";
}

const char *cpu_first_col(const CpuWriter *w) {
    const char *start = w->start[w->tiling->axis_count - 1];
    return start ? start : "0";
}
