// Kernels, launches and addresses.
#include "codegen/cuda/writer.h"

int cuda_open(CudaWriter *cuda, const char *job, int64_t count, bool per_warp) {
    const char *name = FORMAT(cuda, "g%d_%s", cuda->kernels.count, job);
    LIST_PUSH(cuda->arena, &cuda->kernels, name);
    c_write_heading(&cuda->device, cuda->kernel);
    code_open(&cuda->device, "KERNEL(%s)", name);
    // Division is several times as fast in 32 bits.
    code_open(&cuda->device, "%s(%s, i, %" PRId64 ")", per_warp ? "EACH_WARP" : "EACH_THREAD",
              count < INT32_MAX / 2 ? "unsigned" : "long", count);
    return cuda->kernels.count - 1;
}

void cuda_close(CudaWriter *cuda) {
    while (cuda->device.depth > 0)
        code_close(&cuda->device);
    text_put(cuda->device.out, "\n");
}

void cuda_launch(CudaWriter *cuda, int kernel, int64_t threads, const char *first) {
    code_line(&cuda->host, "gpu_launch(gpu, %d, %" PRId64 ", %s); // %s", kernel, threads,
              first ? first : "0, 0", cuda->kernels.items[kernel]);
}

void cuda_take_apart(CudaWriter *cuda, const char *counter, const Shape *shape, DimSet dims,
                     Order order, Index *index) {
    int64_t all = dims_size(shape, dims), inside = all;
    for (int i = 0; i < shape->rank; i++) {
        int d = order.dim[i];
        if (!(dims >> d & 1) || shape->dim[d] == 1)
            continue;
        bool outermost = inside == all;
        inside /= shape->dim[d];
        index->at[d] = FORMAT(cuda, "i%d", d);
        code_line(&cuda->device, "const long %s = %s%s%s;", index->at[d], counter,
                  inside > 1 ? FORMAT(cuda, " / %" PRId64, inside) : "",
                  outermost ? "" : FORMAT(cuda, " %% %" PRId64, shape->dim[d]));
    }
}

int cuda_open_over(CudaWriter *cuda, const char *job, const Shape *shape, Order order,
                   Index *index) {
    int kernel = cuda_open(cuda, job, shape_size(shape), false);
    *index = (Index){0};
    cuda_take_apart(cuda, "i", shape, FIRST_DIMS(shape->rank), order, index);
    return kernel;
}

const char *cuda_offset(const CudaWriter *cuda, const View *view, int rank, const Index *index) {
    Text sum = {.arena = cuda->arena};
    if (view->offset)
        text_printf(&sum, "%" PRId64, view->offset);
    for (int d = 0; d < rank; d++) {
        if (!index->at[d] || !view->stride[d])
            continue;
        text_printf(&sum, "%s%s", sum.length ? " + " : "", index->at[d]);
        if (view->stride[d] != 1)
            text_printf(&sum, " * %" PRId64, view->stride[d]);
    }
    return sum.length ? text_string(&sum) : "0";
}

const char *cuda_element(const CudaWriter *cuda, const View *view, int rank, const Index *index) {
    const Node *node = view->buffer->node;
    if (node->op == OP_CORRECTION)
        return FORMAT(cuda, "s.state->correction[%d]", node->attr.index);
    if (node->op == OP_CONSTANT)
        return FORMAT(cuda, "(%s)%s", c_type(node), c_constant(cuda->arena, node));
    return FORMAT(cuda, "%s(%s, %" PRId64 ")[%s]", c_region(view->buffer), c_type(node),
                  view->buffer->offset, cuda_offset(cuda, view, rank, index));
}

const char *cuda_at(const CudaWriter *cuda, const Node *node, const Index *index) {
    return cuda_element(cuda, &lowered(cuda->low, node)->view, node->shape.rank, index);
}

int64_t cuda_work(CudaWriter *cuda, int64_t bytes) {
    int64_t offset = cuda->work_used;
    cuda->work_used += round_up(bytes, 256);
    if (cuda->work_used > cuda->work_bytes)
        cuda->work_bytes = cuda->work_used;
    return offset;
}

int cuda_place(CudaWriter *cuda, const Node *node) {
    LIST_PUSH(cuda->arena, &cuda->places, c_place(cuda->arena, node));
    return cuda->places.count;
}

int64_t cuda_chunk(int64_t total, int64_t limit) {
    if (total <= limit)
        return total;
    int64_t best = 1;
    for (int64_t low = 1; low <= limit && low <= total / low; low++) {
        if (total % low)
            continue;
        if (total / low <= limit)
            return total / low;
        best = low;
    }
    return best;
}
