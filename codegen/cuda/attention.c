// Attention, as cuBLAS products around a softmax kernel, a chunk of heads and queries at a time.
#include "codegen/cuda/writer.h"

typedef struct {
    const Node *node, *bias;
    int64_t all_heads, queries, keys, dim, value_dim;
    int64_t heads, rows; // of a chunk
    Matrix q, k, v, g;
    Matrix scores, weights;
    Matrix weight_grads, score_grads;
} Attending;

// With batch and heads as one dimension.
static const char *head_number(const CudaWriter *cuda, const Shape *shape, const Index *index) {
    View view = {.stride = {shape->dim[1], 1}};
    return FORMAT(cuda, "(%s)", cuda_offset(cuda, &view, 2, index));
}

// Shared keys and values are repeated for each query head.
static Matrix copy_heads(CudaWriter *cuda, const Attending *a, const Node *x) {
    Shape shape = x->shape;
    shape.dim[1] = a->node->shape.dim[1];
    Matrix copy = cuda_new_matrix(cuda, a->all_heads, shape.dim[2], shape.dim[3], true);
    Index index;
    int kernel = cuda_open_over(cuda, "operand", &shape, ROW_MAJOR, &index);
    const char *to = cuda_matrix_element(cuda, &copy, true, head_number(cuda, &shape, &index),
                                         index.at[2], index.at[3]);
    if (shape.dim[1] > x->shape.dim[1])
        index.at[1] = FORMAT(cuda, "%s / %" PRId64, index.at[1], shape.dim[1] / x->shape.dim[1]);
    code_line(&cuda->device, "%s = narrow(%s);", to, cuda_at(cuda, x, &index));
    cuda_close(cuda);
    cuda_launch(cuda, kernel, shape_size(&shape), NULL);
    return copy;
}

// The chunk's part of a matrix that has all heads, and with `by_query`, all queries.
static Matrix in_chunk(const CudaWriter *cuda, Matrix all, bool by_query, bool is_operand) {
    const char *start = FORMAT(cuda, "head * %" PRId64 " + query * %" PRId64, all.batch_stride,
                               by_query ? all.stride : 0);
    return cuda_moved(cuda, all, start, is_operand);
}

static const char *row_of(const CudaWriter *cuda, const Matrix *matrix, bool is_operand) {
    return FORMAT(cuda, "&%s", cuda_matrix_element(cuda, matrix, is_operand, "h", "r", NULL));
}

// Where the bias's gradient starts in each head's part of the result, or 0 if it has none.
static int64_t bias_grad_start(const Attending *a) {
    int64_t start = a->queries * a->dim + a->keys * (a->dim + a->value_dim);
    return start < a->node->shape.dim[2] ? start : 0;
}

static void write_softmax(CudaWriter *cuda, const Attending *a) {
    Code *code = &cuda->device;
    const Attention *how = a->node->attr.attention;
    int64_t heads = a->node->shape.dim[1];
    int kernel = cuda_open(cuda, "softmax", a->heads * a->rows, true);
    code_line(code, "const long h = i / %" PRId64 ", r = i %% %" PRId64 ";", a->rows, a->rows);
    code_line(code, "const long head = s.first[0] + h, query = s.first[1] + r;");
    code_line(code, "const long b = head / %" PRId64 ", own = head %% %" PRId64 ";", heads, heads);
    code_line(code, "const long end = %s;",
              how->causal ? FORMAT(cuda, "query + 1 + %" PRId64, a->keys - a->queries)
                          : c_long(cuda->arena, a->keys));
    code_line(code, "auto bias = [&](long key) { return %s; };",
              a->bias ? cuda_at(cuda, a->bias, &(Index){{"b", "own", "query", "key"}}) : "0.0f");
    code_line(code, "const Scores row = {%s, %" PRId64 ", %s, end, %s, %s};",
              row_of(cuda, &a->scores, false), a->keys,
              how->window ? FORMAT(cuda, "end - %" PRId64, how->window) : "0",
              c_float(cuda->arena, how->scale), c_float(cuda->arena, how->softcap));
    const char *gradients = "nullptr, nullptr, nullptr";
    if (a->node->op == OP_ATTENTION_GRAD) {
        const char *at =
            FORMAT(cuda, "(%" PRId64 " + query * %" PRId64 ")", bias_grad_start(a), a->keys);
        const char *of_bias =
            FORMAT(cuda, "&%s", cuda_at(cuda, a->node, &(Index){{"b", "own", at}}));
        gradients =
            FORMAT(cuda, "%s, %s, %s", row_of(cuda, &a->weight_grads, false),
                   row_of(cuda, &a->score_grads, true), bias_grad_start(a) ? of_bias : "nullptr");
    }
    code_line(code, "softmax_row(row, bias, %s, %s);", row_of(cuda, &a->weights, true), gradients);
    cuda_close(cuda);
    cuda_launch(cuda, kernel, a->heads * a->rows * WARP, "head, query");
}

static void open_chunks(CudaWriter *cuda, const Attending *a) {
    code_open(&cuda->host, "for (long head = 0; head < %" PRId64 "; head += %" PRId64 ")",
              a->all_heads, a->heads);
    code_open(&cuda->host, "for (long query = 0; query < %" PRId64 "; query += %" PRId64 ")",
              a->queries, a->rows);
    cuda_multiply(cuda, (Gemm){a->heads, a->rows, a->keys, a->dim, a->scores,
                               in_chunk(cuda, a->q, true, true),
                               cuda_transposed(in_chunk(cuda, a->k, false, true)), NULL});
}

static void close_chunks(CudaWriter *cuda) {
    code_close(&cuda->host);
    code_close(&cuda->host);
}

static void write_forward(CudaWriter *cuda, const Attending *a) {
    const Shape *shape = &a->node->shape;
    Matrix out = cuda_new_matrix(cuda, a->all_heads, a->queries, a->value_dim, false);
    open_chunks(cuda, a);
    write_softmax(cuda, a);
    cuda_multiply(cuda,
                  (Gemm){a->heads, a->rows, a->value_dim, a->keys, in_chunk(cuda, out, true, false),
                         a->weights, in_chunk(cuda, a->v, false, true), NULL});
    close_chunks(cuda);

    Index index;
    int kernel = cuda_open_over(cuda, "heads", shape, cuda->kernel->order, &index);
    code_line(&cuda->device, "%s = %s;", cuda_at(cuda, a->node, &index),
              cuda_matrix_element(cuda, &out, false, head_number(cuda, shape, &index), index.at[2],
                                  index.at[3]));
    cuda_close(cuda);
    cuda_launch(cuda, kernel, shape_size(shape), NULL);
}

// One of the gradients that lie one after another in each head's part of the result.
static Matrix gradient_at(const CudaWriter *cuda, const Attending *a, int64_t start, int64_t cols,
                          bool by_query) {
    View view = lowered(cuda->low, a->node)->view;
    view.offset += start;
    return in_chunk(cuda, cuda_matrix_in(cuda, &view, cols, a->node->shape.dim[2]), by_query,
                    false);
}

static void write_backward(CudaWriter *cuda, Attending *a) {
    int64_t dk_start = a->queries * a->dim, dv_start = dk_start + a->keys * a->dim;
    a->g = copy_heads(cuda, a, a->node->inputs[a->node->input_count - 1]);
    a->weight_grads = cuda_new_matrix(cuda, a->heads, a->rows, a->keys, false);
    a->score_grads = cuda_new_matrix(cuda, a->heads, a->rows, a->keys, true);
    Matrix q = in_chunk(cuda, a->q, true, true), g = in_chunk(cuda, a->g, true, true);
    Matrix k = in_chunk(cuda, a->k, false, true), v = in_chunk(cuda, a->v, false, true);
    open_chunks(cuda, a);
    cuda_multiply(cuda, (Gemm){a->heads, a->rows, a->keys, a->value_dim, a->weight_grads, g,
                               cuda_transposed(v), NULL});
    write_softmax(cuda, a);
    cuda_multiply(cuda, (Gemm){a->heads, a->rows, a->dim, a->keys,
                               gradient_at(cuda, a, 0, a->dim, true), a->score_grads, k, NULL});
    cuda_multiply(cuda, (Gemm){a->heads, a->keys, a->dim, a->rows,
                               gradient_at(cuda, a, dk_start, a->dim, false),
                               cuda_transposed(a->score_grads), q, "query > 0"});
    cuda_multiply(cuda, (Gemm){a->heads, a->keys, a->value_dim, a->rows,
                               gradient_at(cuda, a, dv_start, a->value_dim, false),
                               cuda_transposed(a->weights), g, "query > 0"});
    close_chunks(cuda);
}

void cuda_write_attention(CudaWriter *cuda, const Node *node) {
    const int64_t *q = node->inputs[0]->shape.dim, *v = node->inputs[2]->shape.dim;
    Attending a = {.node = node,
                   .bias = attention_bias(node),
                   .all_heads = q[0] * q[1],
                   .queries = q[2],
                   .keys = v[2],
                   .dim = q[3],
                   .value_dim = v[3]};
    a.rows = cuda_chunk(a.queries, cuda->chunk_elements / a.keys);
    a.heads = cuda_chunk(a.all_heads, cuda->chunk_elements / a.keys / a.rows);
    a.q = copy_heads(cuda, &a, node->inputs[0]);
    a.k = copy_heads(cuda, &a, node->inputs[1]);
    a.v = copy_heads(cuda, &a, node->inputs[2]);
    a.scores = cuda_new_matrix(cuda, a.heads, a.rows, a.keys, false);
    a.weights = cuda_new_matrix(cuda, a.heads, a.rows, a.keys, true);
    if (node->op == OP_ATTENTION)
        write_forward(cuda, &a);
    else
        write_backward(cuda, &a);
}
