// Chooses the blocks of products and of attention from a model of their cost. No timing takes part.
#include "base/tile_limits.h"
#include "codegen/cpu/schedule.h"

// The room that runtime/tile/tile.h promises a Product, in floats. A block of pairs may have twice
// the elements.
enum { MAX_RIGHT_BLOCK = 1 << 17, MAX_LEFT_K_PANEL = 3 << 17 };

enum {
    MAX_BLOCK_COLUMNS = 4096,
    MAX_SUMS = 1 << 19, // floats of a block that is summed over several K-panels
    DEEPEST_K_PANEL = 512,
    USUAL_WIDTH = 128, // of a packed block: any narrower, and the left operand is fetched too often
    WIDEST_STRIP = 2048,
    FEW_COLUMNS = 4, // for which there is a primitive that takes the product whole
};

// What reading one element of an operand into a block costs, in multiply-adds. A convolution's taps
// share what is read of an image.
static const double row_operand_cost = 8, column_operand_cost = 14, pixel_cost = 2;

// And starting on a new row of an update's state. The hardware fetches past the end of a row, into
// what may be another thread's.
static const double stream_cost = 700;

// And waiting for one element of a tensor that is not in the cache, if it was not fetched ahead.
static const double stall_cost = 12;

static void note_streamed(const CpuSchedule *cpu, const Tiling *tiling, const Node *node,
                          NodeList *streamed) {
    View view = view_in(cpu->low, tiling->kernel, node);
    if (view.buffer->storage == STORAGE_NONE ||
        (node == tiling->kernel->anchor && !is_narrow(cpu->low, node)) ||
        !dtype_is_float(node->dtype) || axis_stride(col_axis(tiling), &view) != 1 ||
        !axis_stride(row_axis(tiling), &view))
        return;
    for (int i = 0; i < streamed->count; i++)
        if (buffer_of(cpu->low, streamed->items[i]) == view.buffer)
            return;
    LIST_PUSH(cpu->arena, streamed, (Node *)node);
}

// The floats in memory that the epilogue reads or writes, element by element.
static NodeList streamed_tensors(const CpuSchedule *cpu, const Tiling *tiling) {
    NodeList streamed = {0};
    for (int op = 0; op < tiling->kernel->ops.count; op++) {
        const Node *node = tiling->kernel->ops.items[op];
        for (int i = 0; node_is_fusible(node) && i < node->input_count; i++)
            note_streamed(cpu, tiling, node->inputs[i], &streamed);
        note_streamed(cpu, tiling, node, &streamed);
    }
    return streamed;
}

typedef struct {
    const CpuSchedule *cpu;
    int64_t outer;  // jobs for each block
    int64_t widest; // columns
    int64_t tallest;
    int64_t room;    // elements
    double row_cost; // beyond that of reading the row
} BlockLimits;

double cpu_block_cost(const Tiling *tiling, int64_t rows, int64_t cols) {
    bool slides = tiling->made_as == OP_CONV || tiling->made_as == OP_CONV_TRANSPOSE;
    double m = (double)rows, n = (double)cols;
    return m * n + m * (slides ? pixel_cost : row_operand_cost) + n * column_operand_cost;
}

// The time that the busiest thread takes, for each element of the inner dimension.
static double block_cost(const BlockLimits *limits, const Tiling *tiling, int64_t blocks,
                         int64_t rows, int64_t cols) {
    return cpu_turns(limits->cpu, tiling, limits->outer * blocks) *
           (cpu_block_cost(tiling, rows, cols) + (double)rows * limits->row_cost);
}

// Returns the cost of the blocks that it sets.
static double search_blocks(const BlockLimits *limits, Tiling *tiling) {
    TileAxis *cols = &tiling->axes[tiling->axis_count - 1], *rows = cols - 1;
    int64_t unit = limits->cpu->target.tile_columns;
    int64_t choices = tiling->chunks ? tiling->chunks / 2 : tiling_threads(limits->cpu, tiling);
    double best = 0;
    for (int64_t n = unit; n == unit || (n <= limits->widest && n - unit < cols->size); n += unit) {
        int64_t width = smaller(n, cols->size), across = divide_up(cols->size, width);
        int64_t tallest = smaller(divide_up(limits->room, width), limits->tallest);
        int64_t fewest = divide_up(rows->size, tallest);
        for (int64_t down = fewest; down < fewest + choices; down++) {
            int64_t height = divide_up(rows->size, down);
            double cost =
                block_cost(limits, tiling, across * divide_up(rows->size, height), height, width);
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
    for (int op = 0; op < kernel->ops.count; op++)
        if (kernel->ops.items[op]->phase == PHASE_OPTIMIZER)
            return true;
    return false;
}

// A plain product cuts its block up for the caches itself, so the block is as large as the threads
// allow. Its epilogue takes each strip as the last K-panel completes it, unless there would be only
// one. For chunks, each piece of that block becomes a job, unless each would pack the left operand
// anew.
static void block_in_pieces(const CpuSchedule *cpu, Tiling *tiling, BlockLimits limits) {
    int64_t inner = cpu_depth(tiling->kernel->anchor);
    int64_t per_lane =
        cpu->target.multiplies_pairs && cpu_multiplies_in_bf16(cpu->low, tiling->kernel->anchor)
            ? 2
            : 1;
    int64_t packed = smaller(limits.room, MAX_RIGHT_BLOCK) * per_lane;
    int64_t depth = even_part(inner, smaller(packed / USUAL_WIDTH, DEEPEST_K_PANEL * per_lane), 16);
    int64_t few_rows = 2L * cpu->target.tile_rows, widest = smaller(packed / depth, WIDEST_STRIP);
    bool fused = has_epilogue(cpu->low, tiling->kernel), splits_k = depth < inner;
    bool in_pieces = (fused || tiling->chunks) && row_axis(tiling)->size > few_rows &&
                     col_axis(tiling)->size > FEW_COLUMNS;
    if (in_pieces)
        tiling->prefetched = streamed_tensors(cpu, tiling);
    if (updates(tiling->kernel))
        limits.row_cost += tiling->prefetched.count * stream_cost / (double)inner;
    limits.tallest = MAX_LEFT_K_PANEL / depth;
    limits.room = in_pieces && fused && splits_k ? MAX_SUMS : limits.tallest * limits.widest;
    bool transposed = cpu_factors(cpu->low, tiling->kernel).left.inner != 1;
    bool by_piece = in_pieces && tiling->chunks && !(splits_k && transposed);
    if (by_piece) {
        Tiling in_shares = *tiling;
        in_shares.chunks = 0;
        search_blocks(&limits, &in_shares);
        limits.tallest = row_axis(&in_shares)->block;
        limits.widest = widest;
    }
    search_blocks(&limits, tiling);
    if (!in_pieces)
        return;
    int64_t cols = col_axis(tiling)->block;
    tiling->in_a_row = by_piece && cols < col_axis(tiling)->size;
    tiling->holds_left = tiling->in_a_row && transposed;
    tiling->depth = depth;
    tiling->width = smaller(even_part(cols, widest, cpu->target.tile_columns), cols);
    tiling->strip = round_up(cpu_strip_rows(tiling->width), few_rows);
}

// Any other block's result should stay near until its epilogue has used it. What else that touches
// can be fetched during the product, which hides its wait but takes smaller blocks.
static void block_whole(const CpuSchedule *cpu, Tiling *tiling, BlockLimits limits) {
    Tiling ahead = *tiling;
    ahead.prefetched = streamed_tensors(cpu, tiling);
    double cost = search_blocks(&limits, tiling);
    if (cpu->target.openblas || !ahead.prefetched.count)
        return;
    double share = (double)shape_size(&tiling->kernel->domain) / tiling_threads(cpu, tiling);
    cost += ahead.prefetched.count * stall_cost * share / (double)cpu_depth(tiling->kernel->anchor);
    limits.room /= 1 + ahead.prefetched.count;
    if (search_blocks(&limits, &ahead) < cost)
        *tiling = ahead;
}

static BlockLimits usual_limits(const CpuSchedule *cpu, const Tiling *tiling) {
    int64_t size = shape_size(&tiling->kernel->domain);
    return (BlockLimits){.cpu = cpu,
                         .outer = size / row_axis(tiling)->size / col_axis(tiling)->size,
                         .widest = MAX_BLOCK_COLUMNS,
                         .tallest = row_axis(tiling)->size,
                         .room = cpu->target.cache_bytes / (int64_t)sizeof(float) / 2};
}

double cpu_search_blocks(const CpuSchedule *cpu, Tiling *tiling) {
    BlockLimits limits = usual_limits(cpu, tiling);
    limits.outer *= tiling->is_part ? tiling->axes[0].size : 1;
    return search_blocks(&limits, tiling);
}

void cpu_block_product(const CpuSchedule *cpu, Tiling *tiling) {
    block_whole(cpu, tiling, usual_limits(cpu, tiling));
}

void cpu_block_matmul(const CpuSchedule *cpu, Tiling *tiling) {
    if (cpu_lists_products(tiling->kernel))
        cpu_block_rows(cpu, tiling);
    else if (!cpu_split_product(cpu, tiling))
        (cpu->target.openblas ? block_whole : block_in_pieces)(cpu, tiling,
                                                               usual_limits(cpu, tiling));
}

// Packing the weights again costs more than spilling into L3.
void cpu_block_conv(const CpuSchedule *cpu, Tiling *tiling) {
    if (cpu_split_product(cpu, tiling))
        return;
    BlockLimits limits = usual_limits(cpu, tiling);
    limits.room = limits.room * 5 / 2;
    block_whole(cpu, tiling, limits);
}

// Tall blocks pack the keys less often, which is worth spilling from L2 into L3. Short ones waste
// less under a causal mask.
ScoreBlock cpu_score_block(const CpuSchedule *cpu, const Node *attention) {
    const Attention *how = attention->attr.attention;
    int64_t queries = attention->inputs[0]->shape.dim[2], keys = attention->inputs[1]->shape.dim[2];
    bool masked = how->causal || how->window || how->document || how->chunk;
    int64_t tallest = masked ? 64 : MOST_QUERIES, shortest = 24;
    int64_t reach = how->causal ? how->window : 2 * how->window;
    int64_t seen = reach && reach < keys - tallest ? reach + tallest : keys;
    // An odd number of lines uses every cache set.
    int64_t stride = (divide_up(seen + SPARE_SCORES, LINE_ELEMENTS) | 1) * LINE_ELEMENTS;
    int64_t row_bytes = stride * 4 * (attention->op == OP_ATTENTION ? 1 : how->softcap ? 3 : 2);
    int64_t fit = cpu->target.cache_bytes * 2 / row_bytes;
    fit = fit < shortest ? shortest : fit > tallest ? tallest : fit;
    int64_t rows = divide_up(queries, divide_up(queries, fit));
    return (ScoreBlock){rows, stride, rows * row_bytes};
}

// The gradients of keys and values are sums over all queries, so there a block is a whole head.
void cpu_block_attention(const CpuSchedule *cpu, Tiling *tiling) {
    TileAxis *cols = &tiling->axes[tiling->axis_count - 1], *rows = cols - 1;
    ScoreBlock scores = cpu_score_block(cpu, tiling->kernel->anchor);
    rows->block = tiling->kernel->anchor->op == OP_ATTENTION ? scores.rows : rows->size;
    cols->block = cols->size;
    tiling->scratch_bytes = scores.bytes;
    cpu_cut_queries(cpu, tiling);
}
