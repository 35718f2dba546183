// Chooses the blocks of products and of attention from a model of their cost. No timing takes part.
#include "codegen/cpu.h"

enum { MAX_BLOCK_COLUMNS = 4096 };

// What reading one element of an operand into a block costs, in multiply-adds.
static const double row_operand_cost = 8, column_operand_cost = 14;

// And starting on a new row of a tensor that is not in the cache. So updates take long rows.
static const double stream_cost = 700;

// How many tiles of the block's size should stay in L2 until the steps have used them.
static int resident_tiles(const Kernel *kernel) {
    int tiles = 1;
    for (int s = 0; s < kernel->steps.count; s++)
        if (kernel->steps.items[s]->phase == PHASE_OPTIMIZER)
            tiles += kernel->steps.items[s]->input_count - 1;
    return tiles;
}

// The time that the busiest thread takes, for each step along the inner dimension.
static double block_cost(int64_t jobs, int threads, int64_t rows, int64_t cols, double row_cost) {
    double m = (double)rows, n = (double)cols;
    return (double)divide_up(jobs, threads) * (m * n + m * row_cost + n * column_operand_cost);
}

void cpu_block_product(const CpuPlan *cpu, Tiling *tiling) {
    Axis *cols = &tiling->axes[tiling->axis_count - 1], *rows = cols - 1;
    int threads = tiling->solo ? 1 : cpu->target.threads;
    int64_t outer = shape_size(&tiling->kernel->domain) / rows->size / cols->size;
    int tiles = resident_tiles(tiling->kernel);
    int64_t room = cpu->target.cache_bytes / 4 * 2 / 5 / tiles;
    double depth = (double)tiling->kernel->anchor->cost.flops / 2 /
                   (double)shape_size(&tiling->kernel->domain);
    double row_cost = row_operand_cost + (tiles - 1) * stream_cost / depth;
    double best = 0;
    for (int64_t n = cpu->target.tile_columns; n <= MAX_BLOCK_COLUMNS;
         n += cpu->target.tile_columns) {
        int64_t width = n < cols->size ? n : cols->size, across = divide_up(cols->size, width);
        int64_t fewest = divide_up(rows->size, divide_up(room, width));
        for (int64_t down = fewest; down < fewest + threads; down++) {
            int64_t height = divide_up(rows->size, down);
            int64_t jobs = outer * across * divide_up(rows->size, height);
            double cost = block_cost(jobs, threads, height, width, row_cost);
            if (best == 0 || cost < best) {
                best = cost;
                rows->block = height;
                cols->block = width;
            }
        }
        if (across == 1)
            break;
    }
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
