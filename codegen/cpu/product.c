// The calls of matrix products, plain and by expert.
#include "codegen/cpu/writer.h"

typedef struct {
    CpuOperand result, left, right;
    const char *rows, *depth, *precision;
} ProductOperands;

static void write_product(CpuWriter *w, const ProductOperands *p) {
    const char *call = p->precision ? FORMAT(w, "tile_mixed_matmul(w, %s", p->precision)
                       : w->cpu->target.openblas ? "blas_matmul(w"
                                                 : "tile_matmul(w";
    code_line(code_of(w), "%s, %s, %s, %s, %s, %s, %s);", call, p->rows, w->cols, p->depth,
              cpu_matrix(w, p->result), cpu_arguments(w, p->left), cpu_arguments(w, p->right));
}

static ProductOperands product_of(const CpuWriter *w, const Node *node, Factors factors) {
    ProductOperands p = {.result = cpu_anchor_result(w),
                         .left = cpu_view_operand(w, &factors.left.view),
                         .right = cpu_view_operand(w, &factors.right.view),
                         .rows = w->rows,
                         .depth = c_long(w->arena, cpu_depth(node)),
                         .precision =
                             cpu_precision(w, node, factors.left.node, factors.right.node)};
    p.left.col = factors.left.inner;
    p.right.row = factors.right.inner;
    return p;
}

static void move_by(const CpuWriter *w, CpuOperand *operand, const char *index, int64_t stride) {
    operand->pointer = FORMAT(w, "%s + %s * %" PRId64, operand->pointer, index, stride);
}

void cpu_start_product(CpuWriter *w, const Node *node) {
    ProductOperands p = product_of(w, node, cpu_factors(w->low, w->kernel));
    const Tiling *tiling = w->tiling;
    Text cuts = {.arena = w->arena};
    text_printf(&cuts, ".depth = %" PRId64 ", .width = %" PRId64, tiling->depth, tiling->width);
    if (p.precision)
        text_printf(&cuts, ", .precision = %s", p.precision);
    if (tiling->in_a_row)
        text_printf(&cuts, ", .beyond = %" PRId64 " - j - %s", col_axis(tiling)->size, w->cols);
    if (tiling->holds_left)
        text_put(&cuts, ", .held = &held");
    code_line(code_of(w), "Product product = {%s, %s, %s, %s, %s, %s};", p.rows, w->cols, p.depth,
              cpu_arguments(w, p.left), cpu_arguments(w, p.right), text_string(&cuts));
    code_line(code_of(w), "tile_product_start(w, &product, %s);", cpu_matrix(w, p.result));
}

// "x + i * 9, 9, 3, 1": the block's first matrix, and the distances to the next matrix, row and
// column.
static const char *listed_matrices(const CpuWriter *w, const Node *x) {
    View view = *view_of(w->low, x);
    int64_t *own = &view.stride[x->shape.rank - 2], row = own[0], col = own[1];
    own[0] = own[1] = 0;
    CpuOperand list = cpu_view_operand(w, &view);
    return FORMAT(w, "%s, %" PRId64 ", %" PRId64 ", %" PRId64, list.pointer, list.row, row, col);
}

static void write_small_matmuls(CpuWriter *w, const Node *node) {
    code_line(code_of(w),
              "tile_small_matmuls(w, %s, %" PRId64 ", %" PRId64 ", %" PRId64 ", %s, %s, %s);",
              w->rows, shape_back(&node->shape, 2), shape_back(&node->shape, 1), cpu_depth(node),
              cpu_matrix(w, cpu_anchor_result(w)), listed_matrices(w, node->inputs[0]),
              listed_matrices(w, node->inputs[1]));
}

void cpu_write_matmul(CpuWriter *w, const Node *node) {
    if (cpu_lists_products(w->kernel)) {
        write_small_matmuls(w, node);
        return;
    }
    ProductOperands p = product_of(w, node, cpu_factors(w->low, w->kernel));
    if (w->tiling->is_part) {
        cpu_declare_terms(w, cpu_depth(node));
        move_by(w, &p.left, "first", p.left.col);
        move_by(w, &p.right, "first", p.right.row);
        p.depth = "count";
    }
    if (w->tiling->depth)
        code_line(code_of(w), "tile_product_rows(w, &product, %s, %s, %s);",
                  w->strip_row ? w->strip_row : "0", p.rows, cpu_matrix(w, p.result));
    else
        write_product(w, &p);
}

// A block has a fixed set of rows, which it divides among their experts.
void cpu_write_expert_matmul(CpuWriter *w, const Node *node) {
    const Node *x = node->inputs[0], *weights = node->inputs[1];
    ProductOperands p = product_of(
        w, node, (Factors){cpu_factor(w->low, x, 0, 0, 1), cpu_factor(w->low, weights, 2, 1, 1)});
    move_by(w, &p.result, "top", p.result.row);
    move_by(w, &p.left, "top", p.left.row);
    move_by(w, &p.right, "e", view_of(w->low, weights)->stride[0]);
    p.rows = "bottom - top";
    code_line(code_of(w), "const long *starts = %s;", cpu_origin(w, node->inputs[2]));
    code_open(code_of(w), "for (long e = 0, top = 0; top < %s; e++)", w->rows);
    code_line(code_of(w), "long bottom = MIN(starts[e + 1] - %s, %s);", cpu_first_row(w), w->rows);
    code_open(code_of(w), "if (bottom > top)");
    write_product(w, &p);
    code_line(code_of(w), "top = bottom;");
    code_close(code_of(w));
    code_close(code_of(w));
}

void cpu_write_expert_outer(CpuWriter *w, const Node *node) {
    Factor a = cpu_factor(w->low, node->inputs[0], 1, 1, 0),
           b = cpu_factor(w->low, node->inputs[1], 1, 2, 0);
    ProductOperands p =
        product_of(w, node, w->kernel->cols == 1U << 2 ? (Factors){a, b} : (Factors){b, a});
    move_by(w, &p.left, "run[0]", p.left.col);
    move_by(w, &p.right, "run[0]", p.right.row);
    p.depth = "run[1] - run[0]";
    View starts = view_along(view_of(w->low, node->inputs[2]), 0, 1);
    code_line(code_of(w), "const long *run = %s;", cpu_view_operand(w, &starts).pointer);
    write_product(w, &p);
}
