// Matrix products: cuBLAS calls and their operands, and the experts' generated loops.
#include "codegen/cuda/writer.h"

static int element_bytes(const CudaWriter *cuda, bool is_operand) {
    return is_operand && cuda->narrow ? 2 : 4;
}

Matrix cuda_new_matrix(CudaWriter *cuda, int64_t batch, int64_t rows, int64_t cols,
                       bool is_operand) {
    int64_t stride = cols < 8 ? cols : round_up(cols, 8);
    int64_t offset = cuda_work(cuda, batch * rows * stride * element_bytes(cuda, is_operand));
    return (Matrix){"WORK", c_long(cuda->arena, offset), stride, rows * stride, false};
}

const char *cuda_matrix_element(const CudaWriter *cuda, const Matrix *matrix, bool is_operand,
                                const char *batch, const char *row, const char *col) {
    View view = {.stride = {matrix->batch_stride, matrix->stride, 1}};
    return FORMAT(cuda, "%s(%s, %s)[%s]", matrix->region, is_operand ? "Operand" : "float",
                  matrix->offset, cuda_offset(cuda, &view, 3, &(Index){{batch, row, col}}));
}

Matrix cuda_matrix_in(const CudaWriter *cuda, const View *view, int64_t stride,
                      int64_t batch_stride) {
    int64_t offset = view->buffer->offset + view->offset * (int64_t)sizeof(float);
    return (Matrix){c_region(view->buffer), c_long(cuda->arena, offset), stride, batch_stride,
                    false};
}

Matrix cuda_moved(const CudaWriter *cuda, Matrix matrix, const char *elements, bool is_operand) {
    matrix.offset =
        FORMAT(cuda, "%s + (%s) * %d", matrix.offset, elements, element_bytes(cuda, is_operand));
    return matrix;
}

Matrix cuda_transposed(Matrix matrix) {
    matrix.transposed = !matrix.transposed;
    return matrix;
}

static const char *matrix_fields(CudaWriter *cuda, const Matrix *matrix) {
    cuda->too_large |= matrix->stride > INT32_MAX;
    return FORMAT(cuda, "{GPU_%s, %s, %" PRId64 ", %" PRId64 ", %d}", matrix->region,
                  matrix->offset, matrix->stride, matrix->batch_stride, matrix->transposed);
}

void cuda_multiply(CudaWriter *cuda, Gemm p) {
    cuda->too_large |= (p.batch | p.m | p.n | p.k) > INT32_MAX;
    code_line(&cuda->host,
              "MULTIPLY(%" PRId64 ", %" PRId64 ", %" PRId64 ", %" PRId64 ", %s, %s, %s, %s);",
              p.batch, p.m, p.n, p.k, matrix_fields(cuda, &p.c), matrix_fields(cuda, &p.a),
              matrix_fields(cuda, &p.b), p.accumulate ? p.accumulate : "0");
}

// A matmul's input, whose dimensions before `first_row` are its batch.
typedef struct {
    const Node *node;
    const View *view;
    DimSet batch_dims;
    int64_t batch, rows, cols;
    int64_t row, col; // strides
} Factor;

static Factor factor_of(const CudaWriter *cuda, const Node *node, int first_row) {
    const Shape *shape = &node->shape;
    DimSet batch = FIRST_DIMS(first_row), rows = FIRST_DIMS(shape->rank - 1) & ~batch;
    const View *view = &lowered(cuda->low, node)->view;
    return (Factor){node,
                    view,
                    batch,
                    dims_size(shape, batch),
                    dims_size(shape, rows),
                    shape_back(shape, 1),
                    view_merged_stride(view, shape, rows),
                    view->stride[shape->rank - 1]};
}

// The copy lies the same way round as the original, so that both are walked in order.
static Matrix copy_factor(CudaWriter *cuda, const Factor *f) {
    bool transposed = f->row == 1 && f->col != 1;
    int64_t outer = transposed ? f->cols : f->rows, inner = transposed ? f->rows : f->cols;
    Matrix copy = cuda_new_matrix(cuda, f->batch, outer, inner, true);
    Shape walk = SHAPE(f->batch, outer, inner);
    int kernel = cuda_open(cuda, "operand", shape_size(&walk), false);
    code_line(&cuda->device,
              "const long batch = i / %" PRId64 ", outer = i / %" PRId64 " %% %" PRId64
              ", inner = i %% %" PRId64 ";",
              outer * inner, inner, outer, inner);
    Index index = {0};
    View view = *f->view;
    int rank = f->node->shape.rank;
    cuda_take_apart(cuda, "batch", &f->node->shape, f->batch_dims, ROW_MAJOR, &index);
    view.stride[rank - 2] = f->row;
    index.at[rank - 2] = transposed ? "inner" : "outer";
    index.at[rank - 1] = transposed ? "outer" : "inner";
    code_line(&cuda->device, "%s = narrow(%s);",
              cuda_matrix_element(cuda, &copy, true, "batch", "outer", "inner"),
              cuda_element(cuda, &view, rank, &index));
    cuda_close(cuda);
    cuda_launch(cuda, kernel, shape_size(&walk), NULL);
    copy.transposed = transposed;
    return copy;
}

static Matrix operand_of(CudaWriter *cuda, const Factor *f) {
    const Shape *shape = &f->node->shape;
    if (cuda->narrow || f->view->buffer->storage == STORAGE_SCALAR ||
        !view_merges(f->view, shape, f->batch_dims, ROW_MAJOR))
        return copy_factor(cuda, f);
    int64_t apart = view_merged_stride(f->view, shape, f->batch_dims);
    if ((f->col == 1 || f->cols == 1) && (f->row >= f->cols || f->rows == 1))
        return cuda_matrix_in(cuda, f->view, f->rows == 1 ? f->cols : f->row, apart);
    if ((f->row == 1 || f->rows == 1) && f->col >= f->rows)
        return cuda_transposed(cuda_matrix_in(cuda, f->view, f->col, apart));
    return copy_factor(cuda, f);
}

void cuda_write_matmul(CudaWriter *cuda, const Node *node) {
    int first_row = node->inputs[1]->shape.rank - 2;
    Factor a = factor_of(cuda, node->inputs[0], first_row);
    Factor b = factor_of(cuda, node->inputs[1], first_row);
    Matrix left = operand_of(cuda, &a), right = operand_of(cuda, &b);
    Gemm p = {.batch = a.batch, .m = a.rows, .n = b.cols, .k = a.cols, .a = left, .b = right};
    if (cuda->kernel->cols != 1U << (node->shape.rank - 1)) { // the result lies transposed
        p.m = b.cols;
        p.n = a.rows;
        p.a = cuda_transposed(right);
        p.b = cuda_transposed(left);
    }
    p.c = cuda_matrix_in(cuda, &lowered(cuda->low, node)->view, p.n, p.m * p.n);
    cuda_multiply(cuda, p);
}

// How many rows an expert gets is known only on the device, and a graph's cuBLAS calls have fixed
// sizes. So each element is a plain loop.
void cuda_define_expert(CudaWriter *cuda, const Node *node, const Index *index) {
    const Node *a = node->inputs[0], *b = node->inputs[1];
    const char *name = c_variable(cuda->arena, node), *const *at = index->at;
    const char *first = at[0] ? at[0] : "0", *left, *right;
    code_line(&cuda->device, "const long *starts = &%s;",
              cuda_at(cuda, node->inputs[2], &(Index){0}));
    code_line(&cuda->device, "float %s = 0;", name);
    if (node->op == OP_EXPERT_MATMUL) {
        code_line(&cuda->device, "const long e = expert_of(starts, %s);", first);
        code_open(&cuda->device, "for (long p = 0; p < %" PRId64 "; p++)", a->shape.dim[1]);
        left = cuda_at(cuda, a, &(Index){{at[0], "p"}});
        right = cuda_at(cuda, b, &(Index){{"e", "p", at[1]}});
    } else {
        code_open(&cuda->device, "for (long p = starts[%s]; p < starts[%s + 1]; p++)", first,
                  first);
        left = cuda_at(cuda, a, &(Index){{"p", at[1]}});
        right = cuda_at(cuda, b, &(Index){{"p", at[2]}});
    }
    code_line(&cuda->device, "%s += %s * %s;", name, left, right);
    code_close(&cuda->device);
    code_line(&cuda->host, "gpu_tally(gpu, %s);", count_text(cuda->arena, node->cost.flops));
}
