// The anchors that follow indices or search whole rows.
#include "codegen/cuda/writer.h"

void cuda_define_take(CudaWriter *cuda, const Node *node, const Index *index) {
    const Node *table = node->inputs[0];
    code_line(&cuda->device, "const long id = checked(s, %d, %s, %" PRId64 ");",
              cuda_place(cuda, node), cuda_at(cuda, node->inputs[1], index), table->shape.dim[0]);
    code_line(&cuda->device, "const %s %s = %s;", c_type(node), c_variable(cuda->arena, node),
              cuda_at(cuda, table, &(Index){{"id", index->at[node->shape.rank - 1]}}));
}

// An element of an input that is a list of rows, which one stride walks.
static const char *in_row(const CudaWriter *cuda, const Node *x, int leading, const char *row,
                          const char *col) {
    View view = lowered(cuda->low, x)->view;
    int64_t along = leading < x->shape.rank ? view.stride[leading] : 0;
    view.stride[0] = view_merged_stride(&view, &x->shape, FIRST_DIMS(leading));
    view.stride[1] = along;
    return cuda_element(cuda, &view, 2, &(Index){{row, col}});
}

// Tokens with the same id are linked in order, and the first of them adds up the whole chain. So
// the sum is the same at every run, which atomic additions would not give.
void cuda_write_take_grad(CudaWriter *cuda, const Node *node) {
    Code *code = &cuda->device;
    const Node *g = node->inputs[0], *ids = node->inputs[1];
    int rank = ids->shape.rank;
    int64_t tokens = shape_size(&ids->shape), width = node->shape.dim[1];
    const char *links = FORMAT(cuda, "WORK(Link, %" PRId64 ")", cuda_work(cuda, tokens * 16));

    Index index;
    int clear = cuda_open_over(cuda, "clear", &node->shape, ROW_MAJOR, &index);
    code_line(code, "%s = 0;", cuda_at(cuda, node, &index));
    cuda_close(cuda);
    cuda_launch(cuda, clear, shape_size(&node->shape), NULL);

    int link = cuda_open(cuda, "link", tokens, true);
    code_line(code, "link_token(%s, i, %" PRId64 ", [&](long t) { return %s; });", links, tokens,
              in_row(cuda, ids, rank, "t", NULL));
    cuda_close(cuda);
    cuda_launch(cuda, link, tokens * WARP, NULL);

    int sum = cuda_open(cuda, "take_grad", tokens * width, false);
    code_line(code, "const long first = i / %" PRId64 ", j = i %% %" PRId64 ", id = %s;", width,
              width, in_row(cuda, ids, rank, "first", NULL));
    code_line(code,
              "if (%s[first].repeats || id < 0 || id >= %" PRId64 " || id == %" PRId64
              ") continue;",
              links, node->shape.dim[0], node->attr.skipped);
    code_line(code, "float sum = 0;");
    code_line(code, "for (long t = first; t < %" PRId64 "; t = %s[t].next) sum += %s;", tokens,
              links, in_row(cuda, g, rank, "t", "j"));
    code_line(code, "%s = sum;", cuda_at(cuda, node, &(Index){{"id", "j"}}));
    cuda_close(cuda);
    cuda_launch(cuda, sum, tokens * width, NULL);
}

static void write_row_call(CudaWriter *cuda, const Node *node, int leading) {
    Code *code = &cuda->device;
    int64_t count = shape_back(&node->inputs[0]->shape, 1);
    const char *out = in_row(cuda, node, leading, "row", NULL);
    code_line(code, "const long row = i;");
    code_line(code, "auto x = [&](long j) { return %s; };",
              in_row(cuda, node->inputs[0], leading, "row", "j"));
    if (node->op == OP_TOP_K)
        code_line(code, "top_k(&%s, %" PRId64 ", x, %" PRId64 ");", out,
                  shape_back(&node->shape, 1), count);
    else if (node->op == OP_CROSS_ENTROPY)
        code_line(code, "cross_entropy(s, %d, &%s, x, %" PRId64 ", %s);", cuda_place(cuda, node),
                  out, count, in_row(cuda, node->inputs[1], leading, "row", NULL));
    else
        code_line(code, "cross_entropy_grad(&%s, x, %" PRId64 ", %s, %s);", out, count,
                  in_row(cuda, node->inputs[1], leading, "row", NULL),
                  in_row(cuda, node->inputs[3], leading, "row", NULL));
}

void cuda_write_rows(CudaWriter *cuda, const Node *node) {
    const Shape *shape = &node->inputs[0]->shape;
    bool per_warp = node->op == OP_CROSS_ENTROPY || node->op == OP_CROSS_ENTROPY_GRAD;
    int64_t count = shape_back(shape, 1), rows = shape_size(shape) / count;
    int kernel = cuda_open(cuda, ir_node_name(node), rows, per_warp);
    if (node->op == OP_ROUTE)
        code_line(&cuda->device, "route(%" PRId64 ", %" PRId64 ", &%s, &%s);", count,
                  node->shape.dim[0] - 2 * count - 1, cuda_at(cuda, node, &(Index){0}),
                  cuda_at(cuda, node->inputs[0], &(Index){0}));
    else
        write_row_call(cuda, node, shape->rank - 1);
    cuda_close(cuda);
    cuda_launch(cuda, kernel, per_warp ? rows * WARP : rows, NULL);
}
