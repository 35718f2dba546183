// Matrix products: cuBLAS calls and their operands, and the experts' generated loops.
#include "codegen/cuda/writer.h"

Matrix cuda_new_matrix(CudaWriter *cuda, const char *name, Shape shape, bool is_operand) {
    int64_t cols = shape.dim[2], stride = cols < 8 ? cols : round_up(cols, 8);
    int64_t batch_stride = shape.dim[1] * stride;
    Count bytes = count_bytes((Count)shape.dim[0] * (Count)batch_stride,
                              is_operand ? cuda->operands : DTYPE_FP32);
    return (Matrix){cuda_work(cuda, is_operand ? "Operand" : "float", name, (int64_t)bytes), stride,
                    batch_stride, false};
}

const char *cuda_matrix_element(CudaWriter *cuda, const Matrix *matrix, const char *batch,
                                const char *row, const char *col) {
    View view = {.stride = {matrix->batch_stride, matrix->stride, 1}};
    return FORMAT(cuda, "%s[%s]", cuda_passed(cuda, matrix->pointer),
                  cuda_offset(cuda, &view, 3, &(Index){{batch, row, col}}));
}

Matrix cuda_matrix_in(CudaWriter *cuda, const Node *node, int64_t stride, int64_t batch_stride) {
    return (Matrix){c_parameter(&cuda->host, view_of(cuda->low, node)), stride, batch_stride,
                    false};
}

Matrix cuda_transposed(Matrix matrix) {
    matrix.transposed = !matrix.transposed;
    return matrix;
}

static const char *matrix_fields(CudaWriter *cuda, const Matrix *matrix) {
    cuda->too_large |= matrix->stride > INT32_MAX;
    return FORMAT(cuda, "%s(%s, %" PRId64 ", %" PRId64 ")", matrix->transposed ? "COLUMNS" : "ROWS",
                  matrix->pointer, matrix->stride, matrix->batch_stride);
}

void cuda_multiply(CudaWriter *cuda, Gemm p) {
    cuda->too_large |= (p.batch | p.m | p.n | p.k) > INT32_MAX;
    code_line(&cuda->host.code,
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

static Factor factor_of(CudaWriter *cuda, const Node *node, int first_row) {
    const Shape *shape = &node->shape;
    DimSet batch = FIRST_DIMS(first_row), rows = FIRST_DIMS(shape->rank - 1) & ~batch;
    const View *view = view_of(cuda->low, node);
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
    Shape walk = SHAPE(f->batch, outer, inner);
    Matrix copy = cuda_new_matrix(cuda, "packed", walk, true);
    cuda_open(cuda, shape_size(&walk), false);
    code_line(&cuda->device.code,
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
    code_line(&cuda->device.code, "%s = narrow(%s);",
              cuda_matrix_element(cuda, &copy, "batch", "outer", "inner"),
              cuda_element(cuda, &view, rank, &index));
    cuda_launch(cuda, "pack");
    copy.transposed = transposed;
    return copy;
}

static Matrix operand_of(CudaWriter *cuda, const Factor *f) {
    const Shape *shape = &f->node->shape;
    if (cuda->operands != DTYPE_FP32 || f->view->buffer->storage == STORAGE_SCALAR ||
        !view_merges(f->view, shape, f->batch_dims, ROW_MAJOR))
        return copy_factor(cuda, f);
    int64_t apart = view_merged_stride(f->view, shape, f->batch_dims);
    if ((f->col == 1 || f->cols == 1) && (f->row >= f->cols || f->rows == 1))
        return cuda_matrix_in(cuda, f->node, f->rows == 1 ? f->cols : f->row, apart);
    if ((f->row == 1 || f->rows == 1) && f->col >= f->rows)
        return cuda_transposed(cuda_matrix_in(cuda, f->node, f->col, apart));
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
    p.c = cuda_matrix_in(cuda, node, p.n, p.m * p.n);
    cuda_multiply(cuda, p);
}

// How many rows an expert gets is known only on the device, and a graph's cuBLAS calls have fixed
// sizes. So each element is a plain loop.
void cuda_define_expert(CudaWriter *cuda, const Node *node, const Index *index) {
    const Node *a = node->inputs[0], *b = node->inputs[1];
    const char *name = c_local(&cuda->device, node), *const *at = index->at;
    const char *first = at[0] ? at[0] : "0", *left, *right;
    const char *starts =
        cuda_passed(cuda, c_parameter(&cuda->host, view_of(cuda->low, node->inputs[2])));
    code_line(&cuda->device.code, "float %s = 0;", name);
    if (node->op == OP_EXPERT_MATMUL) {
        code_line(&cuda->device.code, "const long e = expert_of(%s, %s);", starts, first);
        code_open(&cuda->device.code, "for (long p = 0; p < %" PRId64 "; p++)", a->shape.dim[1]);
        left = cuda_at(cuda, a, &(Index){{at[0], "p"}});
        right = cuda_at(cuda, b, &(Index){{"e", "p", at[1]}});
    } else {
        code_open(&cuda->device.code, "for (long p = %s[%s]; p < %s[%s + 1]; p++)", starts, first,
                  starts, first);
        left = cuda_at(cuda, a, &(Index){{"p", at[1]}});
        right = cuda_at(cuda, b, &(Index){{"p", at[2]}});
    }
    code_line(&cuda->device.code, "%s += %s * %s;", name, left, right);
    code_close(&cuda->device.code);
    Count multiply_adds = (Count)shape_size(&a->shape) * (Count)shape_back(&b->shape, 1);
    code_line(&cuda->host.code, "gpu_tally(gpu, %s);", count_text(cuda->arena, 2 * multiply_adds));
}
