// Kernels, launches and addresses.
#include "codegen/cuda/writer.h"

#include <string.h>

void cuda_open(CudaWriter *cuda, int64_t count, bool per_warp) {
    function_start(&cuda->device);
    cuda->threads = per_warp ? count * WARP : count;
    // Division is several times as fast in 32 bits.
    code_open(&cuda->device.code, "%s(%s, i, %" PRId64 ")", per_warp ? "EACH_WARP" : "EACH_THREAD",
              count < INT32_MAX / 2 ? "unsigned" : "long", count);
}

Index cuda_open_over(CudaWriter *cuda, const Shape *shape, Order order) {
    Index index = {0};
    cuda_open(cuda, shape_size(shape), false);
    cuda_take_apart(cuda, "i", shape, FIRST_DIMS(shape->rank), order, &index);
    return index;
}

void cuda_launch(CudaWriter *cuda, const char *name) {
    FunctionCall call = function_finish(&cuda->device, &cuda->kernels, cuda->kernel, name);
    code_line(&cuda->host.code, "LAUNCH(%s, %" PRId64 "%s);", call.name, cuda->threads,
              call.arguments);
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
        code_line(&cuda->device.code, "const long %s = %s%s%s;", index->at[d], counter,
                  inside > 1 ? FORMAT(cuda, " / %" PRId64, inside) : "",
                  outermost ? "" : FORMAT(cuda, " %% %" PRId64, shape->dim[d]));
    }
}

const char *cuda_host_variable(CudaWriter *cuda, const char *type, const char *name) {
    return function_add(&cuda->host, (Variable){.name = name, .type = type});
}

// A launch takes the address of each argument.
const char *cuda_passed(CudaWriter *cuda, const char *host_variable) {
    const Variable *own = cuda->host.variables.items;
    while (own->mark != host_variable)
        own++;
    Variable parameter = {.key = host_variable,
                          .name = own->name,
                          .type = own->type,
                          .argument = FORMAT(cuda, "&%s", host_variable),
                          .is_result = own->is_result,
                          .order = (int)(own - cuda->host.variables.items)};
    return function_add(&cuda->device, parameter);
}

void cuda_open_loop(CudaWriter *cuda, const char *host_variable, int64_t total, int64_t chunk) {
    code_open(&cuda->host.code, "for (long %s = 0; %s < %" PRId64 "; %s += %" PRId64 ")",
              host_variable, host_variable, total, host_variable, chunk);
}

const char *cuda_work(CudaWriter *cuda, const char *type, const char *name, int64_t bytes) {
    const char *pointer = cuda_host_variable(cuda, FORMAT(cuda, "%s *", type), name);
    code_line(&cuda->host.code, "%s *%s = WORK(%s, %" PRId64 ");", type, pointer, type,
              cuda->work_used);
    cuda->work_used += round_up(bytes, 256);
    if (cuda->work_used > cuda->work_bytes)
        cuda->work_bytes = cuda->work_used;
    return pointer;
}

const char *cuda_offset(const CudaWriter *cuda, const View *view, int rank, const Index *index) {
    Text sum = {.arena = cuda->arena};
    for (int d = 0; d < rank; d++) {
        if (!index->at[d] || !view->stride[d])
            continue;
        text_printf(&sum, "%s%s", sum.length ? " + " : "", index->at[d]);
        if (view->stride[d] != 1)
            text_printf(&sum, " * %" PRId64, view->stride[d]);
    }
    return sum.length ? text_string(&sum) : "0";
}

const char *cuda_element(CudaWriter *cuda, const View *view, int rank, const Index *index) {
    const Node *node = view->buffer->node;
    if (view->buffer->storage == STORAGE_SCALAR)
        return FORMAT(cuda, "(%s)%s", c_type(node), c_scalar(cuda->arena, node));
    return FORMAT(cuda, "%s[%s]", cuda_passed(cuda, c_parameter(&cuda->host, view)),
                  cuda_offset(cuda, view, rank, index));
}

const char *cuda_at(CudaWriter *cuda, const Node *node, const Index *index) {
    return cuda_element(cuda, view_of(cuda->low, node), node->shape.rank, index);
}

int cuda_place(CudaWriter *cuda, const Node *node) {
    const char *place = c_place(cuda->arena, node);
    for (int i = 0; i < cuda->places.count; i++)
        if (strcmp(cuda->places.items[i], place) == 0)
            return i;
    LIST_PUSH(cuda->arena, &cuda->places, place);
    return cuda->places.count - 1;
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
