// Chooses the blocks of products and of attention from a model of their cost. No timing takes part.
#include "codegen/cpu.h"

enum {
    MAX_BLOCK_COLUMNS = 4096,
    MAX_PACKED_DEPTH = 1024,
    MAX_PACKED_FLOATS = 1 << 17,
    UPDATE_STRIP_FLOATS = 1 << 14,
};

// What reading one element of an operand into a block costs, in multiply-adds.
static const double row_operand_cost = 8, column_operand_cost = 14;

// And starting on a new row of a tensor that is not in the cache. So updates take long rows.
static const double stream_cost = 700;

// And waiting for one element of such a tensor, if it was not fetched ahead.
static const double stall_cost = 12;

static void note_streamed(const CpuPlan *cpu, const Tiling *tiling, const Node *node,
                          NodeList *streamed) {
    View view = view_in(cpu->low, tiling->kernel, node);
    if (view.buffer->storage == STORAGE_NONE || node == tiling->kernel->anchor ||
        axis_stride(col_axis(tiling), &view) != 1 || !axis_stride(row_axis(tiling), &view))
        return;
    for (int i = 0; i < streamed->count; i++)
        if (buffer_of(cpu->low, streamed->items[i]) == view.buffer)
            return;
    LIST_PUSH(cpu->arena, streamed, (Node *)node);
}

// The tensors in memory that the steps after the anchor read or write, element by element.
static NodeList streamed_tensors(const CpuPlan *cpu, const Tiling *tiling) {
    NodeList streamed = {0};
    for (int s = 1; s < tiling->kernel->steps.count; s++) {
        const Node *step = tiling->kernel->steps.items[s];
        for (int i = 0; i < step->input_count; i++)
            note_streamed(cpu, tiling, step->inputs[i], &streamed);
        note_streamed(cpu, tiling, step, &streamed);
    }
    return streamed;
}

typedef struct {
    int threads;
    int64_t outer;  // jobs for each block
    int64_t widest; // columns
    int64_t room;   // elements
    double row_cost;
} Limits;

// The time that the busiest thread takes, for each step along the inner dimension.
static double block_cost(const Limits *limits, int64_t blocks, int64_t rows, int64_t cols) {
    double m = (double)rows, n = (double)cols;
    return (double)divide_up(limits->outer * blocks, limits->threads) *
           (m * n + m * limits->row_cost + n * column_operand_cost);
}

// Returns the cost of the blocks that it sets.
static double search_blocks(const Limits *limits, int unit, Tiling *tiling) {
    Axis *cols = &tiling->axes[tiling->axis_count - 1], *rows = cols - 1;
    double best = 0;
    for (int64_t n = unit; n == unit || (n <= limits->widest && n - unit < cols->size); n += unit) {
        int64_t width = n < cols->size ? n : cols->size, across = divide_up(cols->size, width);
        int64_t fewest = divide_up(rows->size, divide_up(limits->room, width));
        for (int64_t down = fewest; down < fewest + limits->threads; down++) {
            int64_t height = divide_up(rows->size, down);
            double cost = block_cost(limits, across * divide_up(rows->size, height), height, width);
            if (best == 0 || cost < best) {
                best = cost;
                rows->block = height;
                cols->block = width;
            }
            if (height == 1)
                break;
            down = (rows->size - 1) / (height - 1); // the last that gives this height
        }
    }
    return best;
}

static bool updates(const Kernel *kernel) {
    for (int s = 0; s < kernel->steps.count; s++)
        if (kernel->steps.items[s]->phase == PHASE_OPTIMIZER)
            return true;
    return false;
}

// An update's state would leave room in L2 for only small blocks. So the right operand stays there,
// packed, and a tall block goes through product and update a strip at a time.
static void block_update(const CpuPlan *cpu, Tiling *tiling, Limits limits, int64_t depth) {
    int64_t widest = (limits.room < MAX_PACKED_FLOATS ? limits.room : MAX_PACKED_FLOATS) / depth;
    limits.widest = widest < limits.widest ? widest : limits.widest;
    limits.room = shape_size(&tiling->kernel->domain);
    limits.row_cost += tiling->prefetched.count * stream_cost / (double)depth;
    search_blocks(&limits, cpu->target.tile_columns, tiling);
    tiling->packs_once = true;
    tiling->strip =
        round_up(UPDATE_STRIP_FLOATS / col_axis(tiling)->block, 8L * cpu->target.tile_rows);
}

// A block's result should stay in L2 until its steps have used it. What else they touch can be
// fetched there during the product, which hides its wait but takes smaller blocks.
void cpu_block_product(const CpuPlan *cpu, Tiling *tiling) {
    const Kernel *kernel = tiling->kernel;
    int64_t size = shape_size(&kernel->domain);
    int64_t depth = (int64_t)((kernel->anchor->cost.flops / 2 - 1) / (Count)size) + 1;
    Limits limits = {.threads = tiling->solo ? 1 : cpu->target.threads,
                     .outer = size / row_axis(tiling)->size / col_axis(tiling)->size,
                     .widest = MAX_BLOCK_COLUMNS,
                     .room = cpu->target.cache_bytes / 4 * 2 / 5,
                     .row_cost = row_operand_cost};
    Tiling ahead = *tiling;
    ahead.prefetched = streamed_tensors(cpu, tiling);
    double cost = search_blocks(&limits, cpu->target.tile_columns, tiling);
    if (cpu->target.openblas || !ahead.prefetched.count)
        return;
    if (updates(kernel) && kernel->anchor->op == OP_MATMUL && depth <= MAX_PACKED_DEPTH) {
        *tiling = ahead;
        block_update(cpu, tiling, limits, depth);
        return;
    }
    cost += ahead.prefetched.count * stall_cost * (double)size / limits.threads / (double)depth;
    limits.room /= 1 + ahead.prefetched.count;
    if (search_blocks(&limits, cpu->target.tile_columns, &ahead) < cost)
        *tiling = ahead;
}

// Tall blocks pack the keys less often. Short ones fit in L2, and waste less under a causal mask.
ScoreBlock cpu_score_block(const CpuPlan *cpu, const Node *attention) {
    const Attention *how = attention->attr.attention;
    int64_t queries = attention->inputs[0]->shape.dim[2], keys = attention->inputs[1]->shape.dim[2];
    int64_t tallest = how->causal ? 64 : 192, shortest = 24;
    int64_t seen = how->window && how->window < keys - tallest ? how->window + tallest : keys;
    int64_t stride = (divide_up(seen, 16) | 1) * 16; // an odd number of lines uses every cache set
    int64_t row_bytes = stride * 4 * (attention->op == OP_ATTENTION ? 1 : how->softcap ? 3 : 2);
    int64_t fit = cpu->target.cache_bytes / 2 / row_bytes;
    fit = fit < shortest ? shortest : fit > tallest ? tallest : fit;
    int64_t rows = divide_up(queries, divide_up(queries, fit));
    return (ScoreBlock){rows, stride, rows * row_bytes};
}

void cpu_block_attention(const CpuPlan *cpu, Tiling *tiling) {
    Axis *cols = &tiling->axes[tiling->axis_count - 1], *rows = cols - 1;
    ScoreBlock scores = cpu_score_block(cpu, tiling->kernel->anchor);
    rows->block = rows->size > 1 ? scores.rows : 1;
    cols->block = cols->size;
    tiling->scratch_bytes = scores.bytes;
}
