// The graph as kernels over buffers: the form that every target's writer reads.
//
// A kernel walks one shape, its domain. It has at most one anchor, an op with a primitive of its
// own (a matmul, a lookup), and then steps that follow it element by element: elementwise ops,
// reductions and in-place updates. A value that no other kernel reads never goes to memory. On the
// CPU, a lookup's gradient can also be a step: it reads its inputs whole, as an anchor does.
#ifndef STEPC_LOWERING_H
#define STEPC_LOWERING_H

#include "codegen/lower/view.h"
#include "codegen/plan.h"

typedef enum {
    STORAGE_NONE,   // it exists only a tile at a time, inside its kernel
    STORAGE_SCALAR, // a constant in the code, or a field of the step's state
    STORAGE_STORED,
    STORAGE_INPUT,
    STORAGE_ARENA,
} Storage;

struct Buffer {
    const Node *node; // whose dtype and elements it has
    Storage storage;
    int64_t elements;
    bool is_gradient; // of a parameter
    bool is_partial;  // a writer's own: copies of a reduction's result, for each thread or chunk

    // Kernel numbers, or -1 for none.
    int first_writer, last_writer;
    int last_reader;          // one past the last kernel, if it is read after the step
    int last_shifting_reader; // the last that reads other elements than those it is at

    int64_t offset; // in bytes, within its storage; set by the writer
};

typedef struct {
    Buffer *buffer;
    bool writes;
} Access;

typedef struct {
    int number;
    NodeList ops;
    const Node *anchor; // steps[0], or NULL
    Shape domain;
    Order order;

    // An anchor works on matrices, whose rows and columns are these dimensions of the domain. In a
    // kernel without one, `cols` is set only if a step uses a reduction along whole rows.
    DimSet rows, cols;

    Phase phase;
    bool prepared; // it runs once, before the first step
    LIST(Access) accesses;
} Kernel;

// What is decided about one node.
typedef struct {
    View view;
    DimSet rows, cols; // of an anchor
    bool prepared;     // it is the same at every step
    bool waits;        // a product that is made only when the scatter that follows it is
    Node *follows;     // of that scatter: the product, whose kernel it is a step of
    Kernel *kernel;    // NULL for sources and views
} Lowered;

struct TargetRules {
    bool for_cuda;
};

typedef struct Lowering {
    Graph *graph;
    struct {
        bool for_cuda, no_fuse, keep_gradients;
    } options;
    LIST(Lowered) nodes; // by node id
    LIST(Buffer *) buffers;
    LIST(Kernel *) kernels; // the prepared ones come first
    int prepared_count;
} Lowering;

static inline Lowered *lowered(const Lowering *low, const Node *node) {
    return &low->nodes.items[node->id];
}

static inline Buffer *buffer_of(const Lowering *low, const Node *node) {
    return lowered(low, node)->view.buffer;
}

// The node's view, broadcast to the kernel's domain.
static inline View view_in(const Lowering *low, const Kernel *kernel, const Node *node) {
    return view_broadcast(&lowered(low, node)->view, node->shape.rank, kernel->domain.rank);
}

// It is computed or updated element by element, so it can follow in another node's kernel.
bool node_is_step(const Node *node);

// It is a convolution or a pool, or a gradient of one.
bool node_slides(const Node *node);

// It is attention or its gradient.
bool node_attends(const Node *node);

// NULL if it has none.
const Node *attention_bias(const Node *node);

// It divides integers by something that is only known when the step runs.
bool node_may_divide_by_zero(const Node *node);

// The step has one element for each row of the domain, and not for each of its elements.
static inline bool kernel_op_is_per_row(const Kernel *kernel, const Node *step) {
    return !shape_equal(&step->shape, &kernel->domain);
}

// "matmul + add + gelu"
const char *kernel_ops_text(Arena *arena, const Kernel *kernel);

// The dimension of the domain that lies innermost.
DimSet kernel_innermost(const Kernel *kernel);

// A reduction is complete within a tile, and so usable there, only if it runs along its rows.
bool kernel_reduces_rows(const Kernel *kernel, const Node *reduction);

// Gives every node a view, and inserts a copy wherever no view will do.
void lower_layout(Lowering *low);

// Sets Lowered.prepared.
void lower_prepare(Lowering *low);

// Sets Lowered.waits and Lowered.follows.
void lower_tie(Lowering *low);

// Groups the nodes into kernels, and decides which buffers exist.
void lower_fuse(Lowering *low);

// Names and counts each kernel's profiling range.
void lower_ranges(const Lowering *low, Plan *plan);

// The most memory that is in use at once.
MemoryUse lower_memory(const Lowering *low);

Count buffer_bytes(const Buffer *buffer);

// The last kernel that needs the buffer.
int buffer_last_use(const Buffer *buffer);

void lowering_print_views(Text *out, const Lowering *low);
void lowering_print_kernels(Text *out, const Lowering *low, const Plan *plan);

#endif
