// The CPU's schedule: how each kernel of a plan is cut up and shared among the threads. It goes by
// shapes and by classes of ops, and never by a count of FLOPs, which is a matter of convention.
//
// A kernel's domain is cut into jobs, which the threads share out in equal runs, or, if it is
// large, in chunks that they can steal from each other. A job is a block of rows and columns at one
// place in the outer dimensions. Its anchor computes the whole block, which fits in L2. The
// epilogue then takes it a strip of rows at a time, which fits in L1. Where that would give too
// few jobs, the anchor's sum is split too.
#pragma once

#include "codegen/cpu/cpu.h"
#include "codegen/lower/place.h"

enum {
    LINE_ELEMENTS = 16,
    CHUNKS_PER_THREAD = 16,
    SOLO_WORK = 12000,     // about what a barrier and the moving of data between cores cost
    MOST_COPIED = 1 << 18, // elements of partial sums for each thread, which `count` leaves out
};

// Dimensions of the domain that one stride walks in every operand.
typedef struct {
    DimSet dims;
    int inner; // the one whose stride that is; -1 if the size is 1
    int64_t size, block;
    bool serial; // a reduction runs along it, so one thread takes all its blocks in turn
} TileAxis;

// Where an op's result goes.
typedef struct {
    int64_t scratch; // if it is made in a tile: that one's offset in the thread's scratch memory
    const Buffer *partial; // if threads share a reduction: the copies of its result
    const Buffer *carry; // if a sum is long: what rounding has left out of its result, or of those
} OpPlace;

typedef struct Tiling {
    const Kernel *kernel;
    Op made_as;                  // the op whose primitive makes the anchor
    TileAxis axes[MAX_RANK + 2]; // the outer ones, then the rows, then the columns
    int axis_count;
    int64_t strip;       // rows
    int64_t width;       // of a strip: the block's, unless a product is made in pieces
    int64_t depth;       // of the K-panels of such a product; else 0
    int64_t tile_row;    // the stride of a strip in scratch memory
    int64_t block_row;   // and of the anchor's whole block; 0 if it only ever holds a strip
    bool solo;           // too small to share: thread 0 runs it
    int chunks;          // runs of jobs that any thread may take; 0 if each keeps to its own
    bool in_a_row;       // each job is one piece of such a product, and the next job the next
    bool holds_left;     // and they share a packed left operand
    NodeList prefetched; // their tiles are fetched while the anchor runs
    bool barrier;        // before it
    OpPlace *places;     // by op
    int64_t widened;     // where the strips of an op's narrow inputs go, one after another
    int64_t scratch_bytes;

    // If the anchor's sum is split: the jobs that make its parts, whose first axis counts those.
    // The kernel's own jobs then add them up for the epilogue.
    const struct Tiling *parts;
    bool is_part;

    // If attention is cut by its work: the query at which each job starts, counted through all the
    // heads, and then the end. Each thread's run has `run_jobs`, and only a run starts in a head.
    const int64_t *starts;
    int runs, run_jobs;

    int64_t copied; // the elements of the anchor's partial sums, in either case
    const Buffer *copies;
} Tiling;

typedef struct {
    Arena *arena;
    const Lowering *low;
    CpuTarget target;
    Tiling *tilings; // by kernel number
    Placement placement;
    int64_t scratch_bytes;
    Count counted_bytes; // of the whole step
} CpuSchedule;

static inline const TileAxis *row_axis(const Tiling *tiling) {
    return &tiling->axes[tiling->axis_count - 2];
}

static inline const TileAxis *col_axis(const Tiling *tiling) {
    return &tiling->axes[tiling->axis_count - 1];
}

static inline int64_t axis_stride(const TileAxis *axis, const View *view) {
    return axis->inner < 0 ? 0 : view->stride[axis->inner];
}

static inline int64_t axis_blocks(const TileAxis *axis) {
    return divide_up(axis->size, axis->block);
}

static inline int tiling_threads(const CpuSchedule *cpu, const Tiling *tiling) {
    return tiling->solo ? 1 : cpu->target.threads;
}

// Of a shared reduction's result. A chunk has its own, so that it does not matter who takes it.
static inline int tiling_copies(const CpuSchedule *cpu, const Tiling *tiling) {
    return tiling->chunks ? tiling->chunks : cpu->target.threads;
}

// An op's result is made in a tile if it has no buffer, or must be rounded on the way to one.
static inline bool is_made_in_tile(const Lowering *low, const Node *op) {
    return buffer_of(low, op)->storage == STORAGE_NONE || is_narrow(low, op);
}

static inline bool has_epilogue(const Lowering *low, const Kernel *kernel) {
    return kernel->ops.count > 1 || (kernel->anchor && is_narrow(low, kernel->anchor));
}

static inline int64_t strip_bytes(const Tiling *tiling) {
    return round_up(tiling->strip * tiling->tile_row, LINE_ELEMENTS) * (int64_t)sizeof(float);
}

bool cpu_schedule(CpuSchedule *cpu, const Plan *plan, const CpuTarget *target, Diag *diag);

// table.c

typedef struct CpuWriter CpuWriter;
typedef void CpuBlocks(const CpuSchedule *cpu, Tiling *tiling);
typedef void CpuCall(CpuWriter *w, const Node *node);

// Only an anchor has the first three.
typedef struct {
    AnchorRule rule;
    CpuBlocks *block; // sets the blocks of its kernel's rows and columns
    CpuCall *declare; // optional: what its calls share, at the top of the function
    CpuCall *write;   // its call, on the current block or strip
} CpuOp;

CpuOp cpu_op(Op op);

// factors.c

// The op whose primitive makes an anchor. A pointwise convolution is a matmul of its pixels.
Op cpu_made_as(const Lowering *low, const Node *anchor);

// One of such a matmul's operands: how it lies along the kernel's domain, and along the sum.
typedef struct {
    const Node *node;
    View view;
    int64_t inner;
} Factor;

// An input whose dimension `own` is the domain's dimension `along`, and whose `summed` is the inner
// one.
Factor cpu_factor(const Lowering *low, const Node *x, int own, int along, int summed);

// The left one walks the kernel's rows, and the right one its columns.
typedef struct {
    Factor left, right;
} Factors;

Factors cpu_factors(const Lowering *low, const Kernel *kernel);

// Whether each of the kernel's rows is a whole product. It then has no such factors.
bool cpu_lists_products(const Kernel *kernel);

// Convolutions never do.
bool cpu_multiplies_in_bf16(const Lowering *low, const Node *product);

// The terms of a product's sum.
int64_t cpu_depth(const Node *product);

// tiling.c
int64_t tiling_jobs(const Tiling *tiling);
int64_t cpu_strip_rows(int64_t cols);
void cpu_size_strips(Tiling *tiling); // from the blocks

// Tiles for L1. The second has whole rows. The third is for a primitive that pays for each block,
// by planning its taps. The last is for a lookup's gradient.
CpuBlocks cpu_block_tiles, cpu_block_rows, cpu_block_tall, cpu_block_scatter;

// sharing.c: before the blocks are chosen, and after.
void cpu_start_sharing(const CpuSchedule *cpu, Tiling *tiling);
void cpu_finish_sharing(CpuSchedule *cpu, Tiling *tiling);

// No more chunks than jobs, and none if there would be nothing to steal.
void cpu_settle_chunks(const CpuSchedule *cpu, Tiling *tiling);

// Roughly, in the time of copying one element: an op's without its traffic, and a kernel's with it.
Count cpu_arithmetic(const Node *node);
Count cpu_work(const Kernel *kernel);

// How many elements of a shared reduction's result one job adds up from the copies.
int64_t cpu_partial_piece(const CpuSchedule *cpu, int64_t size);

// How long the threads take over so many jobs, in the time of one.
double cpu_turns(const CpuSchedule *cpu, const Tiling *tiling, int64_t jobs);

// blocks.c: for products.
CpuBlocks cpu_block_matmul, cpu_block_product, cpu_block_conv, cpu_block_attention;

// The multiply-adds that a block is worth for each term of its sum, with the reading of operands.
double cpu_block_cost(const Tiling *tiling, int64_t rows, int64_t cols);

// Sets the cheapest blocks that fit in L2. Returns the busiest thread's cost for each term.
double cpu_search_blocks(const CpuSchedule *cpu, Tiling *tiling);

// The scores that attention holds at one time, at the start of a thread's scratch memory.
typedef struct {
    int64_t rows, stride, bytes;
} ScoreBlock;

ScoreBlock cpu_score_block(const CpuSchedule *cpu, const Node *attention);

// splits.c. If splitting the anchor's sum pays, they set the parts and all the blocks.
bool cpu_split_product(const CpuSchedule *cpu, Tiling *tiling);
bool cpu_split_scatter(const CpuSchedule *cpu, Tiling *tiling);

// The share of the anchor's sum that the longest of so many parts has.
double cpu_longest_part(const Tiling *tiling, int64_t parts);

// queries.c, once attention has its blocks
void cpu_cut_queries(const CpuSchedule *cpu, Tiling *tiling);

// The elements of a copy of one head's gradients of keys, and then of values.
int64_t cpu_copy_of_head(const Node *attention);

// barriers.c, once the buffers are placed
void cpu_place_barriers(CpuSchedule *cpu);
