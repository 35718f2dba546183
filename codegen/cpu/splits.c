// Splits an anchor's sum into parts, where its result is too small to share out well.
#include <string.h>

#include "codegen/cpu/schedule.h"

enum {
    SHORTEST_PART = 64,   // terms of a product
    IDS_PER_ROW = 4,      // the fewest, on average, in a part of a scatter
    PARTS_PER_THREAD = 4, // the most, with work stealing
};

// In multiply-adds: handing one element of a part to another core, and the barrier before that.
static const double part_cost = 32, barrier_cost = 4 * SOLO_WORK;

// The epilogue can no longer hide behind the product, so a split must gain this much.
static const double least_gain = 0.1;

// A convolution's parts are channels of its input. Those of its weight's gradient are whole images,
// or else each image has the same number.
static int64_t possible_parts(const Tiling *tiling, int64_t wanted) {
    const Node *product = tiling->kernel->anchor;
    const int64_t *y = product->inputs[1]->shape.dim;
    if (tiling->made_as == OP_MATMUL)
        return wanted;
    if (product->op == OP_CONV_WEIGHT_GRAD)
        return wanted <= y[0] ? wanted : y[0] * smaller(wanted / y[0], y[2]);
    int64_t channels = product->inputs[0]->shape.dim[1];
    return product->attr.window->groups == 1 ? smaller(wanted, channels / LINE_ELEMENTS) : 1;
}

static int64_t tables_of(const Node *scatter) {
    return scatter->shape.rank == 3 ? scatter->shape.dim[0] : 1;
}

static double longest_share(int64_t total, int64_t parts) {
    return (double)divide_up(total, parts) / (double)total;
}

double cpu_longest_part(const Tiling *tiling, int64_t parts) {
    const Node *anchor = tiling->kernel->anchor;
    const Shape *last = &anchor->inputs[1]->shape;
    if (anchor->op == OP_TAKE_GRAD)
        return longest_share(shape_size(last) / tables_of(anchor), parts);
    if (tiling->made_as == OP_MATMUL)
        return longest_share(cpu_depth(anchor), parts);
    if (anchor->op != OP_CONV_WEIGHT_GRAD)
        return longest_share(anchor->inputs[0]->shape.dim[1], parts);
    return longest_share(last->dim[0], parts) *
           longest_share(last->dim[2], divide_up(parts, last->dim[0]));
}

static int64_t affordable_parts(const CpuSchedule *cpu, const Tiling *tiling) {
    int64_t room = (int64_t)MOST_COPIED * cpu->target.threads;
    return tiling->solo ? 1 : room / shape_size(&tiling->kernel->domain);
}

static Tiling in_parts(const Tiling *tiling, int64_t parts) {
    Tiling split = *tiling;
    memcpy(split.axes + 1, tiling->axes, (size_t)split.axis_count++ * sizeof *split.axes);
    split.axes[0] = (TileAxis){.inner = -1, .size = parts, .block = 1};
    split.is_part = true;
    return split;
}

static void adopt_parts(const CpuSchedule *cpu, Tiling *tiling, Tiling parts) {
    cpu_settle_chunks(cpu, &parts);
    tiling->parts = arena_copy(cpu->arena, &parts, sizeof parts);
    tiling->copied = parts.axes[0].size * shape_size(&tiling->kernel->domain);
    tiling->chunks = 0;
    cpu_block_tiles(cpu, tiling);
}

// Few rows only stream the other operand, and parts would cut the streams short.
static bool has_a_stream_for_each(const CpuSchedule *cpu, const Tiling *tiling) {
    return tiling->made_as == OP_MATMUL && row_axis(tiling)->size <= 2L * cpu->target.tile_rows &&
           col_axis(tiling)->size / cpu->target.tile_columns >= cpu->target.threads;
}

// A small result would be cut into slivers, each of which reads an operand whole. If its sum is
// long, the threads do better to share that out.
bool cpu_split_product(const CpuSchedule *cpu, Tiling *tiling) {
    int64_t depth = cpu_depth(tiling->kernel->anchor);
    int64_t most = smaller(affordable_parts(cpu, tiling), depth / SHORTEST_PART);
    if (most < 2 || has_a_stream_for_each(cpu, tiling))
        return false;
    int64_t threads = cpu->target.threads,
            ways = tiling->chunks ? PARTS_PER_THREAD * threads : threads;
    double terms = (double)depth;
    double share = (double)shape_size(&tiling->kernel->domain) / (double)threads;
    Tiling best = *tiling;
    double least = cpu_search_blocks(cpu, &best) * terms * (1 - least_gain);
    for (int64_t wanted = 2; wanted <= smaller(ways, most); wanted++) {
        int64_t parts = possible_parts(tiling, wanted);
        double cost = barrier_cost + part_cost * share * (double)parts;
        if (ways % wanted || parts < 2 || cost + share * terms > least)
            continue;
        Tiling split = in_parts(tiling, parts);
        cost += cpu_search_blocks(cpu, &split) * terms * cpu_longest_part(tiling, parts);
        if (cost < least) {
            least = cost;
            best = split;
        }
    }
    if (best.is_part)
        adopt_parts(cpu, tiling, best);
    return best.is_part;
}

// Many ids in few rows are shared out too, which is even wherever they fall.
bool cpu_split_scatter(const CpuSchedule *cpu, Tiling *tiling) {
    const Node *scatter = tiling->kernel->anchor;
    int64_t ids = shape_size(&scatter->inputs[1]->shape) / tables_of(scatter);
    int64_t rows = row_axis(tiling)->size;
    int64_t threads = cpu->target.threads / tables_of(scatter); // for each
    int64_t parts = smaller(affordable_parts(cpu, tiling), ids / rows / IDS_PER_ROW);
    for (parts = smaller(parts, threads); parts > 1 && threads % parts;)
        parts--;
    if (parts < 2)
        return false;
    Tiling split = in_parts(tiling, parts);
    TileAxis *cols = &split.axes[split.axis_count - 1];
    cols[-1].block = divide_up(rows, threads / parts);
    cols->block = cols->size;
    adopt_parts(cpu, tiling, split);
    return true;
}
