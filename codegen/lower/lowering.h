// The graph as kernels over buffers: the form that every target's writer reads.
//
// A kernel walks one shape, its domain. It has at most one anchor, an op with a primitive of its
// own (a matmul, a lookup), and then an epilogue of ops that go element by element: maps,
// reductions and in-place updates. A value that no other kernel reads never goes to memory. Where
// scatters fuse, a lookup's gradient can be in an epilogue too: it reads its inputs whole.
#pragma once

#include "base/rounding.h"
#include "codegen/lower/rules.h"

typedef enum {
    STORAGE_NONE,   // it exists only a tile at a time, inside its kernel
    STORAGE_SCALAR, // a constant in the code, or a field of the step's state
    STORAGE_STORED,
    STORAGE_INPUT,
    STORAGE_ARENA,
} Storage;

enum { NO_KERNEL = -1 };

struct Buffer {
    int id;           // its place in Lowering.buffers
    const Node *node; // whose dtype and elements it has
    Storage storage;
    int64_t elements;                            // with the padding
    int64_t row_length, row_padding, spare_rows; // if it has any Padding
    bool is_gradient;                            // of a parameter

    // Of a master weight: what products read. It lies in the same way, and is written with it.
    Buffer *narrow_copy;

    // Kernel numbers, or NO_KERNEL.
    int first_writer, last_writer;
    int last_reader;          // one past the last kernel, if it is read after the step
    int last_shifting_reader; // the last that reads other elements than those it is at
};

typedef struct {
    const Buffer *buffer;
    bool writes;
} Access;

struct Kernel {
    int number;
    NodeList ops;
    const Node *anchor; // ops[0], or NULL
    Shape domain;
    Order order;

    // An anchor works on matrices, whose rows and columns are these dimensions of the domain. In a
    // kernel without one, `cols` is set only if an op uses a reduction along whole rows.
    DimSet rows, cols;

    Phase phase;
    bool prepared; // it runs once, before the first step
    bool is_batch; // of small updates, each of its own shape, which walk their buffers end to end
    LIST(Access) accesses;
};

// What is decided about one node.
typedef struct {
    View view;
    int readers;        // with whoever reads it after the step
    DimSet rows, cols;  // of an anchor
    bool stores_result; // as its AnchorRule says
    bool prepared;      // it is the same at every step
    bool waits;         // a product that is made only when the scatter that follows it is
    Node *follows;      // of that scatter: the product, in whose epilogue it is
    Kernel *kernel;     // NULL unless it computes
} Lowered;

struct Lowering {
    Graph *graph;
    TargetRules rules;
    bool keep_gradients, lists_moments;
    DType narrow;        // as in PlanOptions
    LIST(Lowered) nodes; // by node id
    LIST(Buffer *) buffers;
    LIST(Kernel *) kernels; // the prepared ones come first
    int prepared_count;
};

// The passes, in order.

// Gives every node a view, and inserts a copy wherever no view will do.
void lower_layout(Lowering *low);

// Sets Lowered.prepared.
void lower_prepare(Lowering *low);

// Sets Lowered.waits and Lowered.follows.
void lower_tie(Lowering *low);

// Groups the nodes into kernels, and decides which buffers exist.
void lower_fuse(Lowering *low);

// Sets Node.narrowed and Buffer.narrow_copy, if there is a narrow dtype.
void lower_narrow(Lowering *low);

// Names and counts each kernel's profiling range.
void lower_ranges(const Lowering *low, Plan *plan);

// The most memory that is in use at once.
MemoryUse lower_memory(const Lowering *low);

// NULL if what has been decided so far is sound, else what is wrong with it.
const char *lowering_verify(const Lowering *low);

void lowering_print_views(Text *out, const Lowering *low);
void lowering_print_kernels(Text *out, const Lowering *low, const Plan *plan);

// Questions about nodes, buffers and kernels.

static inline Lowered *lowered(const Lowering *low, const Node *node) {
    return &low->nodes.items[node->id];
}

static inline const View *view_of(const Lowering *low, const Node *node) {
    return &lowered(low, node)->view;
}

static inline Buffer *buffer_of(const Lowering *low, const Node *node) {
    return view_of(low, node)->buffer;
}

// Such an op depends on each element's place in row-major order, however it lies. A kernel walks
// those places as it would one more operand.
static inline bool node_reads_positions(const Node *node) {
    return node->op == OP_IOTA || node->op == OP_DROPOUT || node->op == OP_RANDOM;
}

static inline View view_of_positions(const Node *node) {
    return view_dense(NULL, &node->shape, ROW_MAJOR);
}

// The node's view, broadcast to the kernel's domain.
static inline View view_in(const Lowering *low, const Kernel *kernel, const Node *node) {
    return view_broadcast(view_of(low, node), node->shape.rank, kernel->domain.rank);
}

// Its elements lie in memory in the narrow dtype.
static inline bool is_narrow(const Lowering *low, const Node *node) {
    return buffer_of(low, node)->node->narrowed != 0;
}

// The same elements as a product reads them.
static inline View view_of_factor(const Lowering *low, const Node *node) {
    View view = *view_of(low, node);
    view.buffer = view.buffer->narrow_copy ? view.buffer->narrow_copy : view.buffer;
    return view;
}

// It goes element by element, so it can be in another node's epilogue.
bool node_is_fusible(const Node *node);

// It has a primitive of its own.
bool node_is_anchor(const Node *node);

// It is a collective that runs in place, or the wait for one. Its kernel holds nothing else.
bool node_is_exchange(const Node *node);

// It divides integers by something that is only known when the step runs.
bool node_may_divide_by_zero(const Node *node);

// A product of constants, or an outer product with one, is in fp32 whatever the precision. That
// is how rotary embeddings get their angles, which a narrow type would get wrong by whole turns.
bool node_multiplies_in_fp32(const Node *node);

// The dimensions that count the rows of an op of the class "row".
int row_op_rank(const Node *node);

bool buffer_is_in_memory(const Buffer *buffer);
Count buffer_bytes(const Buffer *buffer);

// Pads a new buffer, and returns the view of its node.
View buffer_pad(Buffer *buffer, Order order, Padding padding);

// The last kernel that needs the buffer.
int buffer_last_use(const Buffer *buffer);

// The op has one element for each row of the domain, and not for each of its elements.
bool kernel_op_is_per_row(const Kernel *kernel, const Node *node);

// The kernel hands the node's value from op to op, and does not read it back from memory.
bool kernel_holds(const Lowering *low, const Kernel *kernel, const Node *node);

void kernel_list_accesses(Lowering *low, Kernel *kernel);

// NULL if the kernel does not touch the buffer.
const Access *kernel_access(const Kernel *kernel, const Buffer *buffer);
bool kernel_writes(const Kernel *kernel, const Buffer *buffer);

// Its main layer, and what it does for it: "linear", "linear.grad_weight"
const char *kernel_title(Arena *arena, const Kernel *kernel);

// "matmul + add + gelu"
const char *kernel_ops_text(Arena *arena, const Kernel *kernel);

// The dimension of the domain that lies innermost.
DimSet kernel_innermost(const Kernel *kernel);

// A reduction is complete within a tile, and so usable there, only if it runs along its rows.
bool kernel_reduces_rows(const Kernel *kernel, const Node *reduction);

// It is a reduction, and not such a one.
bool kernel_crosses_rows(const Kernel *kernel, const Node *node);
