// The call that each kind of step makes on a tile.
#include <assert.h>
#include <inttypes.h>

#include "codegen/cpu/writer.h"

// A tile of one column is passed as one row, which is the direction that vectors take.
static bool is_column(const Writer *w, const Node *step) {
    return col_axis(w->tiling)->size == 1 ||
           (step->op != OP_REDUCE && kernel_op_is_per_row(w->kernel, step));
}

static const char *extent(const Writer *w, const Node *step) {
    return is_column(w, step) ? FORMAT(w, "1, %s", w->rows) : FORMAT(w, "%s, %s", w->rows, w->cols);
}

static const char *arguments(const Writer *w, const Node *step, Operand operand) {
    if (is_column(w, step))
        operand = (Operand){operand.pointer, 0, operand.row};
    // A single element has no stride of its own, and 1 is the fast one.
    if (shape_size(&step->shape) == 1 && step->op != OP_REDUCE)
        operand.col = 1;
    return c_arguments(w, operand);
}

static const char *tile_of(const Writer *w, const Node *step, const Node *node) {
    return arguments(w, step, c_operand(w, node));
}

static void write_map(Writer *w, const Node *step, const char *name, int first_input) {
    Text inputs = {.arena = w->arena};
    for (int i = first_input; i < step->input_count; i++)
        text_printf(&inputs, ", %s", tile_of(w, step, step->inputs[i]));
    code_line(&w->code, "%s(%s, %s%s);", c_primitive(w, name, step), extent(w, step),
              tile_of(w, step, step), text_string(&inputs));
}

static void check_divisor(Writer *w, const Node *step) {
    if (node_may_divide_by_zero(step))
        code_line(&w->code, "tile_check_divisor(w, %s, %s, %s);", c_place(w->arena, step),
                  extent(w, step), tile_of(w, step, step->inputs[1]));
}

// The position of each element in the row-major order of `step`, in the form of an operand.
static const char *positions(const Writer *w, const Node *step) {
    View view = view_dense(NULL, &step->shape, ROW_MAJOR);
    return arguments(w, step, c_operand_from(w, "0", &view));
}

// Whether this tile is the first to reach its elements of the result.
static const char *is_first(const Writer *w, const Node *step) {
    Text test = {.arena = w->arena};
    for (int i = 0; i < w->tiling->axis_count; i++)
        if (w->start[i] && w->tiling->axes[i].dims & step->attr.reduce.dims)
            text_printf(&test, "%s%s == 0", test.length ? " && " : "", w->start[i]);
    return test.length ? text_string(&test) : "1";
}

static void write_reduce(Writer *w, const Node *step, const Buffer *partial) {
    View view = view_in(w->low, w->kernel, step);
    Operand result = partial
                         ? c_operand_from(w, FORMAT(w, "my_%s", c_variable(w->arena, step)), &view)
                         : c_operand(w, step);
    code_line(&w->code, "%s(%s, %s, %s, %s);", c_primitive(w, ir_node_name(step), step),
              extent(w, step), arguments(w, step, result), tile_of(w, step, step->inputs[0]),
              partial ? "0" : is_first(w, step));
}

static void write_update(Writer *w, const Node *step) {
    Text rest = {.arena = w->arena};
    for (int i = 2; i < step->input_count; i++)
        text_printf(&rest, "%s, ", c_operand(w, step->inputs[i]).pointer);
    if (step->op == OP_ADAMW)
        text_put(&rest, "&rule, s->correction");
    else
        text_put(&rest, step->input_count == 2 ? "0, &rule" : "&rule");
    code_line(&w->code, "tile_%s(%s, %s, %s, %s);", ir_node_name(step), extent(w, step),
              tile_of(w, step, step), tile_of(w, step, step->inputs[1]), text_string(&rest));
}

void c_write_step(Writer *w, int index) {
    const Node *step = w->kernel->ops.items[index];
    switch (step->op) {
    case OP_ELEMENTWISE:
        check_divisor(w, step);
        write_map(w, step, ir_node_name(step), 0);
        break;
    case OP_CAST: write_map(w, step, ir_node_name(step), 0); break;
    case OP_NORMALIZE: write_map(w, step, "standardize", 0); break;
    case OP_ASSIGN: write_map(w, step, "copy", 1); break;
    case OP_REDUCE: write_reduce(w, step, w->tiling->places[index].partial); break;
    case OP_ADAMW:
    case OP_SGD: write_update(w, step); break;
    case OP_TAKE_GRAD: c_write_take_grad(w, step); break;
    case OP_DROPOUT:
        code_line(&w->code, "tile_dropout(s, %d, %s, %s, %s, %s, %s);", step->attr.dropout.stream,
                  c_float(w->arena, step->attr.dropout.p), extent(w, step), tile_of(w, step, step),
                  tile_of(w, step, step->inputs[0]), positions(w, step));
        break;
    case OP_IOTA:
        code_line(&w->code, "tile_iota_long(%s, %s, %s);", extent(w, step), tile_of(w, step, step),
                  positions(w, step));
        break;
    default: assert(!"a step needs a call");
    }
}
