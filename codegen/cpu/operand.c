// Names and addresses of tiles.
#include <inttypes.h>

#include "codegen/cpu/writer.h"

const char *c_primitive(const Writer *w, const char *name, const Node *result) {
    return FORMAT(w, "tile_%s%s", name, result->dtype == DTYPE_INT64 ? "_long" : "");
}

static void add_term(Text *sum, const char *index, int64_t stride) {
    if (index && stride == 1)
        text_printf(sum, " + %s", index);
    else if (index && stride)
        text_printf(sum, " + %s * %" PRId64, index, stride);
}

Operand c_operand_from(const Writer *w, const char *base, const View *view) {
    const Tiling *tiling = w->tiling;
    Text pointer = {.arena = w->arena};
    text_put(&pointer, base);
    if (view->offset)
        text_printf(&pointer, " + %" PRId64, view->offset);
    for (int i = 0; i < tiling->axis_count; i++)
        add_term(&pointer, w->start[i], axis_stride(&tiling->axes[i], view));
    return (Operand){text_string(&pointer), axis_stride(row_axis(tiling), view),
                     axis_stride(col_axis(tiling), view)};
}

Operand c_view_operand(const Writer *w, const View *view) {
    const char *name = c_variable(w->arena, view->buffer->node);
    bool scalar = view->buffer->storage == STORAGE_SCALAR;
    return c_operand_from(w, scalar ? FORMAT(w, "&%s", name) : name, view);
}

const char *c_origin(const Writer *w, const Node *node) {
    const View *view = &lowered(w->low, node)->view;
    return c_view_operand(w, &(View){.buffer = view->buffer, .offset = view->offset}).pointer;
}

Operand c_operand(const Writer *w, const Node *node) {
    View view = view_in(w->low, w->kernel, node);
    if (view.buffer->storage != STORAGE_NONE)
        return c_view_operand(w, &view);
    const char *name = c_variable(w->arena, node);
    if (kernel_op_is_per_row(w->kernel, node))
        return (Operand){name, 1, 0};
    if (node != w->kernel->anchor || !w->tiling->block_row)
        return (Operand){name, w->tiling->tile_row, 1};
    Text pointer = {.arena = w->arena};
    text_put(&pointer, name);
    add_term(&pointer, w->strip_row, w->tiling->block_row);
    add_term(&pointer, w->strip_col, 1);
    return (Operand){text_string(&pointer), w->tiling->block_row, 1};
}

const char *c_arguments(const Writer *w, Operand operand) {
    return FORMAT(w, "%s, %" PRId64 ", %" PRId64, operand.pointer, operand.row, operand.col);
}

const char *c_first_row(const Writer *w) {
    const char *start = w->start[w->tiling->axis_count - 2];
    return start ? start : "0";
}

const char *c_first_col(const Writer *w) {
    const char *start = w->start[w->tiling->axis_count - 1];
    return start ? start : "0";
}
