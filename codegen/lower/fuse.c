// Groups nodes into kernels. Nodes are taken in order, and each joins the kernel that makes its
// last input if it can. Its other inputs are ready by then, so no cycle can arise.
#include <string.h>

#include "codegen/lower/lowering.h"

enum { MAX_OPS = 48, SMALL_UPDATE = 1 << 14 };

static bool is_write(const Node *node) {
    return node_class(node) == CLASS_WRITE;
}

// The shape that an op walks: a reduction walks its input.
static const Node *walked(const Node *node) {
    return node->op == OP_REDUCE ? node->inputs[0] : node;
}

static bool walks_as_matrix(const Kernel *kernel, View view) {
    return !kernel->anchor || (view_merges(&view, &kernel->domain, kernel->rows, kernel->order) &&
                               view_merges(&view, &kernel->domain, kernel->cols, kernel->order));
}

static bool fits_matrix(const Lowering *low, const Kernel *kernel, const Node *node) {
    return walks_as_matrix(kernel, view_in(low, kernel, node));
}

// An op walks the kernel's domain, or has one element for each of its rows.
static bool fits_domain(const Lowering *low, const Kernel *kernel, const Node *node) {
    if (shape_equal(&walked(node)->shape, &kernel->domain))
        return true;
    for (int i = 0; node->op == OP_ELEMENTWISE && i < node->input_count; i++) {
        const Node *x = node->inputs[i];
        if (lowered(low, x)->kernel == kernel && shape_equal(&x->shape, &node->shape))
            return true;
    }
    return false;
}

// A value that is made again belongs in the kernel of its one reader, wherever that turns out to
// be.
static bool waits_for_reader(const Lowering *low, const Node *node) {
    const Lowered *value = lowered(low, node);
    return node->remade && !value->prepared && !value->kernel && low->rules.fusion.epilogues;
}

static bool can_join(const Lowering *low, const Kernel *kernel, const Node *node);

static bool can_read(const Lowering *low, const Kernel *kernel, const Node *x) {
    if (waits_for_reader(low, x))
        return can_join(low, kernel, x);
    if (lowered(low, x)->kernel == kernel) {
        if (x->op == OP_REDUCE && !kernel_reduces_rows(kernel, x))
            return false;
    } else if (buffer_of(low, x)->last_writer >= kernel->number) {
        return false;
    }
    return fits_matrix(low, kernel, x);
}

// Work along rows is better off in a kernel that has them whole, where all its passes can fuse.
static bool wants_whole_rows(const Kernel *kernel, const Node *node) {
    DimSet dims = node->op == OP_REDUCE      ? node->attr.reduce.dims
                  : node->op == OP_NORMALIZE ? node->attr.norm.dims
                                             : 0;
    return kernel->anchor && dims && dims == kernel->cols;
}

static bool can_overwrite(const Kernel *kernel, const Buffer *target) {
    return target->last_reader <= kernel->number && target->last_shifting_reader < kernel->number;
}

static bool may_share_kernel(const Lowering *low, const Kernel *kernel, const Node *node) {
    const Fusion *fusion = &low->rules.fusion;
    if (node_is_exchange(kernel->ops.items[0]))
        return false;
    if (!fusion->reductions &&
        (kernel_crosses_rows(kernel, node) || kernel_crosses_rows(kernel, kernel->ops.items[0])))
        return false;
    if (kernel->is_batch || (low->rules.admits && !low->rules.admits(low, kernel, node)))
        return false;
    if (node->op == OP_ASSIGN) // only says where a value goes, so it is no pass of its own
        return kernel->phase == node->phase;
    if (!fusion->epilogues || node->unfused || kernel->ops.items[0]->unfused)
        return false;
    return kernel->phase == node->phase ||
           (fusion->updates && is_write(node) && kernel->phase == PHASE_BACKWARD);
}

static bool can_join(const Lowering *low, const Kernel *kernel, const Node *node) {
    if (kernel->prepared != lowered(low, node)->prepared || kernel->ops.count >= MAX_OPS ||
        !may_share_kernel(low, kernel, node) || !fits_domain(low, kernel, node) ||
        !fits_matrix(low, kernel, node) || wants_whole_rows(kernel, node))
        return false;
    if (node_reads_positions(node) && !walks_as_matrix(kernel, view_of_positions(node)))
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (!can_read(low, kernel, node->inputs[i]))
            return false;
    return !is_write(node) || can_overwrite(kernel, buffer_of(low, node));
}

// The ops of one layer keep together even when one does not read another.
static Kernel *find_kernel(const Lowering *low, const Node *node) {
    if (!node_is_fusible(node) || !low->kernels.count)
        return NULL;
    Kernel *last = low->kernels.items[low->kernels.count - 1];
    if (last->ops.items[0]->origin == node->origin && !is_write(node) && can_join(low, last, node))
        return last;
    int ready = NO_KERNEL;
    for (int i = 0; i < node->input_count; i++)
        if (buffer_of(low, node->inputs[i])->last_writer > ready)
            ready = buffer_of(low, node->inputs[i])->last_writer;
    if (ready != NO_KERNEL && can_join(low, low->kernels.items[ready], node))
        return low->kernels.items[ready];
    return NULL;
}

static Kernel *new_kernel(Lowering *low, const Node *node) {
    const Lowered *value = lowered(low, node);
    Kernel *kernel = ARENA_NEW(low->graph->arena, Kernel, 1);
    *kernel = (Kernel){.number = low->kernels.count,
                       .anchor = node_is_fusible(node) ? NULL : node,
                       .domain = walked(node)->shape,
                       .order = view_order(&lowered(low, walked(node))->view, &walked(node)->shape),
                       .rows = value->rows,
                       .cols = value->cols,
                       .phase = node->phase,
                       .prepared = value->prepared};
    LIST_PUSH(low->graph->arena, &low->kernels, kernel);
    return kernel;
}

static bool is_small_update(const Lowering *low, const Node *node) {
    if (!low->rules.fusion.small_updates || !is_write(node) || node->op == OP_ASSIGN)
        return false;
    const View *parameter = view_of(low, node), *gradient = view_of(low, node->inputs[1]);
    return parameter->buffer->elements <= SMALL_UPDATE && !parameter->buffer->row_padding &&
           gradient->buffer->storage != STORAGE_SCALAR &&
           memcmp(parameter->stride, gradient->stride, sizeof gradient->stride) == 0;
}

// Updates come last, so the batches are among the last kernels.
static Kernel *find_batch(Lowering *low, const Node *update) {
    for (int k = low->kernels.count - 1; k > buffer_of(low, update->inputs[1])->last_writer; k--) {
        Kernel *kernel = low->kernels.items[k];
        if (kernel->is_batch && kernel->ops.count < MAX_OPS &&
            can_overwrite(kernel, buffer_of(low, update)))
            return kernel;
        if (kernel->is_batch || kernel->phase != update->phase)
            break;
    }
    Kernel *batch = new_kernel(low, update);
    batch->is_batch = true;
    return batch;
}

static void raise_to(int *number, int least) {
    if (*number < least)
        *number = least;
}

static void needs_memory(Buffer *buffer) {
    if (buffer->storage == STORAGE_NONE)
        buffer->storage = STORAGE_ARENA;
}

static void note_read(Lowering *low, Kernel *kernel, const Node *reader, const Node *x) {
    Buffer *buffer = buffer_of(low, x);
    raise_to(&buffer->last_reader, kernel->number);
    if (lowered(low, x)->kernel == kernel) {
        if (x->op == OP_REDUCE)
            kernel->cols = kernel_innermost(kernel);
        return;
    }
    needs_memory(buffer);
    if (!node_is_fusible(reader) || x != buffer->node || !shape_equal(&x->shape, &kernel->domain))
        raise_to(&buffer->last_shifting_reader, kernel->number);
}

static void note_write(Buffer *buffer, const Kernel *kernel) {
    raise_to(&buffer->last_writer, kernel->number);
    if (buffer->first_writer == NO_KERNEL || buffer->first_writer > kernel->number)
        buffer->first_writer = kernel->number;
}

static void pass_result_on(Lowering *low, const Node *anchor) {
    lowered(low, anchor)->stores_result = false;
    if (lowered(low, anchor)->readers == 1)
        buffer_of(low, anchor)->storage = STORAGE_NONE;
}

static void add_op(Lowering *low, Kernel *kernel, Node *node) {
    if (kernel->anchor && kernel->ops.count == 1 &&
        low->rules.anchor(kernel->anchor->op).applies_epilogue)
        pass_result_on(low, kernel->anchor);
    for (int i = 0; i < node->input_count; i++) {
        if (waits_for_reader(low, node->inputs[i]))
            add_op(low, kernel, node->inputs[i]);
        note_read(low, kernel, node, node->inputs[i]);
    }
    LIST_PUSH(low->graph->arena, &kernel->ops, node);
    lowered(low, node)->kernel = kernel;
    for (const Node *result = node; result; result = result->next_result)
        note_write(buffer_of(low, result), kernel);
    if (kernel_crosses_rows(kernel, node))
        needs_memory(buffer_of(low, node));
}

static void place_all(Lowering *low, bool prepared) {
    for (int i = 0; i < low->graph->nodes.count; i++) {
        Node *node = low->graph->nodes.items[i];
        const Lowered *value = lowered(low, node);
        if (!(node_is_fusible(node) || node_is_anchor(node)) || value->prepared != prepared ||
            value->waits || waits_for_reader(low, node))
            continue;
        Kernel *kernel = find_kernel(low, node);
        if (!kernel && is_small_update(low, node))
            kernel = find_batch(low, node);
        if (value->follows) {
            kernel = new_kernel(low, value->follows);
            add_op(low, kernel, value->follows);
        }
        add_op(low, kernel ? kernel : new_kernel(low, node), node);
    }
}

static void keep_result(Lowering *low, const Node *result) {
    Buffer *buffer = buffer_of(low, result);
    needs_memory(buffer);
    buffer->last_reader = low->kernels.count;
}

static void keep_results(Lowering *low) {
    const Graph *graph = low->graph;
    for (int i = 0; i < graph->outputs.count; i++)
        keep_result(low, graph->outputs.items[i].node);
    if (graph->loss)
        keep_result(low, graph->loss);
    for (int i = 0; i < graph->leaves.count; i++) {
        const Node *gradient = graph->leaves.items[i]->attr.leaf->gradient;
        if (gradient)
            buffer_of(low, gradient)->is_gradient = true;
        if (gradient && low->keep_gradients)
            keep_result(low, gradient);
    }
}

static void store_prepared(Lowering *low) {
    for (int i = 0; i < low->buffers.count; i++) {
        Buffer *buffer = low->buffers.items[i];
        if (buffer->storage == STORAGE_ARENA && buffer->last_writer < low->prepared_count &&
            buffer_last_use(buffer) >= low->prepared_count)
            buffer->storage = STORAGE_STORED;
    }
}

void lower_fuse(Lowering *low) {
    place_all(low, true);
    low->prepared_count = low->kernels.count;
    place_all(low, false);
    keep_results(low);
    store_prepared(low);
    for (int i = 0; i < low->kernels.count; i++)
        kernel_list_accesses(low, low->kernels.items[i]);
}
