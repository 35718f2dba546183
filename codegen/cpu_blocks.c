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

// The parameter and moments that the kernel's steps stream through.
static int updated_tensors(const Kernel *kernel) {
    int count = 0;
    for (int s = 0; s < kernel->steps.count; s++)
        if (kernel->steps.items[s]->phase == PHASE_OPTIMIZER)
            count += kernel->steps.items[s]->input_count - 1;
    return count;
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

static void search_blocks(const Limits *limits, int unit, Axis *rows, Axis *cols) {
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
        }
    }
}

// A block's result should stay in L2 until its steps have used it. An update needs three more
// tensors there as well, which would leave only small blocks. So it keeps the right operand packed
// in L2 instead, and takes a tall block through product and update a strip at a time.
void cpu_block_product(const CpuPlan *cpu, Tiling *tiling) {
    const Kernel *kernel = tiling->kernel;
    Axis *cols = &tiling->axes[tiling->axis_count - 1], *rows = cols - 1;
    int64_t size = shape_size(&kernel->domain), room = cpu->target.cache_bytes / 4 * 2 / 5;
    int64_t depth = (int64_t)(kernel->anchor->cost.flops / 2 / (Count)size) + 1;
    int updated = updated_tensors(kernel);
    Limits limits = {.threads = tiling->solo ? 1 : cpu->target.threads,
                     .outer = size / rows->size / cols->size,
                     .widest = MAX_BLOCK_COLUMNS,
                     .room = room,
                     .row_cost = row_operand_cost + updated * stream_cost / (double)depth};
    tiling->packs_once = updated && kernel->anchor->op == OP_MATMUL && !cpu->target.openblas &&
                         depth - 1 <= MAX_PACKED_DEPTH;
    if (tiling->packs_once) {
        int64_t widest = (room < MAX_PACKED_FLOATS ? room : MAX_PACKED_FLOATS) / (depth - 1);
        limits.widest = widest < limits.widest ? widest : limits.widest;
        limits.room = size;
    }
    search_blocks(&limits, cpu->target.tile_columns, rows, cols);
    if (tiling->packs_once)
        tiling->strip = round_up(UPDATE_STRIP_FLOATS / cols->block, 8L * cpu->target.tile_rows);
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
