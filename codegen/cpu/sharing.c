// Decides how the threads share a kernel's jobs, and the reductions that cross them.
#include "codegen/cpu/schedule.h"
#include "ir/ops/op.h"

enum {
    STEALING_WORK = 4000000, // for each thread; below it, a job's data is worth keeping on one core
    STREAMING_ROWS = 48,
    LONGEST_PIECE = 256,
    MOST_PLAIN_ADDITIONS = 256, // to one fp32 sum, which then errs by a few millionths at most
    ELEMENTS_PER_COPIED = 16,   // the least of the domain for each element of chunks' partial sums
};

// Cores differ: some are smaller, and some are shared with other programs. However the chunks are
// shared out, the threads then wait for a part of the last job.
static const double straggle = 0.2;

static Count multiply_adds(const Node *product) {
    return (Count)shape_size(&product->shape) * (Count)cpu_depth(product);
}

Count cpu_arithmetic(const Node *node) {
    Count size = (Count)shape_size(&node->shape);
    Count read = node->input_count ? (Count)shape_size(&node->inputs[0]->shape) : 0;
    switch (node_class(node)) {
    case CLASS_PRODUCT: return multiply_adds(node) / 4;
    case CLASS_WINDOW:
        return (size < read ? size : read) *
               (Count)(node->attr.window->kernel[0] * node->attr.window->kernel[1]) / 2;
    case CLASS_INDEX: return node->op == OP_TAKE_GRAD ? size + read : size;
    case CLASS_ROW: return read * 2;
    case CLASS_REDUCE: return read / 2;
    case CLASS_WRITE: return size * (Count)node->input_count * 2;
    default: return size;
    }
}

// A lookup touches little of its table.
Count cpu_work(const Kernel *kernel) {
    Count total = 0;
    for (int op = 0; op < kernel->ops.count; op++) {
        const Node *node = kernel->ops.items[op];
        total += cpu_arithmetic(node);
        if (node_class(node) != CLASS_INDEX)
            total += op_moved_bytes(node) / 8;
    }
    return total;
}

// A product of few rows or columns mostly streams one operand, and smaller jobs would cut the
// streams short.
static bool streams_an_operand(const Node *anchor) {
    for (int i = 0; anchor && node_class(anchor) == CLASS_PRODUCT && i < 2; i++)
        if (multiply_adds(anchor) < (Count)shape_size(&anchor->inputs[i]->shape) * STREAMING_ROWS)
            return true;
    return false;
}

void cpu_start_sharing(const CpuSchedule *cpu, Tiling *tiling) {
    int threads = cpu->target.threads;
    Count total = cpu_work(tiling->kernel);
    bool pays =
        total / (Count)threads >= STEALING_WORK && !streams_an_operand(tiling->kernel->anchor);
    tiling->solo = threads == 1 || total < SOLO_WORK;
    if (!tiling->solo && (pays || cpu->target.always_steals))
        tiling->chunks = threads * CHUNKS_PER_THREAD;
}

double cpu_turns(const CpuSchedule *cpu, const Tiling *tiling, int64_t jobs) {
    return (double)divide_up(jobs, tiling_threads(cpu, tiling)) + (tiling->chunks ? straggle : 0);
}

static bool is_shared_reduction(const Tiling *tiling, const Node *node) {
    for (int i = 0; node->op == OP_REDUCE && i < tiling->axis_count; i++) {
        const TileAxis *axis = &tiling->axes[i];
        bool is_cut = axis_blocks(axis) > 1 || (tiling->starts && axis == row_axis(tiling));
        if (axis->dims & node->attr.reduce.dims && !axis->serial && is_cut)
            return true;
    }
    return false;
}

static double jobs_per_turn(const CpuSchedule *cpu, const Tiling *tiling, int64_t jobs) {
    return (double)jobs / cpu_turns(cpu, tiling, jobs);
}

// The elements of the shared reductions' results. `largest` may be null.
static int64_t shared_elements(const Tiling *tiling, const Node **largest) {
    int64_t all = 0, most = 0;
    for (int op = 0; op < tiling->kernel->ops.count; op++) {
        const Node *node = tiling->kernel->ops.items[op];
        int64_t size = is_shared_reduction(tiling, node) ? shape_size(&node->shape) : 0;
        if (largest && size > most)
            *largest = node;
        most = larger(most, size);
        all += size;
    }
    return all;
}

// Gives each element of a reduction to one job, the largest first, until at most so many are
// shared.
static void own_reductions(Tiling *tiling, int64_t most) {
    for (const Node *node = NULL; shared_elements(tiling, &node) > most;)
        for (int i = 0; node && i < tiling->axis_count; i++)
            tiling->axes[i].serial |= (tiling->axes[i].dims & node->attr.reduce.dims) != 0;
}

// Makes up for the jobs that those took away, unless a reduction runs along the rows.
static void narrow_blocks(Tiling *tiling, int threads) {
    TileAxis *cols = &tiling->axes[tiling->axis_count - 1], *rows = cols - 1;
    for (int op = 0; op < tiling->kernel->ops.count; op++) {
        const Node *node = tiling->kernel->ops.items[op];
        if (node->op == OP_REDUCE && node->attr.reduce.dims & cols->dims)
            return;
    }
    int64_t across = axis_blocks(cols) * (threads / tiling_jobs(tiling));
    if (tiling->kernel->cols || across <= axis_blocks(cols))
        return;
    cols->block = smaller(round_up(divide_up(cols->size, across), LINE_ELEMENTS), cols->block);
    if (rows->serial)
        rows->block = smaller(cpu_strip_rows(cols->block), rows->size);
    cpu_size_strips(tiling);
}

// Best is that one job makes each reduced element. If that leaves threads idle, each thread or
// chunk reduces its own jobs into a copy of the result, and the copies are added up afterwards.
// Without an anchor, that is not worth more elements than the kernel has.
static void split_reductions(const CpuSchedule *cpu, Tiling *tiling) {
    int threads = tiling_threads(cpu, tiling);
    int64_t size = shape_size(&tiling->kernel->domain);
    if (!tiling->kernel->anchor && shared_elements(tiling, NULL) > size / threads) {
        own_reductions(tiling, size / threads);
        narrow_blocks(tiling, threads);
    }
    int64_t copied = shared_elements(tiling, NULL) * threads;
    if (!copied)
        return;
    Tiling owned = *tiling;
    own_reductions(&owned, 0);
    int64_t room = smaller(size / ELEMENTS_PER_COPIED, (int64_t)MOST_COPIED * threads);
    int64_t affordable = room / copied; // chunks for each thread
    if (tiling->chunks && affordable < CHUNKS_PER_THREAD)
        tiling->chunks = affordable > 1 ? threads * (int)affordable : 0;
    if (!tiling->starts && jobs_per_turn(cpu, tiling, tiling_jobs(&owned)) >=
                               0.95 * jobs_per_turn(cpu, tiling, tiling_jobs(tiling)))
        *tiling = owned;
}

int64_t cpu_partial_piece(const CpuSchedule *cpu, int64_t size) {
    return smaller(round_up(divide_up(size, cpu->target.threads), LINE_ELEMENTS), LONGEST_PIECE);
}

// Whether too many tiles add to each element of its result.
static bool is_long_sum(const Tiling *tiling, const Node *node) {
    if (node->op != OP_REDUCE || node->attr.reduce.kind != REDUCE_SUM ||
        !dtype_is_float(node->dtype))
        return false;
    int64_t tiles = 1;
    for (const TileAxis *axis = tiling->axes; axis < tiling->axes + tiling->axis_count; axis++) {
        int64_t piece = axis == row_axis(tiling)   ? tiling->strip
                        : axis == col_axis(tiling) ? tiling->width
                                                   : 1;
        if (axis->dims & node->attr.reduce.dims)
            tiles *= divide_up(axis->size, piece);
    }
    bool carry_is_dear = shape_size(&node->shape) > MOST_COPIED;
    return tiles > (carry_is_dear ? 4 * MOST_PLAIN_ADDITIONS : MOST_PLAIN_ADDITIONS);
}

void cpu_settle_chunks(const CpuSchedule *cpu, Tiling *tiling) {
    if (tiling->chunks > tiling_jobs(tiling))
        tiling->chunks = (int)tiling_jobs(tiling);
    if (tiling->chunks <= cpu->target.threads)
        tiling->chunks = 0;
}

void cpu_finish_sharing(CpuSchedule *cpu, Tiling *tiling) {
    const Kernel *kernel = tiling->kernel;
    split_reductions(cpu, tiling);
    cpu_settle_chunks(cpu, tiling);
    if (tiling->copied)
        tiling->copies = placement_add(&cpu->placement, cpu->low, kernel->anchor, tiling->copied);
    for (int op = 0; op < kernel->ops.count; op++) {
        const Node *node = kernel->ops.items[op];
        int64_t each = round_up(shape_size(&node->shape), LINE_ELEMENTS);
        bool shared = is_shared_reduction(tiling, node);
        int64_t all = shared ? each * tiling_copies(cpu, tiling) : each;
        if (shared)
            tiling->places[op].partial = placement_add(&cpu->placement, cpu->low, node, all);
        if (is_long_sum(tiling, node))
            tiling->places[op].carry = placement_add(&cpu->placement, cpu->low, node, all);
    }
}
