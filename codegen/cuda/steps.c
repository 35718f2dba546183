// A kernel's steps as one CUDA kernel, in which every value is a variable: a thread for each
// element, or a warp for each row if rows are reduced. Any other reduction is a kernel of its own.
#include "codegen/cuda/writer.h"
#include "ir/ops/op.h"

enum { ENOUGH_THREADS = 1 << 18, MOST_PARTS = 1024, LEAST_PER_PART = 16 };

bool cuda_anchor_is_apart(const Node *anchor) {
    bool pools = node_slides(anchor) && !anchor->cost.flops;
    return !pools && anchor->op != OP_TAKE && anchor->op != OP_EXPERT_MATMUL &&
           anchor->op != OP_EXPERT_OUTER;
}

static bool is_variable(const CudaWriter *cuda, const Node *node) {
    return lowered(cuda->low, node)->kernel == cuda->kernel &&
           !(node == cuda->kernel->anchor && cuda_anchor_is_apart(node));
}

static const char *in_memory(const CudaWriter *cuda, const Node *node, const Index *index) {
    View view = view_in(cuda->low, cuda->kernel, node);
    return cuda_element(cuda, &view, cuda->kernel->domain.rank, index);
}

static const char *value(const CudaWriter *cuda, const Node *node, const Index *index) {
    return is_variable(cuda, node) ? c_variable(cuda->arena, node) : in_memory(cuda, node, index);
}

static const char *values(const CudaWriter *cuda, const Node *step, const Index *index) {
    Text list = {.arena = cuda->arena};
    for (int i = 0; i < step->input_count; i++)
        text_printf(&list, "%s%s", i ? ", " : "", value(cuda, step->inputs[i], index));
    return text_string(&list);
}

static const char *position(const CudaWriter *cuda, const Node *step, const Index *index) {
    View view = view_dense(NULL, &step->shape, ROW_MAJOR);
    return cuda_offset(cuda, &view, step->shape.rank, index);
}

static const char *formula(CudaWriter *cuda, const Node *step, const Index *index) {
    const char *inputs = values(cuda, step, index);
    const char *suffix = step->dtype == DTYPE_INT64 ? "_long" : "";
    switch (step->op) {
    case OP_IOTA: return position(cuda, step, index);
    case OP_NORMALIZE: return FORMAT(cuda, "ew_standardize(%s)", inputs);
    case OP_DROPOUT:
        return FORMAT(cuda, "dropout(s, %d, %s, %s, %s)", step->attr.dropout.stream,
                      c_float(cuda->arena, step->attr.dropout.p), position(cuda, step, index),
                      inputs);
    default:
        if (node_may_divide_by_zero(step))
            code_line(&cuda->device, "if (!%s) checked(s, %d, 0, 0);",
                      value(cuda, step->inputs[1], index), cuda_place(cuda, step));
        return FORMAT(cuda, "ew_%s%s(%s)", ir_node_name(step), suffix, inputs);
    }
}

static void define(CudaWriter *cuda, const Node *step, const Index *index) {
    if (step->op == OP_TAKE)
        cuda_define_take(cuda, step, index);
    else if (node_slides(step))
        cuda_define_pool(cuda, step, index);
    else if (step == cuda->kernel->anchor)
        cuda_define_expert(cuda, step, index);
    else
        code_line(&cuda->device, "const %s %s = %s;", c_type(step), c_variable(cuda->arena, step),
                  formula(cuda, step, index));
}

static void store(CudaWriter *cuda, const Node *step, const Index *index, const char *guard) {
    if (buffer_of(cuda->low, step)->storage != STORAGE_NONE)
        code_line(&cuda->device, "%s%s = %s;", guard, in_memory(cuda, step, index),
                  c_variable(cuda->arena, step));
}

// Everything that has one value for each element of the domain.
static void write_elements(CudaWriter *cuda, const Index *index) {
    for (int s = 0; s < cuda->kernel->ops.count; s++) {
        const Node *step = cuda->kernel->ops.items[s];
        if (!is_variable(cuda, step) || kernel_op_is_per_row(cuda->kernel, step))
            continue;
        if (step->op == OP_ASSIGN) {
            code_line(&cuda->device, "%s = %s;", in_memory(cuda, step, index),
                      value(cuda, step->inputs[1], index));
        } else if (op_def(step->op)->kind == KIND_WRITE) {
            code_line(&cuda->device, "%s(s, %s);", ir_node_name(step), values(cuda, step, index));
        } else {
            define(cuda, step, index);
            store(cuda, step, index, "");
        }
    }
}

// Defines `node` and what it needs. A row is too long to keep, so each pass computes them again.
static void define_needed(CudaWriter *cuda, const Node *node, const Index *index,
                          NodeList *defined) {
    if (!is_variable(cuda, node) || kernel_op_is_per_row(cuda->kernel, node))
        return;
    for (int i = 0; i < defined->count; i++)
        if (defined->items[i] == node)
            return;
    for (int i = 0; i < node->input_count; i++)
        define_needed(cuda, node->inputs[i], index, defined);
    define(cuda, node, index);
    LIST_PUSH(cuda->arena, defined, (Node *)node);
}

static void start_reduction(CudaWriter *cuda, const Node *step) {
    code_line(&cuda->device, "%s %s = %s;", c_type(step), c_variable(cuda->arena, step),
              step->attr.reduce.kind == REDUCE_SUM ? "0" : "-INF");
}

static void fold(CudaWriter *cuda, const Node *step, const char *element) {
    const char *name = c_variable(cuda->arena, step);
    if (step->attr.reduce.kind == REDUCE_SUM)
        code_line(&cuda->device, "%s += %s;", name, element);
    else
        code_line(&cuda->device, "%s = fmaxf(%s, %s);", name, name, element);
}

static void write_row_kernel(CudaWriter *cuda, DimSet along) {
    const Kernel *kernel = cuda->kernel;
    int64_t length = dims_size(&kernel->domain, along), rows = shape_size(&kernel->domain) / length;
    int number = cuda_open(cuda, "rows", rows, true);
    Index row = {0};
    cuda_take_apart(cuda, "i", &kernel->domain, ~along, kernel->order, &row);
    Index element = row;
    element.at[__builtin_ctz(along)] = "j";
    for (int s = 0; s < kernel->ops.count; s++) {
        const Node *step = kernel->ops.items[s];
        const char *name = c_variable(cuda->arena, step);
        if (step->op == OP_REDUCE) {
            start_reduction(cuda, step);
            code_open(&cuda->device, "EACH_IN_ROW(j, %" PRId64 ")", length);
            define_needed(cuda, step->inputs[0], &element, &(NodeList){0});
            fold(cuda, step, value(cuda, step->inputs[0], &element));
            code_close(&cuda->device);
            code_line(&cuda->device, "%s = warp_%s(%s);", name, ir_node_name(step), name);
        } else if (kernel_op_is_per_row(cuda->kernel, step)) {
            define(cuda, step, &row);
        }
        if (kernel_op_is_per_row(cuda->kernel, step))
            store(cuda, step, &row, "if (LANE == 0) ");
    }
    code_open(&cuda->device, "EACH_IN_ROW(j, %" PRId64 ")", length);
    write_elements(cuda, &element);
    cuda_close(cuda);
    cuda_launch(cuda, number, rows * WARP, NULL);
}

// Each result is made in parts, which a second kernel adds up in a fixed order.
static void write_reduction(CudaWriter *cuda, const Node *step) {
    Code *code = &cuda->device;
    const Kernel *kernel = cuda->kernel;
    DimSet dims = step->attr.reduce.dims;
    int64_t results = shape_size(&step->shape), each = dims_size(&kernel->domain, dims);
    int64_t parts = ENOUGH_THREADS / results < MOST_PARTS ? ENOUGH_THREADS / results : MOST_PARTS;
    parts = parts < each / LEAST_PER_PART ? parts : each / LEAST_PER_PART;
    parts += !parts;
    const char *name = c_variable(cuda->arena, step);
    const char *partial = FORMAT(cuda, "WORK(%s, %" PRId64 ")[part * %" PRId64 " + result]",
                                 c_type(step), cuda_work(cuda, parts * results * 8), results);

    int first = cuda_open(cuda, ir_node_name(step), parts * results, false);
    bool parts_adjacent = dims & kernel_innermost(kernel); // so that neighbours read neighbours
    code_line(code, "const long %s = i / %" PRId64 ", %s = i %% %" PRId64 ";",
              parts_adjacent ? "result" : "part", parts_adjacent ? parts : results,
              parts_adjacent ? "part" : "result", parts_adjacent ? parts : results);
    Index index = {0};
    cuda_take_apart(cuda, "result", &kernel->domain, ~dims, kernel->order, &index);
    start_reduction(cuda, step);
    code_open(code, "for (long r = part; r < %" PRId64 "; r += %" PRId64 ")", each, parts);
    cuda_take_apart(cuda, "r", &kernel->domain, dims, kernel->order, &index);
    fold(cuda, step, in_memory(cuda, step->inputs[0], &index));
    code_close(code);
    code_line(code, "%s = %s;", partial, name);
    cuda_close(cuda);
    cuda_launch(cuda, first, parts * results, NULL);

    int second = cuda_open_over(cuda, "total", &step->shape, kernel->order, &index);
    start_reduction(cuda, step);
    code_open(code, "for (long part = 0, result = i; part < %" PRId64 "; part++)", parts);
    fold(cuda, step, partial);
    code_close(code);
    store(cuda, step, &index, "");
    cuda_close(cuda);
    cuda_launch(cuda, second, results, NULL);
}

void cuda_write_steps(CudaWriter *cuda) {
    const Kernel *kernel = cuda->kernel;
    for (int s = 0; s < kernel->ops.count; s++) {
        const Node *step = kernel->ops.items[s];
        if (step->op != OP_REDUCE)
            continue;
        if (kernel_reduces_rows(kernel, step))
            write_row_kernel(cuda, step->attr.reduce.dims);
        else
            write_reduction(cuda, step);
        return;
    }
    if (!is_variable(cuda, kernel->ops.items[kernel->ops.count - 1]))
        return;
    Index index;
    const char *job = ir_node_name(kernel->ops.items[kernel->ops.count - 1]);
    int number = cuda_open_over(cuda, job, &kernel->domain, kernel->order, &index);
    write_elements(cuda, &index);
    cuda_close(cuda);
    cuda_launch(cuda, number, shape_size(&kernel->domain), NULL);
}
