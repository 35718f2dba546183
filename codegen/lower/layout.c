// Chooses where every tensor's elements lie. Decisions travel forwards, and follow the hints.
#include "codegen/lower/lowering.h"

#include "ir/ops/op.h"

static Buffer *new_buffer(Lowering *low, const Node *node, Storage storage) {
    Buffer *buffer = ARENA_NEW(low->graph->arena, Buffer, 1);
    *buffer = (Buffer){.id = low->buffers.count,
                       .node = node,
                       .storage = storage,
                       .elements = shape_size(&node->shape),
                       .first_writer = NO_KERNEL,
                       .last_writer = NO_KERNEL,
                       .last_reader = NO_KERNEL,
                       .last_shifting_reader = NO_KERNEL};
    LIST_PUSH(low->graph->arena, &low->buffers, buffer);
    return buffer;
}

static View new_view(Lowering *low, const Node *node, Storage storage, Order order) {
    return view_dense(new_buffer(low, node, storage), &node->shape, order);
}

static View padded_view(Lowering *low, const Node *node, Storage storage, Order order,
                        Padding padding) {
    return buffer_pad(new_buffer(low, node, storage), order, padding);
}

// Appends a copy of x, on behalf of `reader`. Its view is the caller's to set.
static Node *add_copy(Lowering *low, Node *x, const Node *reader) {
    Graph *graph = low->graph;
    graph->origin = reader->origin;
    graph->phase = reader->phase;
    Node *copy = IR_EW(graph, copy, x);
    copy->cost = op_def(copy->op)->cost(copy);
    LIST_PUSH(graph->arena, &low->nodes, (Lowered){0});
    return copy;
}

void layout_copy_input(Lowering *low, Node *node, int input, Order order) {
    Node *copy = node->inputs[input] = add_copy(low, node->inputs[input], node);
    Padding padding = {.columns = low->rules.pads && node->op == OP_MATMUL};
    lowered(low, copy)->view = padded_view(low, copy, STORAGE_NONE, order, padding);
}

static View reshape_view(Lowering *low, Node *node) {
    const Shape *from = &node->inputs[0]->shape;
    View view, given = lowered(low, node->inputs[0])->view;
    if (view_reshape(&given, from, &node->shape, &view))
        return view;
    layout_copy_input(low, node, 0, view_order_for_reshape(&given, from, &node->shape));
    view_reshape(&lowered(low, node->inputs[0])->view, from, &node->shape, &view);
    return view;
}

static View slice_view(View view, const Shape *shape, int dim, int64_t start) {
    view.offset += start * view.stride[dim];
    if (shape->dim[dim] == 1)
        view.stride[dim] = 0;
    return view;
}

// A node whose elements are a run of those of a flat tensor.
static View piece_view(View flat, int64_t offset, const Node *node, Order order) {
    View view = view_dense(flat.buffer, &node->shape, order);
    view.offset = flat.offset + offset;
    return view;
}

static Order order_of(const Lowering *low, const Node *parameter) {
    return parameter ? view_order(view_of(low, parameter), &parameter->shape) : ROW_MAJOR;
}

static View derive_view(Lowering *low, Node *node) {
    const Node *x = node->inputs[0];
    View given = lowered(low, x)->view, view = given;
    switch (node->op) {
    case OP_RESHAPE: return reshape_view(low, node);
    case OP_UNPACK:
        return piece_view(given, node->attr.unpack.offset, node,
                          order_of(low, node->attr.unpack.parameter));
    case OP_EXPAND: return view_broadcast(&given, x->shape.rank, node->shape.rank);
    case OP_SLICE:
        view = slice_view(given, &node->shape, node->attr.slice.dim, node->attr.slice.start);
        view.stride[node->attr.slice.dim] *= node->attr.slice.step;
        return view;
    case OP_PERMUTE:
        for (int d = 0; d < node->shape.rank; d++)
            view.stride[d] = given.stride[node->attr.order[d]];
        return view;
    default: return view;
    }
}

// A result lies as an input that is as large does, so that both are walked in order: one that lies
// as the result's readers would like, or else the first.
static Order follow_inputs(const Lowering *low, const Node *node, Hint hint) {
    Order order = hint.given ? hint.order : ROW_MAJOR;
    bool follows = false;
    for (int i = 0; i < node->input_count; i++) {
        const Node *x = node->inputs[i];
        const View *view = &lowered(low, x)->view;
        bool as_large = node->op == OP_REDUCE || shape_equal(&x->shape, &node->shape);
        if (node->op == OP_CONCAT)
            as_large = x->shape.dim[node->attr.dim] > 1;
        if (!as_large || !view_is_full(view, &x->shape))
            continue;
        if (hint.given && view_merges(view, &x->shape, FIRST_DIMS(x->shape.rank), hint.order))
            return view_order(view, &x->shape);
        if (!follows)
            order = view_order(view, &x->shape);
        follows = true;
    }
    return order;
}

// Each piece is copied to its place by an op of its own, which can fuse with what makes it.
static View concat_view(Lowering *low, Node *node, Hint hint) {
    View view = node->home ? *view_of(low, node->home)
                           : new_view(low, node, STORAGE_ARENA, follow_inputs(low, node, hint));
    int64_t start = 0;
    for (int i = 0; i < node->input_count; i++) {
        if (node->inputs[i]->root != node->home) { // else it is there already
            Node *copy = node->inputs[i] = add_copy(low, node->inputs[i], node);
            lowered(low, copy)->view = slice_view(view, &copy->shape, node->attr.dim, start);
        }
        start += node->inputs[i]->shape.dim[node->attr.dim];
    }
    return view;
}

// Each gradient lies as its parameter does.
static View pack_view(Lowering *low, Node *node) {
    View flat = new_view(low, node, STORAGE_ARENA, ROW_MAJOR);
    for (int64_t i = 0, offset = 0; i < node->input_count; i++) {
        Node *copy = node->inputs[i] = add_copy(low, node->inputs[i], node);
        lowered(low, copy)->view =
            piece_view(flat, offset, copy, order_of(low, node->attr.parameters[i]));
        offset += shape_size(&copy->shape);
    }
    return flat;
}

// The result is where the input is, or in the bucket around it.
static View exchange_view(Lowering *low, Node *node) {
    const Collective *how = &node->attr.collective;
    if (!how->overlaps)
        layout_copy_input(low, node, 0, ROW_MAJOR);
    View view = *view_of(low, node->inputs[0]);
    if (node->op == OP_COLLECTIVE && how->partition)
        view.offset = how->kind == COLLECTIVE_ALL_GATHER ? 0 : how->partition->start;
    return view;
}

static View source_view(Lowering *low, const Node *node, Hint hint) {
    if (node->op != OP_LEAF)
        return new_view(low, node, STORAGE_SCALAR, ROW_MAJOR);
    const Leaf *leaf = node->attr.leaf;
    Order order = hint.given ? hint.order : ROW_MAJOR;
    if (leaf->partition && leaf->kind != LEAF_MOMENT)
        return piece_view(*view_of(low, leaf->partition->flat), leaf->offset, node, order);
    return padded_view(low, node, leaf->kind == LEAF_INPUT ? STORAGE_INPUT : STORAGE_STORED, order,
                       (Padding){hint.is_factor, hint.is_factor});
}

// The ops that a product applies to its padded result are padded too.
static View map_view(Lowering *low, const Node *node, Hint hint) {
    const Node *x = node->input_count ? node->inputs[0] : NULL;
    bool follows = x && buffer_of(low, x)->row_padding && node_class(x) > CLASS_CONCAT &&
                   shape_equal(&x->shape, &node->shape);
    Padding padding = {.columns = node_class(node) == CLASS_MAP && (hint.is_factor || follows)};
    return padded_view(low, node, STORAGE_NONE, follow_inputs(low, node, hint), padding);
}

static View result_view(Lowering *low, const Node *node) {
    const LayoutRule *rule = low->rules.anchor(node->inputs[0]->op).layout;
    return new_view(low, node, STORAGE_ARENA,
                    rule->further_order ? rule->further_order(node) : ROW_MAJOR);
}

// A moment lies exactly as its parameter does.
static View write_view(Lowering *low, const Node *node) {
    View target = lowered(low, node->inputs[0])->view;
    const Buffer *own = target.buffer;
    for (int i = 2; i < node->input_count; i++) {
        View *moment = &lowered(low, node->inputs[i])->view;
        if (own->row_padding || own->spare_rows)
            moment->buffer->elements = own->elements;
        target.buffer = moment->buffer;
        target.offset = 0;
        *moment = target;
    }
    return lowered(low, node->inputs[0])->view;
}

static Lowered lay_out_anchor(Lowering *low, Node *node, Hint hint) {
    if (node_is_exchange(node))
        return (Lowered){.view = exchange_view(low, node), .stores_result = true};
    AnchorRule rule = low->rules.anchor(node->op);
    AnchorLayout layout = rule.layout->lay_out(low, node, hint);
    Storage storage = rule.stores_result ? STORAGE_ARENA : STORAGE_NONE;
    return (Lowered){.view = padded_view(low, node, storage, layout.order, layout.padding),
                     .rows = layout.rows,
                     .cols = layout.cols,
                     .stores_result = rule.stores_result};
}

static Lowered lay_out(Lowering *low, Node *node, Hint hint) {
    switch (node_class(node)) {
    case CLASS_SOURCE: return (Lowered){.view = source_view(low, node, hint)};
    case CLASS_VIEW: return (Lowered){.view = derive_view(low, node)};
    case CLASS_CONCAT:
        return (Lowered){.view = node->op == OP_PACK ? pack_view(low, node)
                                                     : concat_view(low, node, hint)};
    case CLASS_RESULT: return (Lowered){.view = result_view(low, node)};
    case CLASS_WRITE: return (Lowered){.view = write_view(low, node)};
    case CLASS_MAP:
    case CLASS_REDUCE: return (Lowered){.view = map_view(low, node, hint)};
    default: return lay_out_anchor(low, node, hint);
    }
}

// A result is read after the step, when a parameter that it is a view of has already changed.
// So results that are sources get a copy, which this appends.
static Node *own_copy(Graph *graph, Node *result) {
    if (node_class(result->root) != CLASS_SOURCE)
        return result;
    graph->origin = result->origin;
    graph->phase = result->phase;
    return IR_EW(graph, copy, result);
}

static void copy_results(Graph *graph, bool keep_gradients) {
    for (int i = 0; i < graph->outputs.count; i++)
        graph->outputs.items[i].node = own_copy(graph, graph->outputs.items[i].node);
    if (graph->loss)
        graph->loss = own_copy(graph, graph->loss);
    for (int i = 0; keep_gradients && i < graph->leaves.count; i++) {
        Leaf *leaf = graph->leaves.items[i]->attr.leaf;
        if (leaf->gradient)
            leaf->gradient = own_copy(graph, leaf->gradient);
    }
}

// A reshape on the way from the source may have taken a copy already.
static Node *without_second_copy(const Lowering *low, Node *copy) {
    if (node_class(buffer_of(low, copy->inputs[0])->node) != CLASS_SOURCE) {
        copy->op = OP_RESHAPE;
        copy->root = copy->inputs[0]->root;
    }
    return copy;
}

static void add_laid_out(Lowering *low, Node *node, Hint hint) {
    for (int k = 0; k < node->input_count; k++)
        while (node->inputs[k]->op == OP_DETACH)
            node->inputs[k] = node->inputs[k]->inputs[0];
    Lowered value = lay_out(low, node, hint);
    graph_append(low->graph, node);
    LIST_PUSH(low->graph->arena, &low->nodes, value);
}

static void count_readers(Lowering *low) {
    const Graph *graph = low->graph;
    for (int i = 0; i < graph->nodes.count; i++)
        for (int k = 0; k < graph->nodes.items[i]->input_count; k++)
            lowered(low, graph->nodes.items[i]->inputs[k])->readers++;
    for (int i = 0; i < graph->outputs.count; i++)
        lowered(low, graph->outputs.items[i].node)->readers++;
    if (graph->loss)
        lowered(low, graph->loss)->readers++;
}

void lower_layout(Lowering *low) {
    Graph *graph = low->graph;
    int count = graph->nodes.count, first_write = 0;
    while (first_write < count && node_class(graph->nodes.items[first_write]) != CLASS_WRITE)
        first_write++;
    copy_results(graph, low->keep_gradients);
    Hint *hints = layout_collect_hints(low);
    NodeList old = graph->nodes;
    graph->nodes = (NodeList){0};
    for (int i = 0; i < first_write; i++)
        add_laid_out(low, old.items[i], hints[i]);
    for (int i = count; i < old.count; i++)
        add_laid_out(low, without_second_copy(low, old.items[i]), hints[i]);
    for (int i = first_write; i < count; i++)
        add_laid_out(low, old.items[i], hints[i]);
    count_readers(low);
}
